"""ftenv reads pip's settings by itself, and must come to what pip does."""

import os
import pwd
import random
import sys
from pathlib import Path

import pytest
from pip._internal.commands import create_command
from pip._internal.configuration import Configuration
from pip._internal.exceptions import ConfigurationError

from ftenv.core.errors import InputError
from ftenv.system.settings.tools import pip_settings

FILES = (
    "global-1/pip/pip.conf",
    "global-2/pip/pip.conf",
    "home/.pip/pip.conf",
    "home/.config/pip/pip.conf",
    "config/pip/pip.conf",
    "prefix/pip.conf",
    "chosen.conf",
)
OPTIONS = ("index-url", "extra-index-url", "find-links", "no-index", "trusted-host", "cert")


@pytest.fixture(autouse=True)
def places(monkeypatch, tmp_path):
    """Moves the places of pip's files into the test's folder."""
    monkeypatch.delenv("PIP_CONFIG_FILE")
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", f"{tmp_path}/global-1:{tmp_path}/global-2")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "prefix"))


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def random_value(chance, option):
    if chance.random() < 0.2:
        return ""
    if option == "no-index":
        return chance.choice(["1", "0", "y", "n", "t", "f", "Yes", "no", "TRUE", "false", "on", "off"])
    host = f"host-{chance.randrange(10**6)}.example"
    if option == "cert":
        return f"/certs/{host}.pem"
    value = host if option == "trusted-host" else f"https://{host}/a%20b#c"
    if option == "index-url":
        return value
    return chance.choice([value, f"{value} {value}2", f"\n  {value}\n  {value}2"])


def random_file(chance):
    lines = []
    for section in chance.sample(["global", "install", "download", "Global", "DEFAULT"], chance.randint(0, 3)):
        lines += [f"[{section}]", "# a comment"]
        for option in chance.sample(OPTIONS, chance.randint(0, 4)):
            key = chance.choice([option, option.upper(), option.replace("-", "_"), f"--{option}"])
            separator = chance.choice([" = ", "=", ": "])
            lines.append(key + separator + random_value(chance, option))
    return "\n".join(lines)


def arrange_at_random(chance, patch, folder):
    for name in FILES:
        Path(name).unlink(missing_ok=True)
        if chance.random() < 0.6:
            write(name, random_file(chance))
    for option in chance.sample(OPTIONS, chance.randint(0, 2)):
        patch.setenv("PIP_" + option.upper().replace("-", "_"), random_value(chance, option))
    chosen = chance.choice([None, None, "", os.devnull, "chosen.conf", "chosen.conf", "absent.conf"])
    if chosen is not None:
        patch.setenv("PIP_CONFIG_FILE", chosen)
    patch.setenv("XDG_CONFIG_HOME", chance.choice(["", str(folder / "config")]))


def options_of_pip_install():
    command = create_command("install")
    command.parser.set_default("index_url", None)
    options, _ = command.parse_args([])
    return options


@pytest.mark.lengthy
def test_any_files_and_variables_are_read_as_pip_reads_them(tmp_path):
    for seed in range(300):
        with pytest.MonkeyPatch.context() as patch:
            arrange_at_random(random.Random(seed), patch, tmp_path)
            ours = pip_settings()
            pips = options_of_pip_install()
        assert ours.index_url == pips.index_url, seed
        assert list(ours.extra_index_urls) == pips.extra_index_urls, seed
        assert list(ours.find_links) == pips.find_links, seed
        assert ours.no_index == bool(pips.no_index), seed
        assert list(ours.trusted_hosts) == pips.trusted_hosts, seed
        assert ours.cert == pips.cert, seed


def test_an_empty_variable_does_not_hide_the_index_in_a_file(monkeypatch):
    write("config/pip/pip.conf", "[global]\nindex-url = https://file.example\n[install]\nindex-url =\n")
    monkeypatch.setenv("PIP_INDEX_URL", "")
    assert pip_settings().index_url == "https://file.example"


@pytest.mark.parametrize("word", ["y", "t"])
def test_pips_short_words_for_true(monkeypatch, word):
    monkeypatch.setenv("PIP_NO_INDEX", word)
    assert pip_settings().no_index


def test_without_a_home_the_other_files_are_read(monkeypatch):
    def unknown(uid):
        raise KeyError(uid)

    write("prefix/pip.conf", "[global]\nindex-url = https://site.example\n")
    monkeypatch.setattr(pwd, "getpwuid", unknown)
    monkeypatch.delenv("HOME")
    monkeypatch.delenv("XDG_CONFIG_HOME")
    assert pip_settings().index_url == "https://site.example"


@pytest.mark.parametrize(
    "data",
    [b"index-url = x\n", b"[global]\nindex-url = x\nindex_url = y\n", b"[global]\ncert = \xff\n"],
    ids=["no section", "an option twice", "another encoding"],
)
def test_a_malformed_file_is_refused_in_pips_words(monkeypatch, data):
    Path("chosen.conf").write_bytes(data)
    monkeypatch.setenv("PIP_CONFIG_FILE", "chosen.conf")
    with pytest.raises(ConfigurationError) as pips:
        Configuration(isolated=False).load()
    with pytest.raises(InputError) as ours:
        pip_settings()
    assert str(ours.value) == f"pip's settings cannot be read: {pips.value}"
