import pytest

from support.judge import ids, judge


def about_vllm(findings):
    return [name for name in ids(findings) if name.startswith("vllm-")]


@pytest.mark.parametrize(
    ("pins", "errors"),
    [
        ("torch==2.10.0 vllm==0.19.1", []),
        ("torch==2.10.0+cu126 vllm==0.19.1", []),
        ("torch==2.10.0+cu130 vllm==0.19.1", ["vllm-cuda-mismatch"]),
        ("torch==2.11.0+cu128 vllm==0.22.1", ["vllm-cuda-mismatch"]),
        ("torch==2.11.0+cu128 vllm==0.22.1+cu129", []),
        ("torch==2.11.0 vllm==0.22.1+cu129", ["vllm-cuda-mismatch"]),
        ("torch==2.7.1 vllm==0.8.5", ["vllm-torch-mismatch"]),
        ("torch==2.6.0+cu126 vllm==0.8.5", ["vllm-torch-mismatch"]),  # that build has the new C++ ABI
        ("torch==2.9.1 vllm==0.11.2", []),  # built for 2.9.0
        ("torch==2.15.0 vllm==0.36.0", []),  # it uses only the stable interface
    ],
)
def test_an_engine_against_torch(pins, errors):
    assert about_vllm(judge(pins).errors) == errors


@pytest.mark.parametrize(
    ("pins", "flags", "fault"),
    [
        ("vllm==0.8.5", {"gpu": "B200"}, "vllm-gpu-unsupported"),
        ("vllm==0.8.5", {"gpu": "P100"}, "vllm-gpu-unsupported"),  # though one file has PTX for sm_52
        ("vllm==0.36.0", {"gpu": "V100"}, "vllm-gpu-unsupported"),
        ("vllm==0.36.0", {"gpu": "H100", "driver": "550"}, "vllm-driver-too-old"),
        ("vllm==0.19.1", {"gpu": "H100", "glibc": "2.28"}, "vllm-glibc-too-old"),
    ],
)
def test_the_machine_is_a_warning_until_the_engine_is_known_to_be_used(pins, flags, fault):
    assert about_vllm(judge(pins, **flags).warnings) == [fault]
    assert about_vllm(judge(pins, features=["vllm"], **flags).errors) == [fault]


def test_an_engine_that_fits_has_no_finding():
    report = judge("torch==2.10.0 vllm==0.19.1", gpu="T4", driver="535", glibc="2.35", features=["vllm"])
    assert about_vllm(report.findings) == []


@pytest.mark.parametrize("version", ["0.2.0", "0.19.1+cu126", "99.0"])
def test_a_build_that_was_not_read_is_not_checked(version):
    report = judge(f"torch==2.10.0 vllm=={version}", gpu="P100")
    assert f"vllm {version}'s kernels" in [each.subject for each in report.not_checked]
    assert about_vllm(report.findings) == []
