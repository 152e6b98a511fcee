"""Secrets in a URL: its login, its path and its query."""

import re

from ftenv.core.secrets.shapes import NAME, REMOVED, looks_random
from ftenv.core.secrets.variables import VARIABLE

# requests and servers' logs show a URL without its host.
URL = re.compile(r"(?:://|(?<=url: )/|(?<=GET )/|(?<=HEAD )/|(?<=POST )/)[^\s\"'`<>)]+")

# The second form is a password with a slash in it, which a port followed by a path and a git revision is not.
_LOGIN = re.compile(r"(?<=://)([^/\s\"]{0,4000}|[^/\s:\"\[]{0,200}:(?!\d+/|\$\{\w+\}/)[^\s@\"]{0,200})@")
_FILLERS = ("", "x-oauth-basic")  # the password, where the user name is the token

_SECRET_NAME = re.compile(rf"(?i)(?:{NAME}|sig|signature|key|auth|code|jwt)$")
_PLAIN_PARAMETERS = re.compile(
    r"(?i)ref|rev|revision|branch|tag|version|job|path|file|filename|format|download|raw|inline|tab|page|filter|highlight"
)
_LONGEST_PLAIN_VALUE = 5  # true, false, main, 1
_PARAMETER = re.compile(r"(?<![^&;])(?:([^&;=]*)=)?([^&;]+)")

_BEFORE_A_TOKEN = ("t", "token", "tokens", "priv", "key", "secret", "auth")
_FORUM_THREAD = re.compile(r"/t/(?:[a-z0-9%-]+/)?[0-9]{1,9}(?:/[0-9]+)?/?[.,:]?$")
_SLACK_HOOK = re.compile(r"(/services/T\w{1,20}/)[\w/-]{20,}")
# Their paths are only names.
_FORGES = ("://github.com/", "://gist.github.com/", "://raw.githubusercontent.com/", "://gitlab.com/")


def without_login(text: str) -> str:
    """Return `text` without the logins of its URLs, which an installer can get elsewhere.

    A login made of variables stays.
    """
    return _LOGIN.sub(_harmless_part, text)


def _harmless_part(found: re.Match[str]) -> str:
    """Return what may stay of a login, with its @."""
    login = found[1]
    user, _, password = login.partition(":")
    is_ssh = found.string.endswith("ssh://", 0, found.start())
    if is_ssh:
        return f"{user}@"
    if VARIABLE.fullmatch(password) and not looks_random(user):
        return f"{login}@"
    if VARIABLE.fullmatch(user) and password in _FILLERS:
        return f"{login}@"
    return ""


def without_tokens(url: str) -> str:
    """Return a match of `URL` without the secrets in its path, query and fragment."""
    url, hash_sign, fragment = url.partition("#")
    place, question_mark, query = url.partition("?")
    query = _PARAMETER.sub(_scrub_query_parameter, query)
    fragment = _PARAMETER.sub(_scrub_fragment_parameter, fragment)
    return f"{_without_path_tokens(place)}{question_mark}{query}{hash_sign}{fragment}"


def _scrub_query_parameter(parameter: re.Match[str]) -> str:
    # Every service has its own name for a token, so a value stays only if it is known to be plain.
    name, value = parameter.groups(default="")
    if _is_safe_already(value):
        return parameter[0]
    is_short = len(value.rstrip(".,:")) <= _LONGEST_PLAIN_VALUE
    is_plain = is_short or _PLAIN_PARAMETERS.fullmatch(name)
    if is_plain and not _SECRET_NAME.search(name):
        return parameter[0]
    return parameter[0].removesuffix(value) + REMOVED


def _scrub_fragment_parameter(parameter: re.Match[str]) -> str:
    name, value = parameter.groups(default="")
    if _SECRET_NAME.search(name) and not _is_safe_already(value):
        return f"{name}={REMOVED}"
    return parameter[0]


def _is_safe_already(value: str) -> bool:
    """Return whether it is a variable or is gone already. A git revision or a sentence's end may follow."""
    return re.fullmatch(r"(?:\$\{\w+\}|\[removed\])(?:@[\w./-]+)?[.,:]?", value) is not None


def _without_path_tokens(place: str) -> str:
    if place.startswith((*_FORGES, ":///")) or _FORUM_THREAD.search(place):
        return place
    segments = _SLACK_HOOK.sub(rf"\1{REMOVED}", place).split("/")
    first = 3 if place.startswith("://") else 1  # the one after the host, if there is a host
    for index in range(first, len(segments)):
        if _is_token(segments[index], before=segments[index - 1]):
            segments[index] = REMOVED
    return "/".join(segments)


def _is_token(segment: str, before: str) -> bool:
    literal = VARIABLE.sub("", segment).rstrip(".,:")
    if "." in literal or literal == REMOVED:  # a file's name
        return False
    if before in _BEFORE_A_TOKEN and len(literal) >= 8:
        is_plain_words = re.fullmatch(r"[a-z_-]{1,19}", literal)
        if not is_plain_words:
            return True
    without_revision = literal.partition("@")[0]
    return looks_random(without_revision)
