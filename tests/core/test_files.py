import tomllib
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from ftenv.core.errors import InputError
from ftenv.core.files import MAX_BYTES, parse_toml, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_encodings(encoding):
    Path("file").write_text("torch  # café", encoding=encoding)
    assert read_text(Path("file")) == "torch  # café"


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"PK\x03\x04\x14\0\0\0\x08\0", "not a text file"), (b"x" * (MAX_BYTES + 1), "limit of 8 MB")],
    ids=["binary", "huge"],
)
def test_refusals(data, message):
    Path("file").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(Path("file"))


@pytest.mark.parametrize(
    "text",
    [
        "a" + ".a" * 30_000 + " = 1",
        "[a" + ' . "b.c"' * 30_000 + "]",
        "x = { a" + ".'='" * 30_000 + " = 1 }",
        "".join(f"k{n}.a.b.c.d.e = 1\n" for n in range(30_000)),
    ],
    ids=["key", "table", "inline", "many"],
)
def test_toml_that_would_take_gigabytes_is_refused_unread(text, monkeypatch):
    monkeypatch.delattr(tomllib, "loads")
    with pytest.raises(InputError, match="more than the limit"):
        parse_toml(text, "file")


@given(st.lists(st.text(".\"'#\\\n=[a", max_size=60), max_size=5))
def test_dots_in_strings_and_comments_are_no_keys(texts):
    data = {"a": ["." * 40 + text for text in texts]}
    dots = ".a" * 40
    written = f'# {dots}\nb = \'\'\'\n{dots}\'\'\'\'\nc = """{dots}\n\\"""{dots}"""\n{tomlkit.dumps(data)}'
    assert parse_toml(written, "file") == tomllib.loads(written)
