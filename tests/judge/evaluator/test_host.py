import pytest
from packaging.version import Version

from ftenv.core.environment import Environment, Host
from ftenv.core.installation import Installation
from ftenv.database.database import load_database
from ftenv.judge.evaluator.evaluate import evaluate
from support.judge import judge, target

A100 = {"gpu": "A100", "driver": "580"}


def about_the_host(report):
    return [(each.id, each.severity) for each in report.findings if each.category == "container"]


@pytest.mark.parametrize(
    ("torch", "mb", "gpus", "found"),
    [
        ("2.5.1", 64, 2, [("shm-too-small", "warning")]),
        ("2.5.1", 64, 1, []),
        ("2.5.1", 1024, 8, []),
        ("2.1.2", 64, 2, [("torch-nccl-small-shm-sigbus", "error")]),
    ],
)
def test_shared_memory(torch, mb, gpus, found):
    report = judge(f"torch=={torch}", host=Host(shm_mb=mb), gpus=gpus, **A100)
    assert [(each.id, each.severity) for each in report.errors + report.warnings] == found


@pytest.mark.parametrize(
    ("kb", "rdma", "found"),
    [(64, True, [("memlock-too-low", "warning")]), (64, False, []), (None, True, [])],
)
def test_memlock_matters_only_with_rdma(kb, rdma, found):
    report = judge("torch==2.5.1", host=Host(memlock_kb=kb, rdma=rdma), **A100)
    assert about_the_host(report) == found


@pytest.mark.parametrize(
    ("torch", "deepspeed", "nvcc", "found"),
    [
        ("2.5.1", None, None, []),
        ("2.5.1", None, "12.1", []),
        ("2.5.1", None, "11.8", [("nvcc-torch-mismatch", "info")]),
        ("2.5.1", "0.16.4", None, [("deepspeed-needs-nvcc", "error")]),
        ("2.5.1", "0.19.5", None, [("deepspeed-needs-nvcc", "warning")]),
        ("2.5.1", "0.16.4", "11.8", [("deepspeed-needs-nvcc", "warning")]),
        ("2.5.1", "0.16.4", "12.1", []),
        ("2.16.0", "0.19.9", "13.0", [("deepspeed-needs-nvcc", "warning")]),
        ("2.16.0", "0.20.3", "13.0", []),
    ],
)
def test_nvcc_against_torch(torch, deepspeed, nvcc, found):
    packages = {"torch": Version(torch)}
    if deepspeed:
        packages["deepspeed"] = Version(deepspeed)
    host = Host(nvcc=Version(nvcc) if nvcc else None)
    live = Environment(packages, features=frozenset({"deepspeed"}), host=host, installation=Installation())
    assert about_the_host(evaluate(live, target(**A100), load_database())) == found


def test_pasted_text_that_names_no_nvcc_is_not_blamed():
    assert about_the_host(judge("torch==2.5.1 deepspeed==0.16.4", host=Host(), **A100)) == []
