"""An error at the seam between two libraries, of which nothing more is known."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ftenv.judge.diagnosis.bad_calls import BadCall
from ftenv.judge.diagnosis.behind import pair_of, which_is_behind
from ftenv.judge.diagnosis.callers import acting_frames, is_passing, libraries_in
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Hypothesis, from_traceback
from ftenv.judge.diagnosis.missing import BUILT_IN_TYPES, find_missing, last_code
from ftenv.judge.diagnosis.own_mistakes import may_be_the_users
from ftenv.readers.logs.tracebacks import Raised

_BAD_RESULT = re.compile(r"(?:too many|not enough) values to unpack")
# How many values these give depends on the data.
_UNPACKS_A_CALL = re.compile(r", *\w+\)? = [\w.]+(?<!split)(?<!size)(?<!zip)\(")


def meetings(case: Case) -> Iterator[Hypothesis]:
    """Yield the possibility that two libraries in the frames were made for different releases of one another."""
    raised = case.log.error
    if raised is None or may_be_the_users(raised) or not _fails_in_a_library(raised, case):
        return
    sign = _sign_of_a_changed_interface(raised, case)
    libraries = [name for name in libraries_in(raised, case) if name not in case.database.packages.launchers]
    if sign is None or len(libraries) < 2:
        return
    pair = pair_of(libraries[0], libraries[1], case)
    reason, fix = which_is_behind(pair, case)
    hypothesis = from_traceback(
        finding_id="libraries-disagree",
        title=f"{case.named(pair.user)} may not fit the installed {case.named(pair.provider)}",
        cause=f"The two meet where the run failed, and {sign}. {reason}",
        fix=fix,
        packages=pair,
        confidence="possible",
    )
    yield replace(hypothesis, support=(1,))  # it says more than a guess about one of the two


def _fails_in_a_library(raised: Raised, case: Case) -> bool:
    """Return whether the innermost frame that the log shows is a library's."""
    shown = [frame for frame in raised.frames if not is_passing(frame)]
    return bool(shown) and case.package_at(shown[-1].path) in libraries_in(raised, case)


def _sign_of_a_changed_interface(raised: Raised, case: Case) -> str | None:
    """Return what shows that the library's own code expects another interface. Data or settings cannot cause it."""
    call = BadCall.parse(raised.message)
    if call and _is_spelt_out(call, raised):
        return f"{call.function} is called with other arguments than it takes"
    if _BAD_RESULT.match(raised.message) and _UNPACKS_A_CALL.search(last_code(raised)):
        return "a call returns another number of values than is expected"
    frame = next(acting_frames(raised), None)
    for missing in find_missing(case):
        is_of_a_library_object = missing.kind == "attribute" and missing.owner not in BUILT_IN_TYPES
        if is_of_a_library_object and frame and f".{missing.name}" in frame.code:
            return f"{missing.owner} lacks the {missing.name} that is expected of it"
    return None


def _is_spelt_out(call: BadCall, raised: Raised) -> bool:
    """Return whether a library's code names what it passes. Otherwise that may be a setting or a column."""
    code = last_code(raised)
    if call.unexpected:
        return f"{call.unexpected}=" in code or code.endswith("(")
    if call.function in ("__init__", "forward"):
        return bool(code) and "*" not in code
    return True
