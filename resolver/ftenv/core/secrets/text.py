"""Secrets in any text: a log, a message, a command line."""

import re
from functools import cache
from typing import Any

from ftenv.core.secrets.named import without_named
from ftenv.core.secrets.shapes import NEXT_ARGUMENT, QUOTE, REMOVED
from ftenv.core.secrets.urls import URL, without_login, without_tokens
from ftenv.core.secrets.variables import SecretValue, secret_values, spells_a_value, with_variables, without_values

_ISSUERS = r"api_org_|gh[pousr]_|github_pat_|gl(?:pat|dt|cbt)-|dckr_pat_|nvapi-|AIza|ya29\.|xox[a-z]-|wandb_v1_|AKCp"
_ALSO_IN_NAMES = r"hf_|pypi-|npm_|sk-|gsk_|r8_|xai-|dapi"  # hf_llama3_8b_instruct_v2 is no token
_TOKENS = (
    rf"(?:{_ISSUERS})[\w-]{{20,}}",
    rf"(?:{_ALSO_IN_NAMES})(?=[\w-]{{0,99}}[A-Za-z0-9]{{16}})(?=[\w-]{{0,99}}[A-Z0-9])[\w-]{{20,}}",
    rf"(?:{_ALSO_IN_NAMES})[a-z]{{30,}}",
    r"A[KS]IA[A-Z0-9]{16}\b",  # an AWS key's id
    r"(?<![_-])eyJ[\w-]{8,2000}\.[\w-]+\.[\w-]*",  # a JSON web token
)
_ISSUED = re.compile(rf"(?<![A-Za-z0-9])(?=[Aa-z])(?:{'|'.join(_TOKENS)})")

_AS_A_PATH = re.compile(r"(https?|ssh):/(?!/)")  # what pathlib makes of a URL that is given for a file
_WORD = r"(?!\[removed|\$)[^\s'\"]{4,}"

# Each has a word that a text must hold for it to match, in lower case. The pattern's first group stays.
_ANNOUNCED = (
    ("private key", r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)(?!\[removed)[\w\s+/=\\]*"),
    ("bearer ", r"\b((?i:bearer) )(?![a-z]{1,19}\b)[\w.+/=~-]{8,}"),
    ("authorization", rf"((?i:authorization)(?:{QUOTE})?[:=] ?(?:{QUOTE})?(?i:basic|token) )[\w.+/=~-]{{8,}}"),
    ("login", rf"(\blogin\b[^\n]{{0,100}}?(?<![^\s'\"])-p{NEXT_ARGUMENT}(?:{QUOTE})?){_WORD}"),
    ("curl", rf"(\bcurl\b[^\n]{{0,200}}?(?:-u|--user){NEXT_ARGUMENT}(?:{QUOTE})?[^\s:'\"]*:){_WORD}"),
    # A proxy's or a database's address, with no scheme before it.
    ("@", r"(?<![^\s'\"=(])([\w.-]{1,60}:)(?!\[removed|\$|//)[^\s@'\"/]{4,200}(?=@[\w-]{1,60}\.\w)"),
    # Many things are called a key, so these must look random.
    ("key", r"(?i)(key\W{1,5})(?=[a-z]{0,99}\d)[a-z\d]{32,}"),
    ("login", r"(?i)(login(?:\W{1,6}-+[a-z-]{1,20}){0,3}\W{1,6})(?=[a-z]{0,99}\d)[a-z\d]{32,}"),
)


def scrub(text: str) -> str:
    """Return `text` without its secrets. What is known to be a variable's value is shown as the variable."""
    return _scrubbed(text, secret_values())


def _scrubbed(text: str, values: list[SecretValue]) -> str:
    text = _AS_A_PATH.sub(r"\1://", text)
    text = without_login(text)
    text = without_values(text, values)
    text = URL.sub(lambda url: without_tokens(with_variables(url[0], values)), text)
    text = _ISSUED.sub(REMOVED, text)
    lower = text.lower()
    for word, pattern in _ANNOUNCED:
        if word in lower:
            text = re.sub(pattern, rf"\1{REMOVED}", text)
    return without_named(text)


def excerpt(text: str, length: int) -> str:
    """Return the scrubbed start of a text that is too long to show whole."""
    return scrub(text)[:length]


def scrub_data(data: Any) -> Any:
    """Return JSON data with each of its texts scrubbed."""
    values = secret_values()

    @cache
    def scrub_text(text: str) -> str:
        return _scrubbed(text, values)

    def scrubbed(item: Any) -> Any:
        if isinstance(item, str):
            return scrub_text(item)
        if isinstance(item, dict):
            return {key: scrubbed(value) for key, value in item.items()}
        if isinstance(item, list | tuple):
            return [scrubbed(element) for element in item]
        return item

    return scrubbed(data)


def holds_secret(text: str) -> bool:
    """Return whether a URL in `text` spells out a secret, so that it may not be stored."""
    if without_login(text) != text:
        return True
    return any(_has_token(url) for url in URL.findall(text))


def _has_token(url: str) -> bool:
    if without_tokens(url) != url or _ISSUED.search(url):
        return True
    return spells_a_value(url)
