import pytest

from ftenv.database.database import load_database
from ftenv.readers.reports.read import read_report

HEADER = "| NVIDIA-SMI 535.54.03     Driver Version: 535.54.03    CUDA Version: 12.2 |\n"


def read(text):
    return read_report(text, load_database())


def text_of(version):
    return str(version) if version else None


def cards(text):
    return [(gpu.name, text_of(gpu.capability), gpu.memory_mb) for gpu in read(text).target.gpus]


def table(*names, mig="N/A"):
    rows = (
        f"|   {index}  {name}    Off  | 00000000:0{index}:00.0 Off |     0 |\n"
        f"| N/A   30C    P8     9W /  70W |      0MiB / 15360MiB |      0%      Default |\n"
        f"|                               |                      |              {mig} |\n+---+---+---+\n"
        for index, name in enumerate(names)
    )
    return HEADER + "".join(rows) + "|    0   N/A  N/A      4242      C   python       794MiB |\n"


@pytest.mark.parametrize(
    ("text", "driver", "cuda"),
    [
        ("| NVIDIA-SMI 384.81     Driver Version: 384.81   |", "384.81", None),
        ("| NVIDIA-SMI 550.40.06   Driver Version: 551.23   CUDA Version: 12.4 |", "551.23", "12.4"),
        ("| NVIDIA-SMI 610.43.03   KMD Version: 610.43.03   CUDA UMD Version: 13.3 |", "610.43.03", "13.3"),
        ("| NVIDIA-SMI 470.57.02   Driver Version: 470.57.02   CUDA Version: N/A |", "470.57.02", None),
        ("NVIDIA-SMI version  : 560.28.03\nDRIVER version  : 560.70\nCUDA Version   : 12.6", "560.70", "12.6"),
        ("$ nvidia-smi --query-gpu=driver_version --format=csv,noheader\n570.26", "570.26", None),
        ("NVRM version: NVIDIA UNIX x86_64 Kernel Module  525.85.12  Sat Jan 28", "525.85.12", None),
        (f"driver: 535.54\n{HEADER}", "535.54.03", "12.2"),
        (HEADER + HEADER.replace("535", "550"), None, None),
    ],
)
def test_the_driver(text, driver, cuda):
    target = read(text).target
    assert target.driver == driver
    assert text_of(target.driver_cuda) == cuda
    assert target.gpus is None


@pytest.mark.parametrize(
    ("text", "memory"),
    [
        (table("Tesla T4", "Tesla T4"), 15360),
        (table("Tesla T4", "Tesla T4") * 3, 15360),
        (table("Tesla T4", "Tesla T4").replace("Off  |", "WDDM |"), 15360),
        ("GPU 0: Tesla T4 (UUID: GPU-aa)\nGPU 1: Tesla T4 (UUID: GPU-bb)", None),
        ("name, memory.used [MiB], memory.total [MiB]\n" + "Tesla T4, 3 MiB, 15360 MiB\n" * 2, 15360),
        ("nvidia-smi --query-gpu=index,gpu_name --format=csv,noheader -l 1\n" + "0, Tesla T4\n1, Tesla T4\n" * 2, None),
        ("Tesla T4, 535.54.03, 15360 MiB\n" * 2, None),
        ("=====NVSMI LOG=====\n" + "GPU 0:00:04.0\n    Product Name     : Tesla T4\n" * 2, None),
        ("GPUs: 2x T4\n- GPU type: Tesla T4", None),
    ],
)
def test_forms_of_the_same_gpus(text, memory):
    assert cards(text) == [("Tesla T4", "7.5", memory)] * 2
    assert read(text).counted is True


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        ("Tesla V100-SXM2...", "7.0"),
        ("GeForce GTX 108...", "6.1"),
        ("NVIDIA A100 80G...", "8.0"),
        ("NVIDIA A10...", None),
        ("NVIDIA RTX 6000...", None),
        ("NVIDIA GeForce ...", None),
        ("NVIDIA Z9000", None),
    ],
)
def test_a_cut_name_has_a_capability_only_if_it_can_have_no_other(name, capability):
    assert cards(table(name)) == [(name, capability, 15360)]


@pytest.mark.parametrize("other", ["GPU 0: NVIDIA GeForce RTX 3090", "- GPU type: NVIDIA GeForce RTX 3090"])
def test_another_report_completes_a_cut_name(other):
    assert cards(table("NVIDIA GeForce ...") + other) == [("NVIDIA GeForce RTX 3090", "8.6", 15360)]


def test_a_stated_capability_needs_no_table():
    assert cards("name, compute_cap\nNVIDIA Z9000, 13.0") == [("NVIDIA Z9000", "13.0", None)]


def test_mig_counts_as_one_slice_of_each_gpu():
    slices = "|  0    3   0   0  |   12MiB /  9856MiB  | 14  0 |\n|  0    4   0   1  |   12MiB / 4864MiB  | 14  0 |"
    (in_table,) = read(table("NVIDIA A30", mig="Enabled") + slices).target.gpus
    listed = read(
        "GPU 0: NVIDIA A30 (UUID: GPU-a)\n  MIG 1g.6gb  Device  0: (UUID: MIG-b)\nGPU 1: NVIDIA A30 (UUID: c)"
    )
    assert in_table.mig is True
    assert in_table.memory_mb == 9856
    assert [gpu.mig for gpu in listed.target.gpus] == [True, False]


def test_what_a_process_sees_comes_before_what_the_machine_has():
    assert len(cards(table(*["Tesla T4"] * 4) + "- accelerator(s): Tesla T4, Tesla T4")) == 2


def test_two_machines_are_not_one():
    pasted = read(table("Tesla T4") + table("NVIDIA L4"))
    assert pasted.target.gpus is None
    assert pasted.doubts[0].reason == "lines 2 and 8 name different ones"
