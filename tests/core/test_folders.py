import pwd
from pathlib import Path

import pytest

from ftenv.core.folders import cache_folder


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        (None, "/home/me/.cache/ftenv"),
        ("", "/home/me/.cache/ftenv"),
        ("/scratch", "/scratch/ftenv"),
        ("nearby", "nearby/ftenv"),
    ],
)
def test_the_cache_is_in_xdg_cache_home_or_else_in_the_home(monkeypatch, variable, expected):
    monkeypatch.setenv("HOME", "/home/me")
    if variable is None:
        monkeypatch.delenv("XDG_CACHE_HOME")
    else:
        monkeypatch.setenv("XDG_CACHE_HOME", variable)
    assert cache_folder() == Path(expected)


def test_an_unknown_user_with_an_empty_home_has_a_cache_folder(monkeypatch):
    def unknown(uid):
        raise KeyError(uid)

    monkeypatch.setattr(pwd, "getpwuid", unknown)
    monkeypatch.setenv("HOME", "")
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert cache_folder() == Path("/.cache/ftenv")
