import pytest
from msgspec.structs import replace

from ftenv.core.pin import AgainstTorch, Pin
from ftenv.database.database import load_database
from ftenv.system.venvs.fill import build_variables, is_built_against_torch
from support.judge import target


@pytest.fixture
def packages():
    return load_database().packages


def test_an_extension_is_built_unless_it_is_given_as_a_wheel(packages):
    wheel = "https://site.example/flash_attn-2.8.3-cp311-cp311-linux_x86_64.whl"
    assert is_built_against_torch(Pin("flash-attn"), packages)
    assert not is_built_against_torch(Pin("flash-attn", url=wheel), packages)
    assert not is_built_against_torch(Pin("numpy"), packages)


@pytest.mark.parametrize(("value", "expected"), [(None, False), ("0", False), ("1", True)])
def test_deepspeed_is_built_only_when_a_variable_asks(packages, monkeypatch, value, expected):
    if value is not None:
        monkeypatch.setenv("DS_BUILD_CPU_ADAM", value)
    assert is_built_against_torch(Pin("deepspeed"), packages) == expected


def test_build_variables_are_those_of_the_packages_built(packages):
    both = [Pin("flash-attn"), Pin("deepspeed")]
    assert build_variables(both, target(gpu="A100"), packages) == {"FLASH_ATTENTION_FORCE_BUILD": "TRUE"}
    assert build_variables([Pin("deepspeed")], target(gpu="A100"), packages) == {}


def test_cuda_code_is_built_for_the_locks_gpu_though_none_is_visible(packages):
    built = [Pin("torch-scatter", against_torch=AgainstTorch(("torch",), cuda=True))]
    expected = {"FORCE_CUDA": "1", "TORCH_CUDA_ARCH_LIST": "8.6+PTX"}
    assert build_variables(built, target(gpu="A10G"), packages) == expected
    assert build_variables(built, target(gpu="cpu"), packages) == {}


def test_another_extension_needs_only_data(packages):
    packages = replace(packages, compiled={"kernels": packages.compiled["flash-attn"]})
    assert is_built_against_torch(Pin("kernels"), packages)
    assert not is_built_against_torch(Pin("flash-attn"), packages)
