"""Secrets in any text: a log, a message, a command line."""

import re
from functools import cache
from typing import Any

from ftenv.secrets._shapes import NAME, REMOVED
from ftenv.secrets._urls import URL, without_login, without_tokens
from ftenv.secrets._variables import Value, secret_values, spells_a_value, with_variables, without_values

_ISSUERS = (
    r"hf_|api_org_|gh[pousr]_|github_pat_|gl(?:pat|dt|cbt)-|pypi-|npm_|dckr_pat_|sk-|gsk_|r8_|xai-|nvapi-|dapi|AIza"
    r"|ya29\.|xox[a-z]-|wandb_v1_|AKCp|cmVmdGtu"
)
_ISSUED = re.compile(
    rf"(?<![A-Za-z0-9])(?:(?:{_ISSUERS})(?:(?=[\w-]{{0,99}}[A-Za-z0-9]{{16}})(?=[\w-]{{0,99}}[A-Z0-9])[\w-]{{20,}}"
    r"|[a-z]{30,})"
    r"|A[KS]IA[A-Z0-9]{16}\b"  # an AWS key's id
    r"|eyJ[\w-]{8,2000}\.[\w-]+\.[\w-]*)"  # a JSON web token
)

_AS_A_PATH = re.compile(r"(https?|ssh):/(?!/)")  # what pathlib makes of a URL that is given for a file
_QUOTE = r"\\{0,3}['\"]"  # escaped, inside a repr or JSON
_NEXT_ARGUMENT = rf"(?: +|{_QUOTE},\s{{0,40}})"
_WORD = r"(?!\[removed|\$)[^\s'\"]{4,}"

# Each has a word that a text must hold for it to match, in lower case. The pattern's first group stays.
_ANNOUNCED = (
    ("private key", r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)(?!\[removed)[\w\s+/=\\]*"),
    ("bearer ", r"\b((?i:bearer) )(?![a-z]{1,19}\b)[\w.+/=~-]{8,}"),
    ("authorization", rf"((?i:authorization)(?:{_QUOTE})?[:=] ?(?:{_QUOTE})?(?i:basic|token) )[\w.+/=~-]{{8,}}"),
    ("login", rf"(\blogin\b[^\n]{{0,100}}?(?<![^\s'\"])-p{_NEXT_ARGUMENT}(?:{_QUOTE})?){_WORD}"),
    ("curl", rf"(\bcurl\b[^\n]{{0,200}}?(?:-u|--user){_NEXT_ARGUMENT}(?:{_QUOTE})?[^\s:'\"]*:){_WORD}"),
    # A proxy's or a database's address, with no scheme before it.
    ("@", r"(?<![^\s'\"=(])([\w.-]{1,60}:)(?!\[removed|\$|//)[^\s@'\"/]{4,200}(?=@[\w-]{1,60}\.\w)"),
    # Many things are called a key, so these must look random.
    ("key", r"(?i)(key\W{1,5})(?=[a-z]{0,99}\d)[a-z\d]{32,}"),
    ("login", r"(?i)(login(?:\W{1,6}-+[a-z-]{1,20}){0,3}\W{1,6})(?=[a-z]{0,99}\d)[a-z\d]{32,}"),
)

_NAME = re.compile(NAME)
_ASSIGNED = re.compile(rf"(?:{_QUOTE}\]?)? {{0,20}}(?:=(?!=)|:(?!:)) {{0,20}}(?:b(?={_QUOTE}))?")
_FOLLOWING = re.compile(_NEXT_ARGUMENT)
_VALUE = re.compile(rf"(?P<quote>{_QUOTE})(?P<quoted>(?:(?!(?P=quote))[^\n]){{1,4000}})|(?P<bare>[^\s'\",)`]+)")
_START_OF_NAME = re.compile(r"[\w-]*\Z")
_OF_A_TOKENIZER = re.compile(
    r"(?:tik|(?:eos|bos|pad|unk|sep|cls|mask|eot|eod|image|video|audio|start|end|stop|special|next|last|new|per)[_-])token"
    r"|(?:forward|backward|first|second|single)[_-]pass"
)
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[].*|[a-z_]+(?:\.[a-z_]+)+|(?:None|True|False|null|true|false|Optional)\b.*")


def scrub(text: str) -> str:
    """`text` without its secrets. What is known to be a variable's value is shown as the variable."""
    return _scrubbed(text, secret_values())


def _scrubbed(text: str, values: list[Value]) -> str:
    text = _AS_A_PATH.sub(r"\1://", text)
    text = without_values(without_login(text), values)
    text = URL.sub(lambda url: without_tokens(with_variables(url[0], values)), text)
    text = _ISSUED.sub(REMOVED, text)
    lower = text.lower()
    for word, pattern in _ANNOUNCED:
        if word in lower:
            text = re.sub(pattern, rf"\1{REMOVED}", text)
    return _without_named(text)


def excerpt(text: str, length: int) -> str:
    """The start of a text that is too long to show whole."""
    return scrub(text)[:length]


def scrub_data(data: Any) -> Any:
    """JSON data with each of its texts scrubbed."""
    values = secret_values()
    scrub_text = cache(lambda text: _scrubbed(text, values))

    def scrubbed(item: Any) -> Any:
        if isinstance(item, str):
            return scrub_text(item)
        if isinstance(item, dict):
            return {key: scrubbed(value) for key, value in item.items()}
        if isinstance(item, list | tuple):
            return list(map(scrubbed, item))
        return item

    return scrubbed(data)


def holds_secret(text: str) -> bool:
    """Whether a URL in `text` spells out a secret, so that it may not be stored."""
    if without_login(text) != text:
        return True
    return any(without_tokens(url) != url or _ISSUED.search(url) or spells_a_value(url) for url in URL.findall(text))


def _without_named(text: str) -> str:
    """Removes what is assigned to a secret's name, and what follows such a flag in a command or an argument list."""
    pieces, done = [], 0
    # Searching in lower case is many times faster than ignoring case. This form of it moves no character.
    lower = text.encode("ascii", "replace").lower().decode()
    for ending in _NAME.finditer(lower):
        if ending.start() >= done and (span := _value_after(text, lower, ending.end())):
            pieces += [text[done : span[0]], REMOVED]
            done = span[1]
    return "".join([*pieces, text[done:]])


def _value_after(text: str, lower: str, end: int) -> tuple[int, int] | None:
    """Where the secret is, for a name that ends at `end`."""
    link = _ASSIGNED.match(text, end) or _FOLLOWING.match(text, end)
    if link is None:
        return None
    start = _START_OF_NAME.search(lower, max(0, end - 60), end)
    name = start[0] if start else ""
    is_flag = name.startswith("--")
    if _OF_A_TOKENIZER.search(name) or (link.re is _FOLLOWING and not is_flag):
        return None
    value = _VALUE.match(text, link.end())
    if value is None:
        return None
    group = "quoted" if value["quote"] else "bare"
    if len(value[group]) < 4 or value[group].startswith((REMOVED, "$", "--", "<", "{", "***")):
        return None
    if group == "bare" and not _may_be_a_secret(value[group], name, link[0]):
        return None
    return value.span(group)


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
