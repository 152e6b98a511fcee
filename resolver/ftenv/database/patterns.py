"""The regular expressions by which rules and symptoms know a log."""

import re
from functools import cache

# A regular expression's tokens: a run of plain text, an escape, a class, a count in braces, or one character.
_TOKEN = re.compile(r"[\w '\"`:,=/-]+(?![?*{])|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\d*,?\d*\}|.", re.DOTALL)
_FLAGS = re.compile(r"(?:\(\?[a-z]+\))*")
_NOT_INSIDE_A_WORD = r"(?!(?<=\w)\w)"


def _whole_words(signature: str) -> str:
    """Return a pattern that matches as `signature` does, but neither starts nor ends inside a word."""
    body = _FLAGS.sub("", signature, count=1)
    flags = signature.removesuffix(body)
    return f"{flags}{_NOT_INSIDE_A_WORD}(?:{body}){_NOT_INSIDE_A_WORD}"


def search_signature(signature: str, text: str) -> re.Match[str] | None:
    """Return the first match of a signature, which is of whole words."""
    if any(literal in text for literal in literals(signature)):
        return re.search(_whole_words(signature), text)
    return None


@cache
def literals(pattern: str) -> list[str]:
    """Return, for each alternative of `pattern`, the longest text outside groups that a match must contain.

    A search for these spares compiling and running nearly every signature.
    """
    has_flags = re.match(r"\(\?[a-z]+\)", pattern)
    if has_flags:
        return [""]
    return [max(texts, key=len) for texts in _required_texts(pattern)]


def _required_texts(pattern: str) -> list[list[str]]:
    """Return, for each alternative, the stretches of text outside groups that a match must contain."""
    tokens = _TOKEN.findall(pattern)
    next_tokens = [*tokens[1:], ""]
    alternatives = [[""]]
    depth = 0
    for token, next_token in zip(tokens, next_tokens, strict=False):
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1

        texts = alternatives[-1]
        if depth == 0 and token == "|":
            alternatives.append([""])
        elif depth == 0 and _is_plain_text(token) and not _makes_optional(next_token):
            texts[-1] += token.removeprefix("\\")
        else:
            texts.append("")
    return alternatives


def _is_plain_text(token: str) -> bool:
    if token.startswith("\\"):
        return not token[1].isalnum()
    return token == "{" or token[0] not in ".^$*+?)[{"


def _makes_optional(token: str) -> bool:
    """Return whether this is a quantifier that may allow none of what precedes it."""
    is_count = token.startswith("{") and len(token) > 1
    return is_count or token in ("?", "*")
