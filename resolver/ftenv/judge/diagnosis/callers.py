"""Whose code made the call that failed."""

import re
from collections.abc import Iterator

from ftenv.core.frame import Frame
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.readers.logs.tracebacks import Raised

# Frames in these files and functions pass a call or an import on, and want nothing themselves.
_PASSING_FILES = re.compile(
    r"importlib|<string>|<frozen |/lib/python3[.\d]+/(?!(?:site|dist)-packages/)"
    r"|utils/(?:import_utils|deprecation|_deprecation|_validators|_contextlib|nvtx)\.py"
    r"|trl/(?:import_utils|_lazy_module)\.py|nn/modules/module\.py|accelerate/(?:hooks|utils/operations)\.py"
    r"|autocast_mode\.py|utils/checkpoint\.py|_compile\.py|eval_frame\.py|contextlib\.py|utils/generic\.py"
)
_PASSING_FUNCTIONS = ("__getattr__", "getattr", "__getattribute__", "new_init", "wrapper", "wrapped")


def is_passing(frame: Frame) -> bool:
    """Return whether the frame only hands a call on, as a decorator does."""
    path = frame.path.replace("\\", "/")
    return frame.function in _PASSING_FUNCTIONS or _PASSING_FILES.search(path) is not None


def is_whole(raised: Raised) -> bool:
    """Return whether the log has every frame, from the program's start."""
    starts = bool(raised.frames) and raised.frames[0].function in ("<module>", "_run_module_as_main")
    return starts and not any(frame.is_before_gap for frame in raised.frames)


def acting_frames(raised: Raised) -> Iterator[Frame]:
    """Yield the frames that wanted something themselves, innermost first.

    They end where the log leaves frames out, since any package may stand in that gap.
    """
    for frame in reversed(raised.frames):
        if frame.is_before_gap:
            return
        if not is_passing(frame):
            yield frame


def calling_frame(raised: Raised, provider: str, case: Case) -> Frame | None:
    """Return the first frame, from the inside, that is not `provider`'s. Return None if the log does not show it."""
    for frame in acting_frames(raised):
        if case.package_at(frame.path) != provider:
            return frame
    return None


def libraries_in(raised: Raised, case: Case) -> list[str]:
    """Return each package that acts in the traceback, on either side of a gap, innermost first."""
    packages = [case.package_at(frame.path) for frame in reversed(raised.frames) if not is_passing(frame)]
    return [package for package in dict.fromkeys(packages) if package and package != REMOTE_CODE]
