"""Errors inside an installed package that no script can have caused."""

import re
import sys
from collections.abc import Iterator

from ftenv.judge.diagnosis.callers import acting_frames
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.cause import Hypothesis, from_traceback
from ftenv.judge.diagnosis.missing import last_code
from ftenv.judge.diagnosis.own_mistakes import may_be_the_users
from ftenv.judge.diagnosis.patchers import out_of_step, patcher_of
from ftenv.readers.logs.tracebacks import Raised

_BROKEN_SOURCE = ("NameError", "UnboundLocalError", "SyntaxError", "IndentationError")
_NEWER_SYNTAX = re.compile(r"for \|: '(?:type|\w*Alias|\w+Meta)' and|'(?:type|ABCMeta)' object is not subscriptable")
_LACKING_MODULE = re.compile(r"(?:cannot import name '\w+' from|^module|No module named) '(?P<module>\w+)'")


def broken_packages(case: Case) -> Iterator[Hypothesis]:
    """Yield a hypothesis for each exception that shows a package's own code to be at fault."""
    for raised in case.chain:
        frame = next(acting_frames(raised), None)
        package = case.package_at(frame.path) if frame else None
        if package is None or package == REMOTE_CODE:
            continue
        patcher = patcher_of(package, case)
        if patcher and _is_a_slip_in_the_code(raised):
            first_line = raised.summary.partition("\n")[0]
            yield out_of_step(patcher, first_line[:100], case)
        elif hypothesis := _other_python(raised, package, case):
            yield hypothesis


def _is_a_slip_in_the_code(raised: Raised) -> bool:
    """Return whether the code tripped over what it did not expect, and did not refuse something on purpose."""
    if raised.kind in _BROKEN_SOURCE:
        return True
    if last_code(raised).startswith("raise "):
        return False
    function = raised.frames[-1].function
    if function.lstrip("_").startswith("patch") or (function == "<module>" and raised.kind == "KeyError"):
        return True  # it works on libraries' code there, and on nothing of the user's
    return raised.kind in ("AttributeError", "TypeError") and not may_be_the_users(raised)


def _other_python(raised: Raised, package: str, case: Case) -> Hypothesis | None:
    """Return a hypothesis if the package needs syntax, or a part of the standard library, that this Python lacks."""
    lacking = _LACKING_MODULE.search(raised.message)
    module = lacking["module"] if lacking else ""
    if _NEWER_SYNTAX.search(raised.message):
        cause = "Its type annotations need a newer Python than the one that ran."
        fix = f"Upgrade Python to 3.10 or later, or downgrade {package} to a release from this Python's time."
    elif module in sys.stdlib_module_names and not module.startswith("_"):
        cause = f"It uses a part of the standard library's {module} that this Python does not have."
        fix = f"If {package} is older than this Python, upgrade {package}. Otherwise use a newer Python."
    else:
        return None
    return from_traceback(
        finding_id="python-does-not-fit",
        title=f"{case.named(package)} does not run on this Python",
        cause=cause,
        fix=fix,
        packages=(package,),
    )
