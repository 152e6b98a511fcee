"""Reads the options on a line of a requirements file."""

import optparse  # as in pip, so that the same abbreviations and spellings are taken
import shlex
from functools import cache
from typing import NoReturn

_SWITCHES = ("--no-index", "--pre", "--prefer-binary", "--require-hashes", "--no-require-hashes")
_WITH_VALUES = (
    ("-i", "--index-url", "--pypi-url"),
    ("--extra-index-url",),
    ("-f", "--find-links"),
    ("--trusted-host",),
    ("-r", "--requirement"),
    ("-c", "--constraint"),
    ("-e", "--editable"),
    ("--no-binary",),
    ("--only-binary",),
    ("--all-releases",),
    ("--only-final",),
    ("--use-feature",),
    ("--hash",),
    ("-C", "--config-settings"),
    # pip has dropped these two, and old files still have them.
    ("--global-option",),
    ("--install-option",),
)


class _Parser(optparse.OptionParser):
    def error(self, msg: str) -> NoReturn:
        raise ValueError(msg)


def parse_options(text: str) -> dict[str, list[str]]:
    """Return the values of each option that is given, by its long name. A switch has none.

    Raises ValueError for a text that pip would refuse.
    """
    values, rest = _parser().parse_args(shlex.split(text))
    if rest:
        raise ValueError(f"unexpected {' '.join(rest)!r}")
    options: dict[str, list[str]] = {}
    for name, given in vars(values).items():
        if given:
            options[name] = [] if name in _SWITCHES else given
    return options


@cache
def _parser() -> _Parser:
    parser = _Parser(add_help_option=False)
    for name in _SWITCHES:
        parser.add_option(name, action="store_true", dest=name)
    for spellings in _WITH_VALUES:
        long_names = [name for name in spellings if name.startswith("--")]
        parser.add_option(*spellings, action="append", dest=long_names[0])
    return parser
