"""Each check, against an image's facts."""

from pathlib import Path

import pytest
from packaging.version import Version

from ftenv.commands.validate_image import steps
from ftenv.commands.validate_image.contents import ImageContents, ImageFacts
from ftenv.core.lock import Lock
from ftenv.core.record import from_data
from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.system.interpreters.interpreter import Interpreter

TORCH = {"cuda": "12.8", "sm": "70 80 90"}


def image(packages=(), python="3.11.2", **facts):
    installed = {name: Version(version) for name, version in dict(packages).items()}
    known = from_data({"executable": "python", "arch": "x86_64", "glibc": "2.36", "cc_error": "", **facts}, ImageFacts)
    return ImageContents(Interpreter(Path("python"), python, installed, {}), known, None, None)


def target(*capabilities):
    return from_data({"gpus": [{"name": f"GPU {each}", "capability": each} for each in capabilities]}, Target)


def lock(*packages, **fields):
    data = {"format": 1, "request": {}, "target": {"python": "3.11"}, "verification": {"level": "checked"}}
    return from_data(
        {**data, "decisions": [], "packages": [{"name": "torch", "version": "2.10.0"}, *packages], **fields}, Lock
    )


@pytest.mark.parametrize(
    ("contents", "locked", "said"),
    [
        (image({"torch": "2.10.0+cu128", "pip": "23"}), lock(), "all 1 are at"),
        (image({"torch": "2.10.0", "fa": "2.8"}), lock({"name": "fa", "version": "2.8+cu12", "url": "u"}), "all 2"),
        (image({"torch": "2.10.0", "fa": "2.8"}), lock({"name": "fa", "version": "2.8+cu12"}), "fa is 2.8, not"),
        (image({"torch": "2.9.0"}), lock(), "torch is 2.9.0, not 2.10.0"),
        (image({"torch": "2.10.0", "left": "1"}), lock(), "left is not in the lock"),
        (image({"torch": "2.10.0"}), lock({"name": "left", "version": "1"}), "left is missing"),
        (image({"torch": "2.10.0"}, "3.12.0"), lock(), "Python is 3.12, not 3.11"),
        (image({"torch": "2.10.0", "mine": "1"}), lock({"name": "src", "url": "./src"}), "all 2 are at"),
        (image({"torch": "2.10.0"}), lock({"name": "src", "url": "./src"}), "src is missing"),
    ],
)
def test_packages(contents, locked, said):
    step = steps.packages(contents, locked, "failed")
    assert step.outcome == ("passed" if said.startswith("all") else "failed")
    assert said in step.detail


@pytest.mark.parametrize(
    ("facts", "gpus", "outcome"),
    [
        ({"torch": TORCH}, ["8.6", "9.0"], "passed"),
        ({"torch": TORCH}, ["8.6", "12.0"], "failed"),
        ({"torch": {**TORCH, "ptx": "90"}}, ["12.0"], "warned"),
        ({}, ["8.0"], "failed"),
        ({"torch": TORCH}, [], "skipped"),
        ({"torch_error": "ImportError"}, [], "failed"),
    ],
)
def test_torch_kernels(facts, gpus, outcome):
    assert steps.torch_kernels(image(**facts), target(*gpus)).outcome == outcome


@pytest.mark.parametrize(
    ("cuda", "sm", "falls_back", "outcome"),
    [
        ("12.8", "80", False, "passed"),
        ("12.6", "80", False, "failed"),
        ("12.6", "80", True, "passed"),
        ("12.8", "90", True, "failed"),
    ],
)
def test_bitsandbytes_kernels(cuda, sm, falls_back, outcome):
    facts = {"torch": TORCH, "bitsandbytes": [{"cuda": cuda, "sm": sm}], "bitsandbytes_falls_back": falls_back}
    contents = image({"bitsandbytes": "1"}, **facts)
    step = steps.bitsandbytes_kernels(contents, target("8.6"), frozenset())
    assert step.outcome == outcome


@pytest.mark.parametrize(
    ("facts", "required", "outcome"),
    [
        ({"nvcc": "12.6"}, True, "passed"),
        ({"nvcc": "13.0"}, True, "failed"),
        ({"nvcc": "12.8", "nvcc_error": "unsupported GNU version"}, True, "failed"),
        ({}, True, "failed"),
        ({}, False, "warned"),
    ],
)
def test_nvcc(facts, required, outcome):
    contents = image({"deepspeed": "1"}, torch=TORCH, **facts)
    step = steps.nvcc(contents, target("8.0"), load_database(), required=required)
    assert step.outcome == outcome


@pytest.mark.parametrize(
    ("package", "detail"),
    [
        ("deepspeed", "there is none, so DeepSpeed and other extensions cannot compile their CUDA code"),
        ("flash-attn", "nothing here compiles CUDA code at run time"),
    ],
)
def test_only_what_compiles_on_first_use_misses_nvcc(package, detail):
    contents = image({package: "1"}, torch=TORCH)
    step = steps.nvcc(contents, target("8.0"), load_database(), required=False)
    assert step.detail == detail
