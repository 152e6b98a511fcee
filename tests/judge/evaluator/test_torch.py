import pytest
from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.database.database import load_database
from ftenv.judge.evaluator.evaluate import evaluate
from support.judge import ids, judge, target


@pytest.mark.parametrize(
    ("torch", "gpu", "driver", "errors"),
    [
        ("2.9.1", "V100", "550", []),
        ("2.12.0", "V100", "580", ["torch-gpu-unsupported"]),
        ("2.12.0+cu126", "V100", "580", []),
        ("2.8.0", "P100", "570", ["torch-gpu-unsupported"]),
        ("2.3.1", "L4", "535", []),  # sm_86 code runs on 8.9
        ("2.13.0", "B300", "580", []),  # sm_100 code runs on 10.3
        ("2.6.0", "RTX 5080", "575", ["torch-gpu-unsupported"]),
        ("1.13.1", "H200", "550", ["torch-gpu-unsupported"]),
        ("2.16.0", "A30", "575.57.08", ["driver-too-old"]),
        ("2.16.0", "A30", "580", []),
        ("2.4.0", "A40", "525", []),  # a bare branch stands for its releases
        ("2.4.0", "A40", "525.53", ["driver-too-old"]),
        ("2.4.0+cu118", "A40", "470.82.01", []),
        ("2.4.0+cpu", "A40", "550", ["torch-without-cuda"]),
        ("2.4.0+rocm6.1", "A40", "550", ["torch-without-cuda"]),
        ("2.9.0", "GH200", "580", ["torch-without-cuda"]),
        ("2.11.0", "GH200", "580", []),
        ("2.0.1", "K80", "535", ["driver-dropped-gpu"]),
    ],
)
def test_hardware_verdicts(torch, gpu, driver, errors):
    report = judge(f"torch=={torch}", gpu=gpu, driver=driver)
    assert ids(report.errors) == errors
    for error in report.errors:
        assert error.category == "hardware"
        assert error.evidence
        assert error.fix


@pytest.mark.parametrize(("torch", "runs"), [("2.14.1", False), ("2.15.0", True)])
def test_jetson_runs_server_builds_from_cuda_13_2(torch, runs):
    assert (not judge(f"torch=={torch}", gpu="sm_87", arch="aarch64", driver="595").errors) == runs


def test_the_fix_names_the_nearest_releases_that_run():
    (error,) = judge("torch==2.5.1", gpu="RTX 5090", driver="570").errors
    assert "pip install torch==2.8.0" in error.fix
    assert "2.7.0+cu128" in error.fix


def test_a_newer_driver_is_offered_only_where_one_exists():
    assert "upgrade the driver" in judge("torch==2.16.0", gpu="T4", driver="535").errors[0].fix
    assert all("driver" not in error.fix for error in judge("torch==2.5.1", gpu="K80", driver="470").errors)


def test_every_card_of_a_mixed_machine_counts():
    report = judge("torch==2.16.0", gpu="H100,V100", driver="580")
    (error,) = report.errors
    assert "V100" in error.title
    assert ids(report.warnings) == ["gpus-mixed"]


def test_glibc_and_python():
    assert ids(judge("torch==2.7.1", glibc="2.17").errors) == ["torch-glibc-too-old"]
    assert ids(judge("torch==2.6.0", glibc="2.17").errors) == []
    assert ids(judge("torch==2.1.2", python_version="3.12").errors) == ["torch-python-unsupported"]


def test_cuda_compat_lifts_the_driver_floor():
    compat = replace(target(gpu="A100", driver="535.183.01"), driver_cuda=Version("13.2"))
    assert evaluate(Environment({"torch": Version("2.16.0")}), compat, load_database()).errors == ()


@pytest.mark.parametrize(
    ("pins", "flags", "subject"),
    [
        ("torch==9.9.0", {"gpu": "A100", "driver": "580"}, "torch 9.9.0"),
        ("torch==2.5.0a0+872d972e41.nv24.8", {"gpu": "A100", "driver": "580"}, "torch 2.5.0a0+872d972e41.nv24.8"),
        ("torch==2.16.0", {"gpu": "A100"}, "the driver"),
        ("torch==2.16.0", {}, "torch against the GPU"),
        ("peft==0.22.0", {"gpu": "A100"}, "torch against the GPU"),
    ],
)
def test_unknown_is_not_fine(pins, flags, subject):
    report = judge(pins, **flags)
    assert [each.subject for each in report.not_checked] == [subject]
    assert report.errors == ()


def test_an_unknown_release_is_still_judged_by_its_cuda_tag():
    assert ids(judge("torch==9.9.0+cu130", gpu="V100", driver="570").errors) == [
        "driver-too-old",
        "torch-gpu-unsupported",
    ]


def test_an_environment_without_torch():
    assert ids(judge("numpy==2.0", complete=True).errors) == ["torch-not-installed"]
