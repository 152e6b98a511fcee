"""Splits a notebook's shell line into its commands, and each into the words that its writer meant.

shlex alone will not do: it takes an unquoted `peft>=0.5` for a redirection, and splits IPython's `{a + b}`.
"""

import re
import shlex

_PART_OF_A_WORD = (
    r"'[^']*'",
    r'"(?:[^"\\]|\\.)*+"',
    r"\$\([^()]*\)",
    r"`[^`]*`",
    r"\{(?! )[^{}]*\}",
    r"\\.",
    r"[<>](?=[=\d])",  # as in a specifier
    r"""[^\s'"&|;()<>]""",
)
_TOKEN = re.compile(
    r"(?P<comment>#.*)"
    r"|(?P<redirection>\d?>&[\d-]|(?:&>>?|\d?>>?|<<?<?) *[^\s&|;()]*)"
    r"|(?P<separator>[&|;()\n])"
    rf"|(?P<word>(?:{'|'.join(_PART_OF_A_WORD)})++)"
    r"|(?P<quote>['\"])"
)
_SPACED_OPERATOR = re.compile(r"(?<=[\w\]]) {0,3}(?:([<>=~!]=) {0,3}(?=\d)|(@) {1,3}(?=[\w+]+:))")


def split_commands(line: str) -> list[list[str]]:
    """Return each command's words, without quotes, redirections and comments. Raises ValueError for an open quote."""
    line = line.replace("\N{NO-BREAK SPACE}", " ").rstrip("\\ ")
    line = _SPACED_OPERATOR.sub(r"\1\2", line)
    commands: list[list[str]] = [[]]
    for token in _TOKEN.finditer(line):
        if token["quote"]:
            raise ValueError("a quotation mark is not closed")
        if token["separator"]:
            commands.append([])
        elif word := token["word"]:
            commands[-1].append(" ".join(shlex.split(word)))
    return [words for words in commands if words]


def has_variable(word: str) -> bool:
    """Return whether the shell or IPython puts something else in the word as it runs."""
    return any(mark in word for mark in "${`")
