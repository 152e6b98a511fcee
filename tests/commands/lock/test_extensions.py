"""Sdists whose build imports torch, and that the database does not list."""

import tomllib
from pathlib import Path

import pytest

from ftenv.commands.build_image.recipe import ImageChoices, recipe_for
from ftenv.database.database import load_database
from ftenv.readers.lockfile import read_lock
from ftenv.system.interpreters.interpreter import inspect_interpreter
from support.servers import serve
from support.wheels import RELEASES, build_all, build_sdist

pytestmark = pytest.mark.lengthy

A100 = ("--gpu", "A100", "--driver", "580.65.06")
TOOLS = ["ninja", "psutil", "setuptools", "torch", "wheel"]
# The index's setuptools is empty, so this backend runs setup.py, and then writes the wheel itself.
BACKEND = """
import zipfile
import setup

def build_wheel(out, *_, **__):
    stem = setup.NAME + "-1.0"
    files = {
        "METADATA": f"Metadata-Version: 2.1\\nName: {setup.NAME}\\nVersion: 1.0\\n",
        "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(f"{out}/{stem}-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(f"{stem}.dist-info/{name}", text)
    return f"{stem}-py3-none-any.whl"
"""


def add_extension(root, name, requires=(), metadata_version="2.1", setup="import psutil, torch", **files):
    files["pyproject.toml"] = "[build-system]\nrequires = []\nbuild-backend = 'b'\nbackend-path = ['.']"
    files["b.py"] = BACKEND
    files["setup.py"] = f"{setup}\nNAME = {name!r}"
    build_sdist(root / "simple" / name, name, "1.0", requires, files, metadata_version)


@pytest.fixture(scope="module")
def sdists(tmp_path_factory):
    root = tmp_path_factory.mktemp("extensions")
    build_all(root / "simple", RELEASES)
    add_extension(root, "scan", **{"scan.egg-info/requires.txt": "left\n\n[more]\nright\n", "csrc/scan.cu": ""})
    add_extension(root, "static", ["left"], metadata_version="2.2")
    add_extension(root, "mute", setup="try:\n    import torch\nexcept ImportError as error:\n    exit(f'Oh: {error}')")
    add_extension(root, "plain", metadata_version="2.2", setup="import os")
    with serve(root) as server:
        yield server


@pytest.fixture
def index(sdists, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{sdists.url}/simple")
    monkeypatch.setenv("CUDA_HOME", "/nowhere")
    return sdists


def locked():
    return {pin["name"]: pin for pin in tomllib.loads(Path("ftenv.lock").read_text())["packages"]}


def test_it_is_locked_with_its_tools_and_built_after_torch(ftenv, lock):
    lock("torch==2.5.1", "scan[more]", "static", "plain", *A100)
    pins = locked()
    assert pins["scan"]["against_torch"] == {"tools": TOOLS, "cuda": True}
    assert pins["static"]["against_torch"] == {"tools": TOOLS}
    assert "against_torch" not in pins["plain"]
    assert pins.keys() == {"scan", "static", "plain", "left", "right", *TOOLS}
    assert "scan 1.0: compiled against torch 2.5.1 by `ftenv sync`, which needs nvcc 12.x" in lock.last.out

    first = Path("ftenv.lock").read_text()
    lock()
    assert Path("ftenv.lock").read_text() == first

    assert ftenv("sync", "--json").ids == ["scan-needs-nvcc"]
    assert ftenv("sync", "--force").status == 0
    assert inspect_interpreter(Path(".venv")).packages.keys() == pins.keys()

    recipe = recipe_for(read_lock(Path("ftenv.lock")), Path(), ImageChoices(), load_database())
    assert [pin.name for pin in recipe.layers["compiled"]] == ["scan", "static"]
    assert [pin.name for pin in recipe.layers["build-tools"]] == ["ninja", "psutil", "setuptools", "wheel"]
    assert "TORCH_CUDA_ARCH_LIST=8.0+PTX" in recipe.files["Dockerfile"]
    assert recipe.has_nvcc


def test_one_that_tells_nothing_is_taken_to_need_only_torch(lock):
    lock("torch==2.5.1", "mute", *A100)
    assert locked()["mute"]["against_torch"]["requirements_unknown"]
    assert "taken to need only torch" in lock.last.out


def test_tools_come_for_an_sdist_that_the_solver_can_read(lock):
    lock("torch==2.5.1", "static", *A100)
    assert locked().keys() == {"static", "left", *TOOLS}
    assert "nvcc" not in lock.last.out


def test_pip_tools_locks_it_too(lock):
    lock("torch==2.5.1", "scan", "--resolver", "pip-tools", *A100)
    assert locked().keys() == {"scan", "left", *TOOLS}
    assert locked()["scan"]["against_torch"] == {"tools": TOOLS, "cuda": True}
