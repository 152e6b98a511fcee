"""Questions about an index: its newest releases, as of a day, and with sdists that do not build."""

import datetime
import platform

import pytest
from packaging.version import Version

from ftenv.core.errors import InputError, UnreachableError
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.solving import Problem, UnbuildableError
from ftenv.database.database import load_database
from ftenv.system.solvers.pip_tools import PipTools
from ftenv.system.solvers.uv import Uv
from support.judge import target
from support.servers import serve
from support.wheels import build_sdist, build_wheel, uploaded

DAY = datetime.date(2024, 6, 1)
FAILING = {
    "pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'b'\nbackend-path = ['.']\n",
    "b.py": "def get_requires_for_build_wheel(*_, **__):\n    raise OSError('no libfrob here')\n",
}
RESOLVERS = ["uv", pytest.param("pip-tools", marks=pytest.mark.lengthy)]


@pytest.fixture
def dated(tmp_path, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    for version, day in {"1.0": "2024-05-31", "2.0": "2024-06-01", "3.0": "2024-06-02"}.items():
        uploaded(build_wheel(tmp_path / "simple/left", "left", version), day)
    with serve(tmp_path, dated=True, caching="no-cache") as server:
        yield server


def solver(server, resolver="uv", as_of=None, path="simple", **options):
    here = target(gpu="cpu", arch=platform.machine(), python_version=".".join(platform.python_version_tuple()[:2]))
    indexes = Indexes(index_url=f"{server.url}/{path}", **options)
    uv = Uv(here, indexes, load_database().packages, as_of=as_of)
    return uv if resolver == "uv" else PipTools(here, indexes, uv)


def lines(pins):
    return [pin.requirement for pin in pins]


def test_newest_is_within_the_requirement(dated):
    uv = solver(dated)
    assert uv.newest("Left<3", ()) == Version("2.0")
    assert uv.newest("left>3", ()) is None
    assert uv.newest("absent", ()) is None


def test_newest_builds_nothing(dated, tmp_path):
    build_sdist(tmp_path / "simple/left", "left", "4.0", files=FAILING, metadata_version="2.1")
    assert solver(dated).newest("left", ()) == Version("4.0")


def test_newest_asks_for_no_page_twice(dated):
    uv = solver(dated)
    uv.solve(Problem(("left<2",)))
    dated.requests.clear()
    assert uv.newest("left", ()) == Version("3.0")
    assert uv.newest("left>3", ()) is None
    assert dated.requests == []


def test_newest_does_not_take_a_refusal_for_a_lack(dated):
    with pytest.raises(UnreachableError):
        solver(dated, path="403").newest("left", ())


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_a_day_counts_to_its_end(dated, resolver):
    assert lines(solver(dated, resolver, DAY).solve(Problem(("left",)))) == ["left==2.0"]


def test_every_question_is_as_of_the_day(dated):
    uv = solver(dated, as_of=DAY)
    assert uv.newest("left", ()) == Version("2.0")
    assert uv.newest_wheel("left") == Version("2.0")
    assert uv.newest_before({"left": datetime.date(2025, 1, 1)}) == {"left": Version("2.0")}


def test_pytorchs_pages_need_no_dates(dated, tmp_path):
    build_wheel(tmp_path / "cu121/torch", "torch", "2.3.0+cu121", ["left"])
    with serve(tmp_path) as undated:
        as_links = solver(dated, as_of=DAY).solve(Problem(("torch",), find_links=(f"{undated.url}/cu121/torch/",)))
        as_index = solver(dated, as_of=DAY, extra_index_urls=(f"{undated.url}/cu121",)).solve(Problem(("torch",)))
    assert lines(as_links) == ["left==2.0", "torch==2.3.0+cu121"]
    assert as_index == as_links


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_an_index_without_dates_is_named_as_the_cause(dated, resolver):
    dated.dated = False
    with pytest.raises(InputError, match="upload times"):
        solver(dated, resolver, DAY).solve(Problem(("left",)))


@pytest.mark.lengthy
@pytest.mark.parametrize("resolver", RESOLVERS)
def test_a_failed_build_names_its_release(dated, tmp_path, resolver):
    build_sdist(tmp_path / "simple/my-frob", "my-frob", "1.5", files=FAILING, metadata_version="2.1")
    with pytest.raises(UnbuildableError) as caught:
        solver(dated, resolver).solve(Problem(("left", "my-frob")))
    assert caught.value.pin == Pin("my-frob", Version("1.5"))
    assert str(caught.value).splitlines()[1:] == ["  OSError: no libfrob here"]


def test_earlier_requirements_are_decided_first(dated, tmp_path):
    build_wheel(tmp_path / "simple/right", "right", "1.0")
    build_wheel(tmp_path / "simple/right", "right", "2.0", ["left<3"])
    assert lines(solver(dated).solve(Problem(("right", "left")))) == ["left==2.0", "right==2.0"]
    assert lines(solver(dated).solve(Problem(("left", "right")))) == ["left==3.0", "right==1.0"]
