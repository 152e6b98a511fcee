"""The lock is for a Python that the project allows."""

import sys
from pathlib import Path

import pytest

A100 = ("--gpu", "A100", "--driver", "580.65.06")
OWN = sys.version_info.minor
PROJECT = '[project]\nname = "a"\nversion = "1"\nrequires-python = "{}"\n'


@pytest.mark.parametrize(
    ("name", "text", "minor"),
    [
        ("pyproject.toml", PROJECT.format(f">=3.{OWN + 1}"), OWN + 1),
        ("pyproject.toml", PROJECT.format(">=3.9"), OWN),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "~3.10"', 10),
        (".python-version", "3.10.13\n", 10),
        ("environment.yml", "dependencies: ['python>=3.9,<3.11', pytorch]", 10),
    ],
)
def test_where_it_is_stated(ftenv, index, name, text, minor):
    Path(name).write_text(text)
    ran = ftenv("lock", name if name.endswith("yml") else "torch", *A100, "--json")
    assert ran.json["target"]["python"] == f"3.{minor}"
    assert ftenv("lock", "--check").status == 0


def test_a_change_of_it_makes_the_lock_stale(ftenv, lock):
    Path(".python-version").write_text("3.10")
    lock("torch", *A100)
    Path(".python-version").unlink()
    Path("pyproject.toml").write_text(PROJECT.format(">=3.12"))
    assert "pyproject.toml asks for Python >=3.12" in ftenv("lock", "--check").out
    lock()
    assert "Python 3.12" in lock.last.out


def test_a_flag_wins_and_says_so(lock):
    Path(".python-version").write_text("3.10")
    lock("torch", *A100, "--python-version", "3.12")
    assert "Python 3.12: it is locked as named, though .python-version asks for Python 3.10" in lock.last.out


def test_two_files_that_disagree_are_both_named(ftenv):
    Path(".python-version").write_text("3.10")
    Path("pyproject.toml").write_text(PROJECT.format(">=3.12"))
    ran = ftenv("lock", *A100)
    assert ran.status == 2
    assert "pyproject.toml asks for Python >=3.12, and .python-version asks for Python 3.10" in ran.err
