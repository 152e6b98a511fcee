"""`ftenv diff`, on each kind of side."""

import os
import random
from pathlib import Path

import pytest

from support.docker import derive
from support.paths import ROOT

OLD = ROOT / "tests/commands/bisect/2024-10-30.txt"
NEW = ROOT / "tests/commands/bisect/2024-11-15.txt"
DRIFT = "transformers-ddp-no-sync-inverted"


@pytest.fixture
def diff(ftenv):
    """Compares two texts."""

    def run(before, after, *flags):
        Path("a.txt").write_text(before)
        Path("b.txt").write_text(after)
        return ftenv("diff", "a.txt", "b.txt", "--json", *flags).json

    return run


def moves(data, key="packages"):
    return {move["name"]: (move["from"], move["to"]) for move in data[key]}


def ids(findings):
    return [finding["id"] for finding in findings]


def test_two_freezes(ftenv):
    ran = ftenv("diff", OLD, NEW, "--with", "ddp", "--json")
    assert ran.status == 1
    assert moves(ran.json)["transformers"] == ("4.46.1", "4.46.2")
    assert moves(ran.json)["tyro"] == ("0.8.14", None)
    assert ids(ran.json["appeared"])[0] == DRIFT
    suspects = [suspect["name"] for suspect in ran.json["suspects"]]
    assert ran.json["suspects"][0]["finding"] == DRIFT
    assert suspects.index("accelerate") < suspects.index("numpy") < suspects.index("tqdm")
    assert sorted(suspects) == sorted(moves(ran.json))

    back = ftenv("diff", NEW, OLD, "--with", "ddp")
    assert DRIFT in back.out.partition("Findings that clear")[2]
    assert "accelerate 1.1.1 -> 1.0.1: downgraded" in back.out


def test_some_lines_of_a_freeze_remove_nothing_and_clear_nothing(diff):
    lines = NEW.read_text().splitlines()
    for seed in range(3):
        chosen = ["torch==2.5.1", *random.Random(seed).sample(lines, 12)]
        data = diff(NEW.read_text(), "\n".join(chosen), "--with", "ddp")
        assert not data["b"]["whole"]
        assert data["packages"] == data["appeared"] == data["cleared"] == [], seed
        assert len(data["not_compared"]) == len(set(lines) - set(chosen))


def test_an_error_in_a_package_that_only_b_lists_is_told_but_is_not_called_new(diff):
    data = diff("torch==2.5.1", "torch==2.5.1\ntransformers==4.46.2", "--with", "ddp")
    assert data["appeared"] == []
    assert DRIFT in [each["subject"] for each in data["not_checked"]]


def test_the_machine_is_compared_where_both_sides_state_it(diff):
    old = "torch==2.8.0\nPython version: 3.11.7\nGPU 0: NVIDIA A100-SXM4-80GB\nNvidia driver version: 580.65.06"
    data = diff(old, old.replace("A100-SXM4-80GB", "H100 PCIe").replace("580.65.06", "470.57.02"))
    assert moves(data, "machine").keys() == {"gpu", "driver"}
    assert data["suspects"][0]["finding"] == "driver-too-old"

    silent = diff(old.replace("580.65.06", "470.57.02"), "torch==2.8.0")
    assert silent["machine"] == silent["cleared"] == []


def test_a_default_wheel_is_the_same_with_its_tag_and_another_build_is_not(diff):
    assert diff("torch==2.5.1", "torch==2.5.1+cu124")["suspects"] == []
    assert moves(diff("torch==2.5.1", "torch==2.5.1+cpu"), "machine") == {"torch build": ("cu124", "cpu")}


def test_another_commit_is_a_move_and_its_login_is_not_shown(ftenv):
    for commit in ("aaa", "bbb"):
        Path(commit).write_text(f"torch==2.5.1\npeft @ git+https://me:hunter2hunter2@git.example/peft@{commit}")
    ran = ftenv("diff", "aaa", "bbb")
    assert "another build or source" in ran.out
    assert "hunter2" not in ran.out


@pytest.mark.lengthy
def test_a_lock_in_any_form_against_its_own_environment(ftenv, lock):
    lock("left", "--gpu", "cpu")
    assert ftenv("sync").status == 0
    Path("old copy").write_text(Path("ftenv.lock").read_text())
    for side in (".", "ftenv.lock", "old copy", "-", "requirements.lock.txt"):
        for environment in (".venv", ".venv/bin/python"):
            ran = ftenv("diff", side, environment, "--json", stdin=Path("ftenv.lock").read_bytes())
            assert ran.json["a"]["kind"] == ("report" if side.endswith(".txt") else "lock")
            assert ran.json["b"]["kind"] == "environment"
            assert ran.json["suspects"] == ran.json["appeared"] == []


@pytest.mark.lengthy
def test_a_freeze_has_not_removed_pip(ftenv, venv):
    python = venv(pip="25.0", left="1.0")
    read, write = os.pipe()
    os.write(write, NEW.read_bytes())
    os.close(write)
    data = ftenv("diff", python, f"/dev/fd/{read}", "--json").json
    os.close(read)
    assert moves(data)["left"] == ("1.0", None)
    assert data["not_compared"] == ["pip"]


@pytest.mark.docker
def test_an_image(ftenv, slim_base):
    metadata = "/usr/lib/python3/dist-packages/peft-0.14.0.dist-info"
    script = f"RUN mkdir -p {metadata} && printf 'Name: peft\\nVersion: 0.14.0\\n' > {metadata}/METADATA"
    image = derive(slim_base, "with-peft", script)
    ran = ftenv("diff", f"docker://{slim_base}", f"docker://{image}", "--json")
    assert moves(ran.json) == {"peft": (None, "0.14.0")}, ran.err
    assert ran.json["a"]["kind"] == "image"


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("nothing/here.txt", "there is no nothing/here.txt"),
        ("", "an empty word"),
        ("-", "only one of the two"),
        ("empty", "holds no ftenv.lock and no environment"),
        ("both", "is both a lock's folder and an environment"),
        ("both/ftenv.lock", "ftenv.lock"),
        ("prose.txt", "has no pinned versions"),
        ("twice.txt", "lists torch at several versions"),
    ],
)
def test_a_side_that_means_nothing_or_two_things(ftenv, side, message):
    Path("empty").mkdir()
    Path("both/bin").mkdir(parents=True)
    files = {
        "both/bin/python": "",
        "both/ftenv.lock": "[",
        "prose.txt": "Hi",
        "twice.txt": "torch==2.5.1\ntorch==2.6.0",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    ran = ftenv("diff", "-", side, stdin=b"torch==2.5.1")
    assert ran.status == 2
    assert message in ran.err
