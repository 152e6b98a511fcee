"""Removing users' names from text that is about to be published."""

import re
from pathlib import Path

from ftenv.core.folders import home_folder

_PATH_START = r"(?:(?<![\w.:/~-])|(?<=file://)|(?<=:)(?!//)|(?<=-[IL]))"
_NAME_WITH_SPACES = r"(?:[^\\/\n'\"]{1,60}(?=[\\/])|[^\\/\s'\"]+)"
_HOMES = (
    rf"(?:\b[A-Za-z]:|/mnt/[a-z])[\\/]+Users[\\/]+{_NAME_WITH_SPACES}",
    # A cluster's homes may be grouped by an initial or a domain.
    rf"{_PATH_START}(?:/[\w.-]{{1,40}}){{0,3}}?/(?:home\d?|homes|[Uu]sers?|u)(?:/(?:users?|\w|[A-Z]+))?/[\w.@-]+",
    rf"{_PATH_START}/root\b",
)


def anonymous(text: str) -> str:
    text = re.sub(r"(?<=ssh://)[^/\s@]+@", "", text)
    home = home_folder() or Path()
    patterns = list(_HOMES)
    if home.name:
        patterns.insert(0, rf"{_PATH_START}{re.escape(str(home))}(?![\w-])")
    text = re.sub("|".join(patterns), "~", text)
    if home.name in ("", "root"):
        return text
    # Scratch and cache folders are named after their owner too.
    return re.sub(rf"(?<=[/_]){re.escape(home.name)}(?=/)", "USER", text)
