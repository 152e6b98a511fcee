"""What the solver knows of a package by name comes from the database."""

import pytest
from msgspec.structs import replace

from ftenv.core.errors import FtenvError
from ftenv.core.indexes import Indexes
from ftenv.core.solving import Problem
from ftenv.database.database import load_database
from ftenv.system.solvers.uv import Uv
from support.judge import target
from support.wheels import build_sdist, build_wheel

NO_BACKEND = {"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'absent'\n"}


@pytest.fixture
def solve(tmp_path):
    def run(requirement, packages):
        indexes = Indexes(no_index=True, find_links=((tmp_path / "files").as_uri(),))
        uv = Uv(target(gpu="cpu", arch="x86_64", python_version="3.11"), indexes, packages)
        return [pin.requirement for pin in uv.solve(Problem((requirement,)))]

    return run


def test_a_wheels_only_package_gets_an_older_wheel(solve, tmp_path):
    build_wheel(tmp_path / "files", "kernels", "1.0")
    build_sdist(tmp_path / "files", "kernels", "2.0")
    packages = load_database().packages
    assert solve("kernels", packages) == ["kernels==2.0"]
    assert solve("kernels", replace(packages, wheels_only=("kernels",))) == ["kernels==1.0"]


@pytest.mark.lengthy
def test_an_unreadable_sdist_gets_the_requirements_in_the_database(solve, tmp_path):
    for name in ("left", "torch"):
        build_wheel(tmp_path / "files", name, "1.0")
    build_sdist(tmp_path / "files", "kernels", "2.0", files=NO_BACKEND, metadata_version="2.1")
    packages = load_database().packages
    with pytest.raises(FtenvError, match="has no wheel"):
        solve("kernels", packages)
    kernels = replace(packages.compiled["flash-attn"], requires=("left",), tools=())
    listing_it = replace(packages, compiled={"kernels": kernels}, build_tools=())
    assert solve("kernels", listing_it) == ["kernels==2.0", "left==1.0", "torch==1.0"]
