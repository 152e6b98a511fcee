import pytest

from support.judge import ids, judge


@pytest.mark.parametrize(
    ("pins", "errors"),
    [
        ("torch==2.5.1 torchvision==0.20.1 torchaudio==2.5.1 xformers==0.0.29.post1", []),
        ("torch==2.6.0 torchvision==0.20.1", ["torchvision-torch-mismatch"]),
        ("torch==2.6.0 xformers==0.0.29.post1", ["xformers-torch-mismatch"]),
        ("torch==2.5.1+cu121 torchvision==0.20.1", []),  # torchvision checks only the major
        ("torch==2.5.1+cu118 torchvision==0.20.1", ["torchvision-cuda-mismatch"]),
        ("torch==2.5.1+cu121 torchaudio==2.5.1", ["torchaudio-cuda-mismatch"]),
        ("torch==2.14.1 torchaudio==2.11.0", []),
        ("torch==2.15.0 torchaudio==2.11.0", ["torchaudio-cuda-mismatch"]),
        ("torch==2.15.0 torchaudio==2.11.1", []),
        ("torch==2.16.0 bitsandbytes==0.49.2", ["bitsandbytes-cuda-library-missing"]),
        ("torch==2.14.1 bitsandbytes==0.49.2", []),
        ("torch==2.8.0+cu129 bitsandbytes==0.50.0", []),  # falls back to its 12.8 library
        ("torch==2.5.1 bitsandbytes==0.43.0", ["bitsandbytes-cuda-library-missing"]),
    ],
)
def test_pairs(pins, errors):
    assert ids(judge(pins).errors) == errors


def test_fixes_name_the_matching_release():
    assert "torchvision==0.21.0" in judge("torch==2.6.0 torchvision==0.20.1").errors[0].fix
    assert "bitsandbytes==0.43.1" in judge("torch==2.5.1 bitsandbytes==0.43.0").errors[0].fix


def test_an_untagged_live_package_is_not_taken_for_the_default_wheel():
    assert judge("torch==2.5.1 torchaudio==2.5.1", variants={"torch": "cu121"}).errors == ()


@pytest.mark.parametrize(
    ("pins", "gpu", "driver", "warning"),
    [
        ("torch==2.8.0 bitsandbytes==0.46.1", "V100", "570", "bitsandbytes-gpu-unsupported"),
        ("torch==2.8.0 xformers==0.0.32.post2", "V100", "570", "xformers-gpu-unsupported"),
        ("torch==2.3.1+cu118", "T4", "470", "triton-driver-too-old"),
        ("torch==2.9.1", "B300", "580", "triton-gpu-unsupported"),
        ("torch==2.6.0 triton==3.1.0", "A100", "570", "triton-torch-mismatch"),
        ("torch==2.8.0", "RTX 5090", "550", "driver-predates-gpu"),
    ],
)
def test_optional_parts_only_warn(pins, gpu, driver, warning):
    report = judge(pins, gpu=gpu, driver=driver)
    assert ids(report.warnings) == [warning]
    assert report.errors == ()


def test_qlora_makes_missing_kernels_an_error():
    report = judge("torch==2.8.0 bitsandbytes==0.46.1", gpu="V100", driver="570", features=["qlora"])
    assert ids(report.errors) == ["bitsandbytes-gpu-unsupported"]
