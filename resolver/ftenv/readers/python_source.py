"""Parsing a user's Python without Python's warnings about it, such as that of an invalid escape."""

import ast
import threading
import warnings

_FILE_NAME = "<source read by ftenv>"
_FILTERING = threading.Lock()


def parse_quietly(source: str) -> ast.Module:
    with _FILTERING:
        _ignore_warnings()
        return ast.parse(source, _FILE_NAME)


def read_literal(source: str) -> object:
    with _FILTERING:
        _ignore_warnings()
        return ast.literal_eval(ast.parse(source, _FILE_NAME, mode="eval"))


def _ignore_warnings() -> None:
    """`warnings.catch_warnings` would swap the filters of every thread, so this adds one that fits no real module."""
    warnings.filterwarnings("ignore", module=_FILE_NAME)
