import io
import json
import os
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftenv.core.errors import InputError
from ftenv.maintain.update import pack
from ftenv.maintain.update.pack import packed, sha256, unpacked

FILES = {"features.toml": b"a = 1\n", "rules/one.toml": b"id = 'one'\n"}


def zipped(files, listed=None, **fields):
    digests = {name: sha256(content) for name, content in (listed or files).items()}
    manifest = json.dumps({"format": 1, "ftenv": "1", "files": digests, **fields})
    stream = io.BytesIO()
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for name, content in {"manifest.json": manifest, **files}.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_the_same_files_give_the_same_bytes_and_come_back():
    paths = {name: Path(name.replace("/", "-")) for name in FILES}
    for name, path in paths.items():
        path.write_bytes(FILES[name])
    first = packed(paths)
    for path in paths.values():
        os.utime(path, (0, 0))
        path.chmod(0o700)
    assert packed(dict(reversed(paths.items()))) == first
    assert unpacked(first, "it") == {Path(name): content.decode() for name, content in FILES.items()}


@pytest.mark.parametrize("name", ["../up.toml", "/root.toml", "rules/../../up.toml", "a\\b.toml", "rules/code.py"])
def test_a_name_that_is_not_of_a_toml_file_inside_is_refused(name):
    with pytest.raises(InputError, match="is not the name of a TOML file inside"):
        unpacked(zipped({name: b""}), "it")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is no published database"),
        (zipped(FILES, {**FILES, "features.toml": b"a = 2\n"}), "features.toml does not have the digest"),
        (zipped({**FILES, "more.toml": b""}, FILES), "not those of its manifest"),
        (zipped(FILES, {**FILES, "more.toml": b""}), "not those of its manifest"),
        (zipped(FILES, format=2, novel=True), "upgrade ftenv"),
        (zipped({"a.toml": b"\xff"}), "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        unpacked(data, "it")


def test_a_file_that_would_unpack_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(pack, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="holds more than"):
        unpacked(zipped({"a.toml": b" " * 1001}), "it")


@settings(max_examples=60)
@given(st.data())
def test_a_changed_byte_is_refused_or_changes_nothing(data):
    whole = zipped(FILES)
    changed = bytearray(whole)
    changed[data.draw(st.integers(0, len(whole) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        files = unpacked(bytes(changed), "it")
    except InputError:
        files = None
    assert files in (None, unpacked(whole, "it"))
