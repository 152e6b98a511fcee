import struct
import tomllib
from pathlib import Path

import pytest

from ftenv.database.folders import bundled_folder
from ftenv.system.fatbin import architectures
from support.servers import serve
from support.wheels import build_wheel

LINUX = "py3-none-manylinux_2_24_x86_64"


def fatbin(*entries):
    body = b"".join(struct.pack("<HxxIQ12xI32x8x", kind, 64, 8, target) for kind, target in entries)
    return b"\x50\xed\x55\xba\x01\x00\x10\x00" + struct.pack("<Q", len(body)) + body


def test_fat_binaries():
    library = b"ELF" + fatbin((2, 80), (1, 90)) + b"junk" + fatbin((2, 120)) + fatbin((2, 70))[:30]
    compiled, ptx = architectures(library)
    assert compiled == {80, 120}
    assert ptx == {90}


def test_a_table_is_written_from_wheels_that_are_read_once(ftenv, tmp_path, monkeypatch):
    folder = tmp_path / "index/simple/bitsandbytes"
    for version, cuda in [("0.30.0", 110), ("0.44.0", 121), ("0.44.1", 121), ("0.45.0", 126), ("0.46.0rc1", 128)]:
        files = {f"bitsandbytes/libbitsandbytes_cuda{cuda}.so": fatbin((2, 75), (2, 90), (1, 90))}
        build_wheel(folder, "bitsandbytes", version, files=files, tag=LINUX)
    with serve(tmp_path / "index") as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        assert ftenv("matrix", "refresh", "bitsandbytes").status == 0
        server.requests.clear()
        assert ftenv("matrix", "refresh", "bitsandbytes").status == 0
        assert server.requests == ["/simple/bitsandbytes/"]
    rows = tomllib.loads(Path("matrices/builds/bitsandbytes.toml").read_text())["builds"]
    assert [(row["versions"], row["libraries"]) for row in rows] == [
        (["0.44.0", "0.44.1"], [{"cuda": "12.1", "sm": "75 90", "ptx": "90"}]),
        (["0.45.0"], [{"cuda": "12.6", "sm": "75 90", "ptx": "90"}]),
    ]
    assert ftenv("matrix", "refresh", "bitsandbytes").status == 3


@pytest.mark.slow
@pytest.mark.parametrize("package", ["torch", "torchaudio", "xformers", "triton"])
def test_the_bundled_tables_are_what_the_wheels_say(ftenv, monkeypatch, tmp_path, package):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert ftenv("matrix", "refresh", package).status == 0
    # New releases may appear, and an old one may gain wheels for a new Python.
    bundled = rows_without_python(bundled_folder(), package)
    fresh = rows_without_python(Path("matrices"), package)
    assert [row for row in bundled if row not in fresh] == []


def rows_without_python(folder, package):
    rows = tomllib.loads((folder / f"builds/{package}.toml").read_text())["builds"]
    for row in rows:
        row.pop("python", None)
    return rows
