"""A request that a known-good stack satisfies needs no index."""

import tomllib
from pathlib import Path

import pytest

from support.wheels import build_wheel

pytestmark = pytest.mark.lengthy

A100 = ("--gpu", "A100", "--driver", "580.65.06", "--python-version", "3.11")


@pytest.fixture
def no_network(monkeypatch, server):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("UV_OFFLINE", "1")


def packages(folder="."):
    return {each["name"]: each for each in tomllib.loads(Path(folder, "ftenv.lock").read_text())["packages"]}


def test_it_takes_only_what_is_asked_for(ftenv, no_network):
    ran = ftenv("lock", "transformers", "peft", "deepspeed", *A100, "--json")
    found = packages()
    assert ran.json["verification"]["level"] == "known-good"
    assert "trl" not in found
    assert "pandas" not in found
    assert "peft" in found["transformers"]["via"]
    assert len(found["numpy"]["hashes"]) > 10
    assert 'source_builds = ["deepspeed"]' in Path("ftenv.lock").read_text()
    assert ftenv("lock").status == 0
    assert packages() == found
    assert ftenv("lock", "--check").status == 0


def test_what_torch_needs_only_on_a_newer_python_is_known_too(ftenv, no_network):
    assert ftenv("lock", "peft", *A100, "--driver", "535", "--python-version", "3.12").status == 0
    assert packages()["setuptools"]["via"] == ["torch"]


@pytest.mark.parametrize(
    "words",
    [
        ["wandb"],
        ["transformers[sentencepiece]"],
        ["tqdm<4"],
        ["--latest"],
        ["--glibc", "2.17"],
        ["--python-version", "3.9"],
    ],
)
def test_anything_else_goes_to_the_index(ftenv, no_network, words):
    assert ftenv("lock", "peft", *A100, *words).status > 0
    assert not Path("ftenv.lock").exists()


def test_the_users_own_files_and_limits_are_not_bypassed(ftenv, no_network, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(build_wheel(Path("wheels"), "left", "1.0").parent.absolute()))
    assert ftenv("lock", *A100, "-o", "a").status == 0
    with monkeypatch.context() as patch:
        patch.setenv("UV_EXCLUDE_NEWER", "2025-01-01")
        assert ftenv("lock", *A100).status > 0
    build_wheel(Path("wheels"), "tqdm", "4.0")
    assert ftenv("lock", *A100).status > 0


def test_another_index_is_asked_unless_offline(ftenv, index):
    assert ftenv("lock", "torch", *A100, "--offline", "-o", "a").status == 0
    assert index.requests == []
    assert ftenv("lock", "torch", *A100, "-o", "b").status == 0
    assert packages("a")["torch"]["hashes"] != packages("b")["torch"]["hashes"]


@pytest.mark.slow
@pytest.mark.parametrize("words", [["--with", "qlora,zero3"], ["peft", "--driver", "535", "--python-version", "3.12"]])
def test_uv_writes_the_same_bytes(ftenv, monkeypatch, words):
    assert ftenv("lock", *A100, *words, "--offline", "-o", "a").status == 0
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "2999-01-01")
    assert ftenv("lock", *A100, *words, "-o", "b").status == 0
    assert packages("a") == packages("b")
