"""An error at the seam between two libraries, of which nothing more is known."""

import re
from collections.abc import Iterator

from ftenv.judge.diagnosis.behind import pair_of, which_is_behind
from ftenv.judge.diagnosis.callers import acting_frames, is_passing, libraries_in
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Hypothesis, from_traceback
from ftenv.judge.diagnosis.missing import BUILT_IN_TYPES, last_code
from ftenv.readers.logs.tracebacks import Raised

_BAD_CALL = re.compile(
    r"(?P<callee>\w+)\(\) (?:takes (?:from \d+ to )?\d+ positional|missing \d+ required|got multiple values"
    r"|got an unexpected keyword argument .(?P<keyword>\w+))"
)
_NO_ATTRIBUTE = re.compile(r"(?P<owner>\w+)\W{1,2}(?:object )?has no attribute \W?(?P<name>\w+)")
_BAD_RESULT = re.compile(r"(?:too many|not enough) values to unpack")
# How many values these give depends on the data.
_UNPACKS_A_CALL = re.compile(r", *\w+\)? = [\w.]+(?<!split)(?<!size)(?<!zip)\(")


def meetings(case: Case) -> Iterator[Hypothesis]:
    """Yield the possibility that two libraries in the frames were made for different releases of one another."""
    raised = case.log.error
    if raised is None or not _fails_in_a_library(raised, case):
        return
    sign = _sign_of_a_changed_interface(raised)
    libraries = [name for name in libraries_in(raised, case) if name not in case.database.packages.launchers]
    if sign is None or len(libraries) < 2:
        return
    pair = pair_of(libraries[0], libraries[1], case)
    reason, fix = which_is_behind(pair, case)
    yield from_traceback(
        finding_id="libraries-disagree",
        title=f"{case.named(pair.user)} may not fit the installed {case.named(pair.provider)}",
        cause=f"The two meet where the run failed, and {sign}. {reason}",
        fix=fix,
        packages=pair,
        confidence="possible",
    )


def _fails_in_a_library(raised: Raised, case: Case) -> bool:
    """Return whether the innermost frame that the log shows is a library's."""
    shown = [frame for frame in raised.frames if not is_passing(frame)]
    return bool(shown) and case.package_at(shown[-1].path) in libraries_in(raised, case)


def _sign_of_a_changed_interface(raised: Raised) -> str | None:
    """Return what shows that the library's own code expects another interface. Data or settings cannot cause it."""
    code = last_code(raised)
    if call := _BAD_CALL.search(raised.message):
        if _is_spelt_out(call["callee"], call["keyword"], raised):
            return f"{call['callee']} is called with other arguments than it takes"
    elif attribute := _NO_ATTRIBUTE.search(raised.message):
        wanted = next(acting_frames(raised), None)
        is_spelt_out = wanted is not None and f".{attribute['name']}" in wanted.code
        if is_spelt_out and attribute["owner"] not in BUILT_IN_TYPES:
            return f"{attribute['owner']} lacks the {attribute['name']} that is expected of it"
    elif _BAD_RESULT.match(raised.message) and _UNPACKS_A_CALL.search(code):
        return "a call returns another number of values than is expected"
    return None


def _is_spelt_out(callee: str, keyword: str | None, raised: Raised) -> bool:
    """Return whether a library's code names what it calls or passes.

    Otherwise the function may be the user's own, such as a reward, or the keyword a setting or a column.
    """
    code = last_code(raised)
    if keyword:
        return f"{keyword}=" in code or code.endswith("(")
    if callee in ("__init__", "forward"):
        return bool(code) and "*" not in code
    return any(f"{callee}(" in frame.code for frame in raised.frames)
