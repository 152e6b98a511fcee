"""When the pins cannot work: the advice, --relax and --allow."""

import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.lengthy

A100 = ("--gpu", "A100", "--driver", "580.65.06")
CLASH = ("torch==2.2.2", "numpy==2.4.6", "left==1.0", "transformers==4.46.3")


def test_a_refusal_names_the_smallest_conflict_and_change(ftenv, index):
    ran = ftenv("lock", *CLASH, *A100)
    assert ran.status == 1
    assert not Path("ftenv.lock").exists()
    assert "smallest conflict: numpy==2.4.6 and torch==2.2.2 cannot hold together" in ran.err
    assert "smallest change: torch==2.5.1 in place of torch==2.2.2 (--relax applies it)" in ran.err


def test_relax_applies_it_and_the_lock_stays_fresh(ftenv, lock):
    pins = lock(*CLASH, *A100, "--relax")
    assert pins["torch"] == "2.5.1"
    assert pins["numpy"] == "2.4.6"  # NumPy 1 is over a year further down
    assert pins["left"] == "1.0"
    assert pins["transformers"] == "4.46.3"
    assert "torch 2.5.1, not ==2.2.2: changed by --relax" in lock.last.out
    assert ftenv("lock", "--check").status == 0
    assert "torch is locked at 2.5.1, outside ==2.2.2" in ftenv("lock", "--check", "--no-relax").out


def test_the_change_is_to_the_nearest_release_not_the_newest(lock):
    assert lock("transformers==4.46.2", "--with", "fsdp", "--relax", *A100)["transformers"] == "4.46.3"


def test_a_conflict_in_declared_requirements(ftenv, index):
    ran = ftenv("lock", "torchvision==0.20.1", "torch==2.7.1", "right==1.0", *A100)
    assert "smallest conflict: torch==2.7.1 and torchvision==0.20.1 cannot" in ran.err
    assert "smallest change: torchvision==0.22.1 in place of" in ran.err


def test_the_conflict_includes_a_pin_that_only_holds_another_package_in_place(ftenv, index):
    ran = ftenv("lock", "torchvision==0.20.1", "transformers==5.27.1", "right==1.0", *A100)
    assert "smallest conflict: torchvision==0.20.1 and transformers==5.27.1 cannot" in ran.err


def test_no_advice_where_no_change_helps(ftenv, index):
    ran = ftenv("lock", "no-such-package==1.0", "--relax", *A100)
    assert ran.status == 1
    assert "smallest" not in ran.err


def test_an_allowed_rule_is_a_recorded_warning(ftenv, lock):
    assert lock(*CLASH, *A100, "--allow", "torch-numpy2-unavailable")["numpy"] == "2.4.6"
    stored = tomllib.loads(Path("ftenv.lock").read_text())
    assert stored["request"]["allow"] == ["torch-numpy2-unavailable"]
    assert any(title.endswith("(allowed)") for title in stored["verification"]["warnings"])
    assert "--allow torch-numpy2-unavailable" in Path("requirements.lock.txt").read_text()
    assert ftenv("lock", "--check").status == 0
    assert ftenv("lock", *CLASH, "--check").status == 1


@pytest.mark.parametrize("name", ["torch-numpy2", "torch-gpu-unsupported"])
def test_what_cannot_be_allowed(ftenv, name):
    ran = ftenv("lock", "torch", *A100, "--allow", name)
    assert ran.status == 2
    assert "no rule has that id" in ran.err


def test_a_private_rule_moves_the_lock(lock, tmp_path):
    Path("private/rules").mkdir(parents=True)
    Path("private/rules/ours.toml").write_text(
        'id = "ours"\nseverity = "error"\ncategory = "version"\ntitle = "It hangs on our cluster"\ncause = "c"\n'
        'fix = "f"\nwhen.packages.transformers = [">=5"]\nevidence = [{ kind = "derived", source = "s" }]'
    )
    assert lock("transformers", *A100, "--matrices", tmp_path / "private")["transformers"] == "4.57.6"
    assert "not 5.27.1: It hangs on our cluster" in lock.last.out
