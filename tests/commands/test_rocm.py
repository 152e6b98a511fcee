"""An AMD card or a ROCm torch: versions are judged, and the hardware is not."""

import io
import re

import pytest
from packaging.version import Version

from ftenv.commands.doctor.examine import examine, examine_reports
from ftenv.commands.explain import ExplainRequest, explain
from ftenv.commands.lock.target import target_from
from ftenv.core.environment import Host
from ftenv.core.errors import InputError
from ftenv.core.machine import Machine
from ftenv.core.reporter import Reporter
from ftenv.core.target import Gpu, Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import load_database
from ftenv.judge.fixes.wording import with_checked_fixes
from ftenv.judge.target import resolve_target
from ftenv.readers.reports.read import read_report
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.machine import problems
from ftenv.system.machine.amd import amd_gpus

pytestmark = pytest.mark.lengthy

NVIDIA_ADVICE = re.compile(r"nvidia-|NVIDIA driver|nvcc|cu1\d\d|torch-backend|pip install[^;]*(?:torch|vllm)==")


def doctor(text, **flags):
    database = load_database()
    found = examine_reports({"report": text}, TargetFlags(**flags), frozenset({"bf16", "grad-accum"}), database)
    return with_checked_fixes(found.report, found.environment, found.target, database)


def first_cause(text, **flags):
    return explain(ExplainRequest(io.BytesIO(text.encode()), flags=TargetFlags(**flags)), Reporter()).causes[0]


@pytest.mark.parametrize(
    "name", ["MI300X", "mi250", "AMD Instinct MI355X", "Radeon RX 7900 XTX", "RX7900XTX", "gfx90a"]
)
def test_an_amd_card_is_a_target_that_cannot_be_locked_for(name):
    hardware = load_database().hardware
    assert resolve_target(TargetFlags(gpu=name), Target(), hardware).is_amd
    with pytest.raises(InputError, match="cannot choose builds for ROCm"):
        target_from(TargetFlags(gpu=name), Target(), hardware)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("GPU models and configuration: AMD Instinct MI210 (gfx90a:sramecc+:xnack-)", ["AMD Instinct MI210"]),
        (
            "| 0000:1b:00.0  AMD Instinct MI300X | 0 % |\n| 0000:3d:00.0  AMD Instinct MI300X | 0 % |",
            ["AMD Instinct MI300X"] * 2,
        ),
        ("GPU: 0\n  ASIC:\n    MARKET_NAME: AMD Radeon RX 7900 XTX", ["AMD Radeon RX 7900 XTX"]),
        ("GPU[0]\t\t: Card Series: \t\tAMD Instinct MI250X", ["AMD Instinct MI250X"]),
        ("Marketing Name: AMD Ryzen 7 with Radeon Graphics\n  Name:   gfx1103", ["AMD gfx1103"]),
        ("===== ROCm System Management Interface =====", ["AMD GPU"]),
        ("- GPU type: AMD Instinct MI300X VF", ["AMD Instinct MI300X VF"]),
        ("Model name: AMD EPYC 7542\nGPU 0: NVIDIA A10G", ["NVIDIA A10G"]),
    ],
)
def test_the_cards_of_a_report(text, names):
    assert [gpu.name for gpu in read_report(text, load_database()).target.gpus] == names


@pytest.mark.parametrize(
    ("line", "variants"),
    [
        ("HIP(ROCm) version: 6.2.41133", {"torch": "rocm"}),
        ("HIP(ROCm) version: Not available", {}),
        ("HIP runtime version: N/A", {}),
    ],
)
def test_only_a_version_of_hip_shows_a_rocm_torch(line, variants):
    assert read_report(f"PyTorch version: 2.7.1\n{line}", load_database()).variants == variants


@pytest.mark.parametrize(("torch", "flags"), [("2.5.0+rocm6.2", {}), ("2.5.0", {"gpu": "MI300X"})])
def test_versions_are_judged_and_the_hardware_is_not(torch, flags):
    report = doctor(f"torch=={torch}\ntransformers==4.48.0\nbitsandbytes==0.45.0\nvllm==0.8.5", **flags)
    assert "transformers-grad-accum-loss-unscaled" in [each.id for each in report.errors]
    assert [each.id for each in report.findings if each.category == "hardware" or "cudnn" in each.id] == []
    assert [each.fix for each in report.findings if NVIDIA_ADVICE.search(each.fix)] == []
    (about_hardware,) = [each for each in report.not_checked if "GPU" in each.reason or "driver" in each.subject]
    assert "AMD" in about_hardware.reason


def test_a_torch_for_the_other_vendor_is_told():
    assert "torch-without-rocm" in [each.id for each in doctor("torch==2.6.0+cu124", gpu="MI300X").warnings]
    assert "torch-without-cuda" in [each.id for each in doctor("torch==2.6.0+rocm6.2", gpu="A100").errors]


@pytest.mark.parametrize(
    ("error", "answer"),
    [
        ("torch.OutOfMemoryError: HIP out of memory. Tried to allocate 2.00 GiB.", "gpu-out-of-memory"),
        ("RuntimeError: No HIP GPUs are available", "gpu-none-visible"),
        ("RuntimeError: HIP error: no kernel image is available for execution on the device", "rocm-no-kernel-for-gpu"),
        ("RuntimeError: HIP error: invalid device ordinal", "gpu-index-beyond-count"),
        ("Memory access fault by GPU node-2 (Agent handle: 0x55) on address 0x7f.", "gpu-kernel-fault"),
        ("GPU: MI300X\nRuntimeError: Found no NVIDIA driver on your system.", "cuda-only-code-on-rocm"),
        ("triton.runtime.errors.OutOfResources: out of resource: threads,\nRequired: 2048", "triton-thread-limit"),
    ],
)
def test_its_errors_get_the_general_answers(error, answer):
    found = first_cause(error)
    assert found.id == answer
    assert not NVIDIA_ADVICE.search(found.fix)


def test_the_cards_of_a_live_machine(tmp_path):
    for node, version in enumerate([0, 90010, 90402]):
        folder = tmp_path / f"sys/class/kfd/kfd/topology/nodes/{node}"
        folder.mkdir(parents=True)
        (folder / "properties").write_text(f"gfx_target_version {version}\nvendor_id {4098 if version else 0}\n")
    assert amd_gpus({}, tmp_path) == ()
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/kfd").touch()
    assert amd_gpus({}, tmp_path) == (Gpu("AMD gfx90a"), Gpu("AMD gfx942"))
    assert amd_gpus({"HIP_VISIBLE_DEVICES": "1"}, tmp_path) == (Gpu("AMD gfx942"),)


@pytest.mark.parametrize(
    ("variant", "cards", "noticed"),
    [("rocm", 1, []), ("rocm", 0, ["rocm-no-devices"]), ("cu124", 1, ["torch-without-rocm"])],
)
def test_a_live_environment_is_not_told_to_install_nvidias_driver(monkeypatch, tmp_path, variant, cards, noticed):
    machine = Machine(Target(gpus=()), Host(), (problems.no_devices(),), (Gpu("AMD gfx942"),) * cards)
    monkeypatch.setattr("ftenv.commands.doctor.examine.detect_machine", lambda _hardware: machine)
    interpreter = Interpreter(tmp_path, "3.11.7", {"torch": Version("2.6.0")}, {"torch": variant})
    found = examine(interpreter, TargetFlags(), frozenset(), load_database())
    assert [each.id for each in found.report.findings if each.category == "hardware"] == noticed
