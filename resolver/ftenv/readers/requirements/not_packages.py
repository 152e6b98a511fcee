"""Lines that people write among their requirements, and that name Python or a part of it."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ftenv.core.finding import NotChecked
from ftenv.core.python_limit import PythonLimit
from ftenv.core.requirements import Requirements

# Standard modules that were never backported. A package of such a name could not be imported, whoever made it.
_STANDARD_MODULES = frozenset(
    {
        "collections", "copy", "csv", "gc", "glob", "io", "itertools", "json", "math", "os", "pickle", "random", "re",
        "shutil", "string", "subprocess", "sys", "tempfile", "threading", "time", "warnings",
    }
)  # fmt: skip


def as_meant(requirement: Requirement, where: str) -> Requirements:
    """Return the requirement; or for `python>=3.9`, the limit on Python; or for `os`, only a note."""
    name = canonicalize_name(requirement.name)
    if name == "python":
        return Requirements(python=(PythonLimit.of([str(requirement.specifier)], where),))
    if name in _STANDARD_MODULES:
        return Requirements(unread=(NotChecked(where, f"{name} is left out: it comes with Python"),))
    return Requirements(requirements=(requirement,))
