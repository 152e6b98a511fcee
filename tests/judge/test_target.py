import pytest
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.target import Gpu, Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import load_database
from ftenv.judge.target import resolve_target
from support.judge import target

HERE = Target((Gpu("NVIDIA A10G", Version("8.6")),) * 4, "535.183.01", arch="aarch64", glibc=Version("2.35"))


def over_here(**flags):
    return resolve_target(TargetFlags(**flags), HERE, load_database().hardware)


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        ("a100", "8.0"),
        ("NVIDIA A100-SXM4-40GB", "8.0"),
        ("A10", "8.6"),
        ("Tesla K80", "3.7"),
        ("Tesla V100S-PCIE-32GB", "7.0"),
        ("rtx5090", "12.0"),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "8.9"),
        ("Quadro RTX 6000", "7.5"),
        ("NVIDIA RTX 6000 Ada Generation", "8.9"),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "12.0"),
        ("B300", "10.3"),
        ("sm_90a", "9.0"),
        ("sm120", "12.0"),
        ("8.6", "8.6"),
    ],
)
def test_gpu_names(name, capability):
    assert target(gpu=name).gpus[0].capability == Version(capability)


@pytest.mark.parametrize(
    ("instance", "name", "count", "arch"),
    [
        ("g5.24xlarge", "A10G", 4, "x86_64"),
        ("ml.p4d.24xlarge", "A100", 8, "x86_64"),
        ("g5g.xlarge", "T4G", 1, "aarch64"),
        ("a3-highgpu-8g", "H100", 8, "x86_64"),
        ("Standard_ND96asr_v4", "A100", 8, "x86_64"),
        ("nd96asr_v4", "A100", 8, "x86_64"),
    ],
)
def test_instances(instance, name, count, arch):
    found = target(instance=instance)
    assert [gpu.name for gpu in found.gpus] == [name] * count
    assert found.arch == arch


def test_another_gpu_is_another_machine():
    assert over_here(gpu="H100") == Target((Gpu("H100", Version("9.0")),), arch="x86_64")
    assert over_here(gpu="GH200").arch == "aarch64"


def test_this_machines_own_gpu_keeps_what_was_detected():
    assert over_here(gpu="a10g") == HERE
    assert over_here(gpu="auto") == HERE
    changed = over_here(driver="R580", gpus=2)
    assert changed.driver == "580"
    assert changed.gpus == HERE.gpus[:2]
    assert changed.glibc == HERE.glibc


def test_mixed_cards():
    assert list(target(gpu="V100, H100").models.values()) == ["H100", "V100"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"gpu": "A1OO"}, "unknown GPU 'A1OO'"),
        ({"gpu": "H1000"}, "Did you mean H100"),
        ({"gpu": "RTX 6000"}, "RTX 6000 Ada"),
        ({"gpu": "sm_999"}, "unknown GPU"),
        ({"gpu": ""}, "unknown GPU"),
        ({"instance": "g5.24xlarg"}, "Did you mean g5.24xlarge"),
        ({"gpu": "A100", "instance": "g5.xlarge"}, "give one"),
        ({"driver": "12.4"}, "such as 550.54.14"),
        ({"gpu": "A100", "gpus": 0}, "--gpu cpu"),
        ({"gpus": 2}, "name one with --gpu"),
        ({"arch": "ppc64le"}, "x86_64 or aarch64"),
        ({"python_version": "311"}, "such as 3.11"),
    ],
)
def test_bad_flags(flags, message):
    with pytest.raises(InputError, match=message):
        target(**flags)
