import random
import zipfile

import pytest
from packaging.requirements import Requirement

from ftenv.readers.sdist import Sdist, read_sdist
from support.wheels import build_sdist

EGG = "src/kit.egg-info/requires.txt"


def read(tmp_path, files, requires=()):
    return read_sdist(build_sdist(tmp_path, "kit", "1.0", requires, files, metadata_version="2.1"))


def test_pkg_info_comes_first(tmp_path):
    assert read(tmp_path, {EGG: "right"}, ["left>=1"]).requires == ("left>=1",)


def test_sections_become_markers(tmp_path):
    text = "left\n\n[:os_name == 'nt']\nright\n\n[gpu:os_name == 'nt' or os_name == 'posix']\nspare>1\n"
    assert read(tmp_path, {EGG: text}).requires == (
        "left",
        'right; os_name == "nt"',
        'spare>1; (os_name == "nt" or os_name == "posix") and extra == "gpu"',
    )


@pytest.mark.parametrize(("files", "expected"), [({"kit.egg-info/PKG-INFO": ""}, ()), ({}, None)])
def test_needing_nothing_is_not_saying_nothing(tmp_path, files, expected):
    assert read(tmp_path, files).requires == expected


def test_only_imports_that_always_run_count(tmp_path):
    setup = "import os.path\nfrom torch.utils import x\ntry:\n    import numpy\nexcept ImportError:\n    pass\n"
    assert read(tmp_path, {"setup.py": setup, "vendored/setup.py": "import psutil"}).setup_imports == ("os", "torch")


def test_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "kit-1.0.zip", "w") as archive:
        archive.writestr("kit-1.0/pyproject.toml", "[build-system]\nrequires = ['torch >= 2']")
        archive.writestr("kit-1.0/csrc/kit.cu", "")
    assert read_sdist(tmp_path / "kit-1.0.zip") == Sdist(build_requires=("torch>=2",), has_cuda=True)


def test_any_text_gives_valid_requirements(tmp_path):
    rng = random.Random(13)
    pieces = [
        "left",
        "\n",
        "\n",
        "[",
        "]",
        ":",
        ";",
        ">=1",
        "\0",
        "é",
        "import ",
        "[build-system]\n",
        "requires = ",
        "1",
    ]
    for _ in range(100):
        names = (EGG, "setup.py", "pyproject.toml")
        sdist = read(tmp_path, {name: "".join(rng.choices(pieces, k=rng.randrange(8))) for name in names})
        for line in (*sdist.requires, *sdist.build_requires):
            assert str(Requirement(line)) == line


def test_a_cut_archive_says_nothing(tmp_path):
    path = build_sdist(tmp_path, "kit", "1.0")
    path.write_bytes(path.read_bytes()[:60])
    assert read_sdist(path) is None
