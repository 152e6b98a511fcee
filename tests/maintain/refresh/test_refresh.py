import struct
import tomllib
from pathlib import Path

import pytest
from packaging.version import Version

from ftenv.database.builds import Kernels
from ftenv.database.database import load_database
from ftenv.database.folders import bundled_folder
from ftenv.system.fatbin import architectures, common_architectures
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


def test_the_common_architectures_leave_out_files_for_one_gpu_and_for_nvccs_default():
    library = fatbin((2, 75), (2, 80), (2, 90)) * 2 + fatbin((2, 90)) * 5 + fatbin((2, 52), (1, 52))
    assert common_architectures([library, fatbin((2, 100))]) == ({75, 80, 90}, set())
    assert common_architectures([b"ELF"]) == (set(), set())


def test_an_engine_that_is_only_named_in_packages_toml_gets_a_table(ftenv, tmp_path, monkeypatch):
    Path("matrices").mkdir()
    entry = "\n[engines.server]\nsince = '1.0'\nlibraries = 'server/_C.*'\n"
    Path("matrices/packages.toml").write_text((bundled_folder() / "packages.toml").read_text() + entry)
    folder = tmp_path / "index/simple/server"
    libraries = {
        "1.0": fatbin((2, 70), (2, 80)) + b"libcudart.so.12 GLIBC_2.32 _ZN3c106detail14torchCheckFailEPKcS2_jRKSs",
        "2.0": fatbin((2, 80), (1, 80)) + b"libcudart.so.13 Cuda compilation tools, release 13.2",
    }
    for version, library in libraries.items():
        files = {"server/_C.so": library, "server/optional.so": fatbin((2, 120)) * 9}
        build_wheel(folder, "server", version, ["torch==2.6.0"], files, tag=LINUX)
    with serve(tmp_path / "index") as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        assert ftenv("matrix", "refresh", "server").status == 0
        build_wheel(folder, "server", "3.0", tag=LINUX)
        assert "has no CUDA library" in ftenv("matrix", "refresh", "server").err

    old, new = load_database(Path("matrices")).engine_builds("server")
    assert old.kernels == Kernels(Version("12"), "70 80")
    assert old.glibc == Version("2.32")
    assert old.cxx11_abi is False
    assert new.kernels == Kernels(Version("13.2"), "80", "80")
    assert new.glibc == Version("2.24")
    assert new.cxx11_abi is None
    assert str(new.torch) == "==2.6.0"


@pytest.mark.slow
@pytest.mark.weekly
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
