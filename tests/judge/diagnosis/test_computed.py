import pytest

from support.explain import cause, traceback

WARNING = "UserWarning:\nNVIDIA {} with CUDA capability sm_{} is not compatible with the current PyTorch installation."
NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
SYMBOL = "ImportError: {}: undefined symbol: _ZN3c104impl3fooEv"


def test_one_warning_means_too_new_or_dropped():
    new = cause(WARNING.format("B200", 100))
    old = cause(WARNING.format("Tesla V100", 70))
    assert new.title == "torch is too old for NVIDIA B200 (sm_100)"
    assert new.fix.startswith("Install a torch built for CUDA 12.8")
    assert old.title == "torch no longer supports Tesla V100 (sm_70)"
    assert "pip install torch==2.10.0" in old.fix


def test_a_warning_about_a_later_minor_capability_is_harmless():
    text = "Found GPU0 NVIDIA GB10 which is of cuda capability 12.1.\nMinimum and Maximum ... is\n(8.0) - (12.0)"
    assert cause(text) is None


def test_a_missing_kernel_is_torchs_or_an_extensions():
    gpu = {"gpus": [{"name": "RTX 5090", "capability": "12.0"}]}
    assert cause(NO_KERNEL, gpu, torch="2.5.1").id == "torch-gpu-unsupported"
    found = cause(traceback(NO_KERNEL, "flash_attn/a.py:f:g()"), gpu, torch="2.8.0")
    assert found.packages == ("flash-attn",)
    assert "TORCH_CUDA_ARCH_LIST=12.0" in found.fix
    assert cause(NO_KERNEL, {"gpus": [{"name": "A100", "capability": "8.0"}]}).id == "no-kernel-image"


@pytest.mark.parametrize(("found", "floor", "build"), [(11040, "525.60.13", "cu118"), (12020, "580", "torch==2.10.0")])
def test_an_old_driver_is_given_its_floor_and_a_build_that_it_runs(found, floor, build):
    fix = cause(f"RuntimeError: The NVIDIA driver on your system is too old (found version {found}).").fix
    assert f"to {floor} or newer" in fix
    assert build in fix


def test_an_image_that_refuses_the_driver():
    assert "550.54.14" in cause("nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.4").fix


@pytest.mark.parametrize(
    ("library", "name"),
    [
        ("/venv/site-packages/flash_attn_2_cuda.cpython-311.so", "flash-attn-torch-mismatch"),
        ("/venv/site-packages/vllm/_C.abi3.so", "vllm-torch-mismatch"),
        ("/venv/site-packages/torch/lib/libtorch_python.so", "torch-libraries-mixed"),
        ("/cache/torch_extensions/py311/fused_adam.so", "stale-torch-extension"),
    ],
)
def test_an_undefined_symbol_names_the_extension(library, name):
    assert cause(SYMBOL.format(library)).id == name


def test_a_companion_is_matched_to_the_known_torch():
    assert "torchvision==0.20.1" in cause("RuntimeError: operator torchvision::nms does not exist", torch="2.5.1").fix


def test_deepspeeds_batch_size_is_multiplied_out():
    found = cause("AssertionError: not equal to micro_batch_per_gpu * gradient_acc_step * world_size 64 != 4 * 2 * 1")
    for way in ("train_batch_size to 8,", "gradient_accumulation_steps = 16", "launch 8 process"):
        assert way in found.fix


def test_generations_must_divide_the_batch():
    found = cause("ValueError: generation_batch_size (6) must be divisible by num_generations (4).")
    assert "the batch is 12" in found.fix
    assert found.fix.endswith("num_generations to 2 or 3 or 6.")
