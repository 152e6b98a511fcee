"""Contributed files: what they add to the stacks, and what `matrix check` says of them."""

from pathlib import Path

import pytest
from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.machine import NvmlCall
from ftenv.core.target import Gpu, Target
from ftenv.database.database import load_database
from ftenv.database.evidence import NotedFinding
from ftenv.database.evidence_lint import lint_evidence
from ftenv.database.stacks import GpuProof
from support.evidence import contribute, made_up, versions_of

pytestmark = pytest.mark.lengthy

NEWEST = "torch-2.16-transformers-5.27"


def on(*capabilities, arch="x86_64"):
    return Target(gpus=tuple(Gpu("card", Version(each)) for each in capabilities), arch=arch)


def stacks_with(*files):
    return {stack.id: stack for stack in load_database(contribute(*files)).stacks}


def test_a_pass_proves_the_stack_of_those_versions():
    file = made_up(versions_of(NEWEST, torch="2.16.0+cu132", sympy="1.0"))
    stacks = stacks_with(file, file)
    stack = stacks[NEWEST]
    assert len(stacks) == len(load_database().stacks)
    assert [run.place for run in stack.gpu_proofs] == ["nccl x2 on NVIDIA H100, driver 580.65.06"]
    assert stack.proof_for(on("9.0")) == GpuProof.SAME_ARCHITECTURE
    assert stack.proof_for(on("9.0", arch="aarch64")) == GpuProof.OTHER_GPU
    assert stack.proof_for(on("9.0", "8.0")) == GpuProof.OTHER_GPU
    assert stack.proof_for(Target()) == GpuProof.OTHER_GPU
    assert stack.proof_for(on()) == GpuProof.NONE


@pytest.mark.parametrize(
    "changes", [{"without": ["deepspeed"]}, {"torch": "2.16.0a0+nv26.12"}, {"transformers": "5.27.1+local"}]
)
def test_a_pass_of_other_versions_is_a_stack_of_its_own(changes):
    stacks = stacks_with(made_up(versions_of(NEWEST, **changes)))
    (proven,) = [stack for stack in stacks.values() if stack.gpu_proofs]
    assert proven.id.startswith(f"{NEWEST}-")
    assert proven.packages.keys() <= load_database().covered


@pytest.mark.parametrize(
    "how",
    [
        {"where": "cpu-gloo x2"},
        {"where": "simulated x2"},
        {"where": "nccl x8"},
        {"where": None},
        {"failed": ["ddp"]},
        {"passed": ["devices", "imports"]},
    ],
    ids=str,
)
def test_what_is_no_proof_on_a_gpu(how):
    file = made_up(versions_of(NEWEST), **how)
    assert not file.is_gpu_proof
    assert [stack.id for stack in stacks_with(file).values() if stack.gpu_proofs] == []


def test_a_failure_makes_no_stack_and_is_held_against_those_with_its_versions():
    stacks = stacks_with(
        made_up(versions_of(NEWEST)),
        made_up(versions_of(NEWEST, without=["deepspeed"]), "NVIDIA L4", failed=["sft"]),
    )
    assert len(stacks) == len(load_database().stacks)
    assert stacks[NEWEST].is_flawed
    assert stacks[NEWEST].proof_for(on("9.0")) == GpuProof.NONE
    assert not stacks["torch-2.15-transformers-5.27"].is_flawed


def test_a_machine_on_which_nothing_trains_is_not_held_against_the_stack():
    assert not stacks_with(made_up(versions_of(NEWEST), passed=[], failed=["devices"]))[NEWEST].is_flawed


def test_the_lint_finds_false_claims_and_private_text():
    sound = made_up(versions_of(NEWEST))
    folder = contribute(
        sound,
        replace(sound, nvml=()),
        made_up(sound.packages, where="nccl x8", passed=["sinlge"]),
        replace(sound, findings=(NotedFinding("x", "info", "t", "see /home/jdoe/x"),)),
        replace(sound, nvml=(*sound.nvml, NvmlCall("nvmlDeviceGetUUID", 0, answer="GPU-8932f937"))),
    )
    assert list(lint_evidence(load_database(folder))) == [
        "1.toml: it ran on nccl x2, and NVML told of no GPU",
        "1.toml: its driver is 580.65.06, and NVML did not say so",
        "2.toml: it ran on nccl x8, and has 2 GPU(s)",
        "2.toml: there is no scenario 'sinlge'",
        "3.toml: the finding x seems to hold a path, an address, an id or a secret",
        "4.toml: the UUID of GPU 0 seems to hold a path, an address, an id or a secret",
    ]


def test_matrix_check_names_a_file_that_is_no_evidence(ftenv):
    Path("ours").mkdir()
    Path("ours/ftenv-evidence-x.toml").write_text("format = 1")
    ran = ftenv("matrix", "check", "ours", "--json")
    assert ran.status == 1
    assert "ftenv-evidence-x.toml: Object missing" in ran.json["problems"][0]
