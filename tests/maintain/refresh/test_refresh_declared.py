import datetime
from dataclasses import replace
from pathlib import Path

import pytest
from pypi_simple import PyPISimple

from ftenv.database.database import load_database
from ftenv.database.declared import Files, Need
from ftenv.maintain.refresh.metadata import FileMetadata, read_metadata
from support.servers import serve
from support.wheels import build_sdist, build_wheel, uploaded

X86 = "cp38-abi3-manylinux1_x86_64"
ARM = "cp38-abi3-manylinux_2_28_aarch64"
REQUIRES_TXT = "torch>=2\n\n[:python_version < '3.11']\ntomli\n\n[video:sys_platform == 'linux']\ntorchvision\n"


@pytest.fixture
def simple(tmp_path, monkeypatch):
    """An index that knows every covered package, and has no files yet."""
    folder = tmp_path / "index/simple"
    for package in load_database().covered:
        (folder / package).mkdir(parents=True)
    with serve(tmp_path / "index", dated=True) as server:
        server.folder = folder
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        yield server


def publish(simple, build, name, version, day, *args, **kwargs):
    path = build(simple.folder / name, name, version, *args, **kwargs)
    uploaded(path, day)
    return path


def test_the_files_are_what_the_index_declares(ftenv, simple):
    extras = ['peft<1; extra == "lora"', 'left; extra == "lora"', 'trl; extra == "dev"', 'torch; extra == "cu121-a"']
    publish(simple, build_wheel, "diffusers", "0.1", "2022-01-01")
    egg_info = {"diffusers.egg-info/requires.txt": REQUIRES_TXT}
    publish(simple, build_sdist, "diffusers", "0.2", "2022-06-01", files=egg_info)
    publish(simple, build_wheel, "diffusers", "0.3rc1", "2023-01-01")
    publish(simple, build_wheel, "diffusers", "0.3", "2023-02-02", ["torch>=2", "xformers==1", *extras], tag=X86)
    publish(simple, build_wheel, "diffusers", "0.3", "2023-02-01", ["torch>=2", *extras], tag=ARM)
    publish(simple, build_sdist, "diffusers", "0.3.post1", "2023-03-01", ["torch>=2"])
    publish(simple, build_wheel, "diffusers", "0.4", load_database().date + datetime.timedelta(days=1))
    publish(simple, build_sdist, "flash-attn", "2.0", "2023-01-01")
    publish(simple, build_wheel, "protobuf", "3.18.0", "2021-01-01")
    publish(simple, build_wheel, "protobuf", "3.19.0", "2021-10-01")
    publish(simple, build_wheel, "protobuf", "3.20.0", "2022-04-01")
    publish(simple, build_wheel, "unsloth", "2024.9.post1", "2024-09-22")  # its code was not read
    publish(simple, build_wheel, "trl", "0.1.0", "2022-05-01", ["left"])
    publish(simple, build_wheel, "trl", "0.9.6", "2024-07-08", ["tyro"])
    publish(simple, build_wheel, "pandas", "2.0", "2023-01-01", ["numpy"], tag="cp311-cp311-linux_x86_64")
    publish(simple, build_wheel, "pandas", "2.0", "2023-01-09", ["numpy<2"], tag="1-cp311-cp311-linux_x86_64")
    publish(simple, build_wheel, "pandas", "2.0", "2023-01-01", ["numpy<2", "left"], tag="cp312-cp312-linux_x86_64")

    assert ftenv("matrix", "refresh", "declared").status == 0
    database = load_database(Path("matrices"))
    diffusers = database.declared("diffusers")
    days = {version: str(day) for version, day in diffusers.releases.items()}
    assert days == {"0.2": "2022-06-01", "0.3": "2023-02-01", "0.3.post1": "2023-03-01"}
    assert diffusers.files == (
        Files("0.2 0.3.post1", sdist=True),
        Files("0.3", wheels="aarch64/2.28:3.8+ x86_64/2.5:3.8+"),
    )
    assert diffusers.requires == (
        Need("tomli", "0.2", marker="python_version < '3.11'"),
        Need("torch", "0.2..0.3.post1", ">=2"),
        Need("xformers", "0.3", "==1", marker="platform_machine == 'x86_64'"),
        Need("peft", "0.3", "<1", under="lora"),
        Need("torchvision", "0.2", under="video"),
    )
    assert database.declared("flash-attn").requires == (Need("einops", "2.0"), Need("torch", "2.0"))
    rebuilt = (Need("left", "2.0", marker="python_version >= '3.12'"), Need("numpy", "2.0", "<2"))
    assert database.declared("pandas").requires == rebuilt
    assert list(database.declared("protobuf").releases) == ["3.19.0", "3.20.0"]
    assert database.declared("trl").requires == (Need("tyro", "0.9.6"),)
    assert list(database.declared("unsloth").releases)[:3] == ["2024.8", "2024.9", "2024.9.post1"]
    assert len(database.declared("trl").releases) == len(database.releases("trl"))

    simple.requests.clear()
    assert ftenv("matrix", "refresh", "declared").status == 0
    assert [path for path in simple.requests if not path.endswith("/")] == []


def test_a_damaged_sdist_is_named_and_nothing_is_written(ftenv, simple):
    path = simple.folder / "diffusers/diffusers-1.0.tar.gz"
    path.write_bytes(b"not an archive")
    uploaded(path, "2023-01-01")
    ran = ftenv("matrix", "refresh", "declared")
    assert ran.status != 0
    assert "cannot read diffusers-1.0.tar.gz" in ran.err
    assert not Path("matrices").exists()


def test_metadata_beside_a_wheel_is_read_in_its_place(simple, tmp_path):
    wheel = publish(simple, build_wheel, "trl", "1.0", "2023-01-01")
    with PyPISimple(f"{simple.url}/simple") as index:
        (file,) = index.get_project_page("trl").packages
        Path(f"{wheel}.metadata").write_text("Requires-Python: >=3.9\nRequires-Dist: torch\n")
        metadata = read_metadata(index, replace(file, has_metadata=True), tmp_path / "cache")
    assert metadata == FileMetadata(python=">=3.9", requires=["torch"])
    assert simple.requests == ["/simple/trl/", f"/simple/trl/{wheel.name}.metadata"]
