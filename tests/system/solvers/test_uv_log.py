"""What a solve tells of each release. uv documents no form for its log, so these tests run it."""

import pytest

from ftenv.core.indexes import Indexes
from ftenv.core.solving import ConflictError, Problem
from ftenv.database.database import load_database
from ftenv.system.solvers.uv import Uv
from ftenv.system.solvers.uv_log import ResolverLog
from support.judge import target
from support.wheels import build_sdist, build_wheel


@pytest.fixture
def files(tmp_path):
    for name in ("left", "right", "spare"):
        build_wheel(tmp_path / "files", name, "2.0")
    return tmp_path / "files"


def solver(files):
    indexes = Indexes(no_index=True, find_links=(files.as_uri(),))
    return Uv(target(gpu="cpu", arch="x86_64", python_version="3.11"), indexes, load_database().packages)


def requirements(files, *lines, constraints=()):
    uv = solver(files)
    problem = Problem(lines, constraints)
    return uv.requirements(uv.solve(problem), problem)


def test_markers_and_extras_are_applied(files):
    of_kit = ["left<5; extra == 'a'", "kit[c]; extra == 'b'", "right; extra == 'c'", "spare; extra == 'd'"]
    build_wheel(files, "kit", "1.0", of_kit)
    of_top = ["Kit[a,b]==1.0", "left>=1,!=1.5,!=1.7.*; sys_platform == 'linux'", "spare; sys_platform == 'win32'"]
    build_wheel(files, "top", "1.0", of_top)
    assert requirements(files, "top") == {
        "top": (("kit", "==1.0"), ("left", ">=1,!=1.5,!=1.7.*")),
        "kit": (("left", "<5"), ("right", "")),
        "left": (),
        "right": (),
    }


@pytest.mark.parametrize("constraints", [("left<3", "kit<9"), ("Left<3", "left<3", "left!=1.1", "left", "kit>0")])
def test_a_constraint_is_not_taken_for_a_requirement(files, constraints):
    build_wheel(files, "kit", "1.0", ["left<3; extra == 'a'"])
    build_wheel(files, "top", "1.0", ["left>=1", "left<4; os_name == 'posix'", "kit[a,b]>=1", "kit<2"])
    found = requirements(files, "top", constraints=constraints)
    assert set(found["top"]) == {("left", ">=1"), ("left", "<4"), ("kit", ">=1"), ("kit", "<2")}
    assert found["kit"] == (("left", "<3"),)


def test_a_constraint_with_a_marker_is_not_taken_for_one_either(files):
    build_wheel(files, "top", "1.0", ["left>=1", "right"])
    found = requirements(files, "top", constraints=("left<3; os_name == 'nt'", "left<4; os_name == 'posix'"))
    assert found["top"] == (("left", ">=1"), ("right", ""))


def test_what_uv_tried_and_left_is_forgotten(files):
    build_wheel(files, "kit", "1.0", ["left", "left>=2; extra == 'a'"])
    build_wheel(files, "late", "1.0", ["right<1"])
    build_wheel(files, "top", "2.0", ["kit[a]==1.0", "late"])
    build_wheel(files, "top", "1.0", ["kit"])
    assert requirements(files, "top") == {"top": (("kit", ""),), "kit": (("left", ""),), "left": ()}


def test_a_url_has_requirements_and_sets_no_limit(files, tmp_path):
    kit = build_wheel(tmp_path, "kit", "1.0", ["left>1", "right<3; extra == 'a'", "spare; extra == 'b'"])
    top = build_wheel(tmp_path, "top", "1.0", [f"kit[a] @ {kit.as_uri()}"])
    found = requirements(files, f"top @ {top.as_uri()}")
    assert found["top"] == (("kit", ""),)
    assert found["kit"] == (("left", ">1"), ("right", "<3"))


def test_another_solvers_answer_is_looked_up(files):
    build_wheel(files, "top", "1.0", ["left<3; extra == 'a'"])
    build_wheel(files, "top", "2.0", ["right"])
    pins = solver(files).solve(Problem(("top[a]<2",)))
    assert solver(files).requirements(pins, Problem(("top[a]",))) == {"top": (("left", "<3"),), "left": ()}


def test_a_log_of_another_form_tells_nothing(files):
    pins = solver(files).solve(Problem(("left",)))
    assert ResolverLog("DEBUG something else\n").requirements(pins) == {"left": ()}


def test_the_log_is_in_no_error(files):
    with pytest.raises(ConflictError) as caught:
        solver(files).solve(Problem(("left>2",)))
    assert "DEBUG" not in str(caught.value)


def test_the_log_tells_what_has_no_wheel(files, monkeypatch):
    build_sdist(files, "source", "1.0")
    build_sdist(files, "elsewhere", "1.0")
    build_wheel(files, "elsewhere", "1.0", tag="py3-none-win_amd64")
    uv = solver(files)
    pins = uv.solve(Problem(("left", "source", "elsewhere")))
    assert solver(files).without_wheels(pins, ()) == {"source", "elsewhere"}
    monkeypatch.delattr("subprocess.Popen")
    assert uv.without_wheels(pins, ()) == {"source", "elsewhere"}
