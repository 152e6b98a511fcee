"""What an exception says is missing, and whose code wanted it."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from ftenv.judge.diagnosis.callers import acting_frames, calling_frame
from ftenv.judge.diagnosis.case import Case
from ftenv.readers.logs.tracebacks import Raised

Kind = Literal["module", "name", "attribute", "keyword"]
BUILT_IN_TYPES = (
    *("NoneType", "str", "int", "float", "bool", "list", "tuple", "dict", "set", "function"),
    *("Tensor", "Parameter", "ndarray"),
)
"""What these lack says that a value is of the wrong type, and nothing of versions."""

_Q = "['\"`]"  # any quotation mark
_PATTERNS: tuple[tuple[Kind, str], ...] = (
    ("name", rf"[Cc]annot import name {_Q}(?P<name>\w+){_Q} from {_Q}(?P<owner>[\w.]+){_Q}?(?: \((?P<place>[^)]*)\))?"),
    ("name", rf"(?<!initialized )module {_Q}?(?P<owner>[\w.]+){_Q}? has no attribute {_Q}?(?P<name>\w+)"),
    ("module", rf"No module named {_Q}?(?:(?P<owner>[\w.]+)\.)?(?P<name>\w+)"),
    ("keyword", rf"(?<![\w.])(?:(?P<owner>[\w.]+)\(\) )?got an unexpected keyword argument {_Q}(?P<name>\w+){_Q}"),
    ("attribute", rf"{_Q}(?P<owner>\w+){_Q} (?:object )?has no attribute {_Q}(?P<name>\w+){_Q}"),
    ("attribute", r"^(?P<owner>[A-Z]\w+) has no attribute (?P<name>\w+)"),  # from a tokenizer
    ("keyword", rf"^(?P<owner>)Unexpected keyword argument {_Q}(?P<name>\w+){_Q}"),  # from a msgspec struct
)
# A lazy import says this when it quotes another error.
_QUOTES_AN_ERROR = "because of the following error"


class Missing(Struct, frozen=True):
    """A module, name, attribute or keyword that some code wanted and did not find."""

    kind: Kind
    owner: str
    """The module, class or callable that lacks it. It is empty for a top-level module."""
    name: str
    place: str
    """Where the module was found, if Python says."""
    user: str | None
    """The package that wanted it. It is None for the user's own code, or where the log does not show it."""
    raised: Raised

    @property
    def is_hidden(self) -> bool:
        """Whether a lazy import only quotes the error, and has left out the frames of the package that raised it."""
        return _QUOTES_AN_ERROR in self.raised.message

    @property
    def is_user_shown(self) -> bool:
        """Whether the log has the frame that wanted it."""
        return not self.is_hidden and any(acting_frames(self.raised))

    def caller(self, provider: str, case: Case) -> str | None:
        """Return the package that wanted it of `provider`, whose own frames only passed that on."""
        frame = None if self.is_hidden else calling_frame(self.raised, provider, case)
        return case.package_at(frame.path) if frame else None

    @property
    def is_at_its_frame(self) -> bool:
        """Whether the last frame shows the use, so that none has been cut from the log."""
        return self.name in last_code(self.raised)

    @property
    def dotted(self) -> str:
        """Its full name, as `module.name` or `callable(keyword=)`."""
        if self.kind == "keyword":
            callee = self.owner.removesuffix(".__init__")
            return f"{callee}({self.name}=)"
        return f"{self.owner}.{self.name}".lstrip(".")


def find_missing(case: Case) -> Iterator[Missing]:
    """Yield what each exception of the root failure misses. One that quotes an earlier one is skipped."""
    for position, raised in enumerate(case.chain):
        if position > 0 and _QUOTES_AN_ERROR in raised.message:
            continue
        if found := _parse(raised, case):
            yield found


def last_code(raised: Raised) -> str:
    """Return the line of code in the innermost frame. It is empty if the log shows none."""
    if not raised.frames or raised.frames[-1].is_before_gap:
        return ""
    return raised.frames[-1].code


def _parse(raised: Raised, case: Case) -> Missing | None:
    for kind, pattern in _PATTERNS:
        match = re.search(pattern, raised.message)
        if not match:
            continue
        owner = match["owner"] or ""
        if kind == "keyword":
            owner = _callee(owner, raised)
        place = match.groupdict().get("place") or ""
        return Missing(kind=kind, owner=owner, name=match["name"], place=place, user=_user(raised, case), raised=raised)
    return None


def _callee(name: str, raised: Raised) -> str:
    """Return the full name of the callable that refused a keyword. Markdown may have eaten its underscores."""
    if name not in ("", "__init__", "init"):
        return re.sub(r"\.init$", ".__init__", name)
    # Before Python 3.10 the message leaves out the class, which the calling line may show.
    if call := re.search(r"\b([A-Z]\w+)\(", last_code(raised)):
        return f"{call[1]}.__init__"
    return "__init__"


def _user(raised: Raised, case: Case) -> str | None:
    """Return the package of the innermost frame that wanted something itself."""
    if _QUOTES_AN_ERROR in raised.message:
        return None
    frame = next(acting_frames(raised), None)
    return case.package_at(frame.path) if frame else None
