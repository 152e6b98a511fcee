"""Errors inside a library that the user's own data or function can have caused, whatever the versions."""

import re
from pathlib import PurePosixPath

from ftenv.judge.diagnosis.bad_calls import BadCall
from ftenv.judge.diagnosis.callers import acting_frames
from ftenv.readers.logs.tracebacks import Raised

_OF_DATA = re.compile(r"(?i)dataset|data_|collat|template|messages?\b|examples?\b|vision_utils|preprocess|reward")
_DATA_TYPE = re.compile(r"\b(?:str|string|dict)\b|'\w*Dataset\w*' object")
_GIVEN_FUNCTION = re.compile(r"\w*(?:func|fn|function)")


def may_be_the_users(raised: Raised) -> bool:
    """Return whether the library tripped over something that it was given. No guess about versions is then made."""
    frame = next(acting_frames(raised), None)
    call = BadCall.parse(raised.message)
    if call:
        return not _names_its_callee(call, raised)
    if raised.kind not in ("AttributeError", "TypeError") or raised.message.startswith("module "):
        return False
    where = f"{PurePosixPath(frame.path).name} {frame.function} {frame.code}" if frame else ""
    return bool(_OF_DATA.search(where) or _DATA_TYPE.search(raised.message))


def _names_its_callee(call: BadCall, raised: Raised) -> bool:
    """Return whether the callee is a method, or a function that the library chose. A reward, say, is neither."""
    if call.owner or call.function.startswith("_") or call.function == "forward":
        return True
    if _GIVEN_FUNCTION.fullmatch(call.function):
        return False
    by_name = re.compile(rf"(?<!self\.)\b{call.function}\(")
    return any(by_name.search(frame.code) for frame in raised.frames)
