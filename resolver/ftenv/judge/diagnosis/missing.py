"""What an exception says is missing, and whose code wanted it."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from ftenv.judge.diagnosis.case import Case
from ftenv.readers.logs.tracebacks import Raised

Kind = Literal["module", "name", "attribute", "keyword"]

_Q = "['\"`]"
_PATTERNS: tuple[tuple[Kind, str], ...] = (
    ("name", rf"[Cc]annot import name {_Q}(?P<name>\w+){_Q} from {_Q}(?P<owner>[\w.]+){_Q}(?: \((?P<place>[^)]*)\))?"),
    ("name", rf"(?<!initialized )module {_Q}?(?P<owner>[\w.]+){_Q}? has no attribute {_Q}?(?P<name>\w+)"),
    ("module", rf"No module named {_Q}?(?:(?P<owner>[\w.]+)\.)?(?P<name>\w+)"),
    ("keyword", rf"(?<![\w.])(?:(?P<owner>[\w.]+)\(\) )?got an unexpected keyword argument {_Q}(?P<name>\w+){_Q}"),
    ("attribute", rf"{_Q}(?P<owner>\w+){_Q} (?:object )?has no attribute {_Q}(?P<name>\w+){_Q}"),
)
# Frames that pass a call or an import on, and want nothing themselves.
_PASSING = re.compile(
    r"importlib|<string>|utils/(?:import_utils|deprecation|_deprecation|_validators|_contextlib|nvtx)\.py"
    r"|trl/(?:import_utils|_lazy_module)\.py|nn/modules/module\.py|accelerate/(?:hooks|utils/operations)\.py"
    r"|autocast_mode\.py|utils/checkpoint\.py|_compile\.py|eval_frame\.py|contextlib\.py|utils/generic\.py"
)
_QUOTES = "because of the following error"
_HOOKS = ("__getattr__", "__getattribute__", "new_init", "wrapper", "wrapped")


class Missing(Struct, frozen=True):
    kind: Kind
    owner: str
    """The module, class or callable that lacks it. Empty for a top-level module."""
    name: str
    place: str
    """Where the module was found, if Python says."""
    user: str | None
    """The package that wanted it. None for the user's own code, or where the log has no frames."""
    raised: Raised

    @property
    def is_hidden(self) -> bool:
        """Whether a lazy import only quotes the error, and has left out the frames of the package that raised it."""
        return _QUOTES in self.raised.message

    @property
    def is_at_its_frame(self) -> bool:
        """Whether the last frame shows the use, so that none has been cut from the log."""
        return bool(self.raised.frames) and self.name in self.raised.frames[-1].code

    @property
    def dotted(self) -> str:
        if self.kind == "keyword":
            return f"{self.owner.removesuffix('.__init__')}({self.name}=)"
        return f"{self.owner}.{self.name}".lstrip(".")


def missing(case: Case) -> Iterator[Missing]:
    """For each exception of the root failure, but those that quote an earlier one."""
    for index, raised in enumerate(case.chain):
        if index and _QUOTES in raised.message:
            continue
        for kind, pattern in _PATTERNS:
            if found := re.search(pattern, raised.message):
                owner = _callee(found["owner"] or "", raised) if kind == "keyword" else found["owner"] or ""
                place = found.groupdict().get("place") or ""
                yield Missing(kind, owner, found["name"], place, _user(raised, case), raised)
                break


def _callee(name: str, raised: Raised) -> str:
    """Before Python 3.10 the message leaves out the class, which the calling line may show."""
    if name not in ("", "__init__", "init"):
        return re.sub(r"\.init$", ".__init__", name)  # Markdown eats the underscores
    calls = re.findall(r"\b([A-Z]\w+)\(", raised.frames[-1].code) if raised.frames else []
    return f"{calls[0]}.__init__" if calls else "__init__"


def _user(raised: Raised, case: Case) -> str | None:
    for frame in reversed(raised.frames) if _QUOTES not in raised.message else ():
        if frame.function not in _HOOKS and not _PASSING.search(frame.path.replace("\\", "/")):
            return case.package_at(frame.path)
    return None
