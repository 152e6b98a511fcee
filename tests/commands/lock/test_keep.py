"""--keep torch"""

import tomllib
from pathlib import Path

import pytest

from ftenv.system.interpreters.interpreter import inspect_interpreter

pytestmark = pytest.mark.lengthy

A100 = ("--gpu", "A100", "--driver", "580.65.06")
NGC = "2.6.0a0+ecf3bae40a.nv25.1"


def test_locks_and_syncs_around_a_vendors_torch(ftenv, lock, venv):
    container = venv(torch=NGC, triton="3.1.0", numpy="1.26.4", setuptools="70.3.0")
    pins = lock("peft", "torch>=2.6", "--keep", "torch", "--python", container, *A100)
    assert pins.keys() == {"peft", "transformers", "accelerate", "numpy"}
    assert pins["numpy"] == "1.26.4"
    provided = tomllib.loads(Path("ftenv.lock").read_text())["provided"]
    assert {each["name"]: each["version"] for each in provided} == {
        "torch": NGC,
        "triton": "3.1.0",
        "setuptools": "70.3.0",
    }
    assert "torch==" not in Path("requirements.lock.txt").read_text()
    assert ftenv("lock", "--check").status == 0

    ran = ftenv("sync", "--python", venv(folder="other", torch="2.5.1"))
    assert ran.status == 2
    assert "found: 2.5.1" in ran.err
    assert not Path(".venv").exists()
    assert ftenv("sync", "--python", container).status == 0
    installed = {name: str(version) for name, version in inspect_interpreter(Path(".venv")).packages.items()}
    assert {"torch": NGC, **pins}.items() <= installed.items()
    assert "peft" not in inspect_interpreter(container).packages


def test_the_rest_is_fitted_to_the_kept_torch(lock):
    pins = lock("transformers", "torchvision", "--keep", "torch==2.5.1", *A100)
    assert pins["transformers"] == "4.57.6"
    assert pins["torchvision"] == "0.20.1"
    assert "torch" not in pins


def test_a_kept_torch_that_cannot_run_is_refused_even_with_relax(ftenv, index):
    ran = ftenv("lock", "left", "--keep", "torch==2.5.1", "--gpu", "RTX 5090", "--driver", "580", "--relax", "--json")
    assert ran.status == 1
    assert ran.ids == ["torch-gpu-unsupported"]


@pytest.mark.parametrize(
    ("wish", "said"), [("numpy", "takes torch"), ("torch==x", "not a version"), ("torch", "no torch")]
)
def test_bad_wishes(ftenv, venv, wish, said):
    ran = ftenv("lock", "left", "--keep", wish, "--python", venv(), *A100)
    assert ran.status == 2
    assert said in ran.err
