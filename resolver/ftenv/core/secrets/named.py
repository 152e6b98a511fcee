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
    """Return `text` without the values that follow a name such as `token` or `password`."""
    # Searching in lower case is many times faster than ignoring case. This form of it moves no character.
    lower = text.encode("ascii", "replace").lower().decode()
    pieces = []
    copied_until = 0
    for word in _NAME.finditer(lower):
        if word.start() < copied_until:
            continue
        if span := _secret_after(text, lower, word.end()):
            start, end = span
            pieces += [text[copied_until:start], REMOVED]
            copied_until = end
    pieces.append(text[copied_until:])
    return "".join(pieces)


def _secret_after(text: str, lower: str, word_end: int) -> tuple[int, int] | None:
    """Return the start and end of the secret that follows a word such as `token`, if one does."""
    rest_of_name = _REST_OF_NAME.findall(lower[word_end : word_end + 30])[0]
    name_end = word_end + len(rest_of_name)
    assignment = _ASSIGNED.match(text, name_end)
    separator = assignment or _FOLLOWING.match(text, name_end)
    if not separator:
        return None
    found = _VALUE.match(text, separator.end())
    if not found:
        return None

    name = _START_OF_NAME.findall(lower, max(0, word_end - 60), word_end)[0]
    if not assignment and not name.startswith("--"):
        return None
    group = "quoted" if found["quote"] else "bare"
    value = found[group]
    if len(value) < 4 or _PLACEHOLDER.match(value):
        return None

    if rest_of_name or _OF_A_MODEL.search(name):  # token_type_ids and eos_token, but also HF_TOKEN_WRITE
        is_one_word = re.fullmatch(r"[\w+=-]+", value) is not None
        is_secret = is_one_word and looks_random(value)
    else:
        is_secret = group == "quoted" or _is_bare_secret(value, name, separator[0])
    return found.span(group) if is_secret else None


def _is_bare_secret(value: str, name: str, separator: str) -> bool:
    """Return whether a value without quotes may be a secret.

    Tracebacks are full of `token=token`, and messages of `invalid token: expected a name`.
    """
    if len(value) < 6 and not re.search("[0-9]", value):
        return False
    if name.startswith("--"):
        return "," not in separator  # in an argument list, a value has quotes
    if _CODE.fullmatch(value):
        return False
    is_identifier = re.fullmatch(r"[A-Za-z_]+[.:;]?", value) is not None
    if not is_identifier:
        return True
    is_variable = value.islower() and _NAME.search(value) is not None
    is_prose = name == "token" and " " in separator and len(value) < 16
    return not (is_variable or is_prose)
