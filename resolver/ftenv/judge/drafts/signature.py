"""From one error message to a pattern that knows the same error in another run."""

import re

from ftenv.core.secrets.text import scrub

_MOST_WORDS = 18
_ANY_WORD = r"\S+"
_ANY_NUMBER = r"[\d.e+-]+"
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)*(?:e[+-]?\d+)?(?!\w)")
_PARTICULAR = re.compile(r"/|\\|\$|\[removed|0x[0-9a-f]+")  # a path, a secret or an address
_PATH = re.compile(r"(?<![\w.>])(?:\w+:/)?/[^\s'\")`]+")
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception): \S")
_LONGEST_SUMMARY = 200


def pattern_for(message: str) -> str:
    """Return a regular expression for the start of the message, in which numbers and paths may be any."""
    words = _first_line(message).split()[:_MOST_WORDS]
    patterns = [_word_pattern(word) for word in words]
    while patterns and patterns[-1] == _ANY_WORD:
        patterns.pop()
    return " ".join(patterns) or _ANY_WORD


def is_exception(message: str) -> bool:
    return _EXCEPTION.match(message) is not None


def summary_of(message: str) -> str:
    """Return the message as one short line, without this machine's paths."""
    without_paths = _PATH.sub("…", _first_line(message))
    return without_paths[:_LONGEST_SUMMARY]


def _first_line(message: str) -> str:
    line = scrub(message).strip().partition("\n")[0]
    first_error = line.partition(", which led to ")[0]
    return " ".join(first_error.split())


def _word_pattern(word: str) -> str:
    if _PARTICULAR.search(word):
        return _ANY_WORD
    return _ANY_NUMBER.join(re.escape(part) for part in _NUMBER.split(word))
