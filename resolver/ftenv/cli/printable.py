"""Users' text, made safe to print."""

import unicodedata

from ftenv.core.secrets.text import scrub


def printable(text: str) -> str:
    """Without secrets. Control characters become question marks, and every kind of space a plain one."""
    return "".join(map(_shown, scrub(text)))


def _shown(character: str) -> str:
    if character.isprintable() or character == "\n":
        return character
    return " " if unicodedata.category(character) == "Zs" else "?"
