"""Secrets that their name gives away: in an assignment, or after a flag in a command or an argument list."""

import re

from ftenv.core.secrets.shapes import NAME, NEXT_ARGUMENT, QUOTE, REMOVED, looks_random

_NAME = re.compile(NAME)
_START_OF_NAME = re.compile(r"[\w-]*\Z")
_REST_OF_NAME = re.compile(r"[\w-]{0,30}")
_ASSIGNED = re.compile(rf"(?:{QUOTE}\]?)? {{0,20}}(?:=(?!=)|:(?!:)) {{0,20}}(?:b(?={QUOTE}))?")
_FOLLOWING = re.compile(NEXT_ARGUMENT)
_VALUE = re.compile(rf"(?P<quote>{QUOTE})(?P<quoted>(?:(?!(?P=quote))[^\n]){{1,4000}})|(?P<bare>[^\s'\",)`]+)")

_OF_A_MODEL = re.compile(
    r"(?<![a-z])(?:tiktoken"
    r"|(?:eos|bos|pad|unk|sep|cls|mask|eot|eod|image|video|audio|start|end|stop|special|next|last|new|per)[_-]token"
    r"|(?:forward|backward|first|second|single)[_-]pass)"
)
_PLACEHOLDER = re.compile(rf"{re.escape(REMOVED)}|\$[{{(A-Z]|--|<|\{{|\*\*\*")
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[].*|[a-z_]+(?:\.[a-z_]+)+|(?:None|True|False|null|true|false|Optional)\b.*")


def without_named(text: str) -> str:
    pieces, done = [], 0
    # Searching in lower case is many times faster than ignoring case. This form of it moves no character.
    lower = text.encode("ascii", "replace").lower().decode()
    for word in _NAME.finditer(lower):
        if word.start() >= done and (span := _secret_after(text, lower, word.end())):
            pieces += [text[done : span[0]], REMOVED]
            done = span[1]
    return "".join([*pieces, text[done:]])


def _secret_after(text: str, lower: str, end: int) -> tuple[int, int] | None:
    """Where the secret is, for a word such as `token` that ends at `end`."""
    rest = _REST_OF_NAME.findall(lower[end : end + 30])[0]
    link = _ASSIGNED.match(text, end + len(rest)) or _FOLLOWING.match(text, end + len(rest))
    found = link and _VALUE.match(text, link.end())
    if not (link and found):
        return None
    name = _START_OF_NAME.findall(lower, max(0, end - 60), end)[0]
    if link.re is _FOLLOWING and not name.startswith("--"):
        return None
    group = "quoted" if found["quote"] else "bare"
    value = found[group]
    if len(value) < 4 or _PLACEHOLDER.match(value):
        return None
    if rest or _OF_A_MODEL.search(name):  # token_type_ids and eos_token, but also HF_TOKEN_WRITE
        is_secret = re.fullmatch(r"[\w+=-]+", value) is not None and looks_random(value)
    else:
        is_secret = group == "quoted" or _may_be_a_secret(value, name, link[0])
    return found.span(group) if is_secret else None


def _may_be_a_secret(bare: str, name: str, link: str) -> bool:
    """Tracebacks are full of `token=token`, and messages of `invalid token: expected a name`."""
    if len(bare) < 6 and not re.search("[0-9]", bare):
        return False
    if name.startswith("--"):
        return "," not in link  # in an argument list, a value has quotes
    is_identifier = re.fullmatch(r"[A-Za-z_]+[.:;]?", bare) is not None
    if _CODE.fullmatch(bare) or (is_identifier and bare.islower() and _NAME.search(bare)):
        return False
    is_prose = name == "token" and " " in link and is_identifier and len(bare) < 16
    return not is_prose
