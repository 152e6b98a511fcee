"""A later solve may use uv's cache, but must give what the index would."""

import pytest
from packaging.version import Version

from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.solving import Problem
from ftenv.database.database import load_database
from ftenv.system.solvers.uv import Uv
from support.judge import target
from support.servers import serve
from support.wheels import build_all

pytestmark = pytest.mark.lengthy

PREFERRED = (Pin("right", Version("1.0")),)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """It lets uv keep its answers, but makes it ask again each time."""
    build_all(tmp_path / "simple", {name: {"1.0": [], "2.0": []} for name in ("left", "right")})
    with serve(tmp_path, caching="no-cache") as server:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{server.url}/simple")
        monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
        yield server


def new_solver():
    return Uv(target(gpu="cpu", arch="x86_64", python_version="3.11"), Indexes(), load_database().packages)


def lines(pins):
    return [pin.requirement for pin in pins]


def test_a_preferred_release_that_is_not_cached_is_not_given_up(mirror):
    uv = new_solver()
    uv.solve(Problem(("right",)))
    assert lines(uv.solve(Problem(("right",), preferred=PREFERRED))) == ["right==1.0"]


def test_adding_a_preferred_release_asks_the_index_nothing(mirror):
    both = Problem(("left", "right"), preferred=PREFERRED)
    uv = new_solver()
    expected = new_solver().solve(both)
    uv.solve(Problem(("left",), preferred=PREFERRED))
    mirror.requests.clear()
    assert uv.solve(both) == expected
    assert lines(expected) == ["left==2.0", "right==1.0"]
    assert mirror.requests == []


@pytest.mark.parametrize(
    ("cached", "limits", "preferred", "expected"),
    [
        ("left", (), PREFERRED, "right==1.0"),
        ("right==2.0", (), PREFERRED, "right==1.0"),
        ("right==1.0", (), (), "right==2.0"),
        ("right==1.0", ("left<2",), PREFERRED, "right==1.0"),
    ],
    ids=["not cached", "another release is cached", "nothing is preferred", "a limit is lifted"],
)
def test_what_happens_to_be_cached_changes_no_answer(mirror, cached, limits, preferred, expected):
    new_solver().solve(Problem((cached,)))
    uv = new_solver()
    uv.solve(Problem(("left",), limits, preferred))
    assert lines(uv.solve(Problem(("left", "right"), (), preferred))) == ["left==2.0", expected]
