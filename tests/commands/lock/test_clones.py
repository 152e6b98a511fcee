"""A lock is the same in any clone, and its header's command regenerates it."""

import shlex
from pathlib import Path

import pytest

from ftenv.system.interpreters.interpreter import inspect_interpreter
from support.wheels import build_project, build_wheel

A100 = ("--gpu", "A100", "--driver", "580.65.06")
FILES = ("ftenv.lock", "requirements.lock.txt", "pylock.toml")


def stored(folder=Path()):
    return [(folder / name).read_text() for name in FILES]


@pytest.mark.lengthy
@pytest.mark.parametrize("output", [".", "locks/a100"])
def test_in_two_clones(ftenv, index, monkeypatch, tmp_path, output):
    shared = build_wheel(tmp_path / "shared", "fixed", "1.0")
    results = []
    for clone in (tmp_path / "first", tmp_path / "deeper/down/Second Clone"):
        build_project(clone, "mine", ["left"])
        build_project(clone / "libs/tools", "helper")
        build_project(clone.parent / "sibling", "neighbour")
        build_wheel(clone / "wheels", "found", "1.0")
        (clone / "linked").symlink_to(build_project(tmp_path / f"real{len(results)}", "linked"))
        lines = ["-f wheels", "found", f"helper @ {clone.as_uri()}/libs/tools", "../sibling", "./linked", str(shared)]
        (clone / "r.txt").write_text("\n".join(lines))
        (clone / ".git").mkdir()
        (clone / ".python-version").write_text("3.11")
        monkeypatch.chdir(clone)
        ran = ftenv("lock", "-e", ".", "-r", clone / "r.txt", *A100, "-o", output, "--format", "pylock")
        assert ran.status == 0, ran.err
        results.append(stored(Path(output)))
    assert results[0] == results[1]
    assert 'name = "mine"' in results[0][0]
    assert str(shared) in results[0][0]

    monkeypatch.chdir(output)
    command = shlex.split(results[0][0].splitlines()[1].removeprefix("#"))
    for name in FILES:
        Path(name).unlink()
    assert ftenv(*command[1:], "--format", "pylock").status == 0
    assert stored() == results[0]
    assert ftenv("lock", "--check").status == 0
    assert ftenv("sync").status == 0
    installed = inspect_interpreter(Path(".venv")).packages
    assert {"mine", "helper", "neighbour", "linked", "found", "fixed"} < installed.keys()


def test_a_header_with_the_flag_and_its_folder_in_one_word(lock):
    build_project(Path("p"), "mine")
    assert "mine" in lock("-e ./p", *A100)
    assert "ftenv lock -e ./p --gpu" in Path("ftenv.lock").read_text()
