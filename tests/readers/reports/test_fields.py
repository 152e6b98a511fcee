import json

import pytest

from ftenv.core.environment import Host
from ftenv.core.record import to_data
from ftenv.database.database import load_database
from ftenv.readers.reports.read import read_report

POST = """My run hangs, as torch 1.13.1 never did. Here is `transformers env`:

- `transformers` version: 4.47.0.dev0
- Platform: Linux-6.5.0-aws-aarch64-with-glibc2.35
- Python version: 3.10.12
- Huggingface_hub version: 0.26.2
- Accelerate version: 0.20.3 (not in expected version range)
- Accelerate config: \t- compute_environment: LOCAL_MACHINE
\t- distributed_type: DEEPSPEED
\t- mixed_precision: bf16
\t- deepspeed_config: {'gradient_accumulation_steps': 4, 'offload_param_device': 'none', 'zero_stage': 3}
- PyTorch version (GPU?): 2.5.1 (True)
- GPU type: NVIDIA GH200 480GB

and ds_report:

torch install path ............... ['/v/lib/python3.10/site-packages/torch']
deepspeed info ................... 0.15.4+a1b2c3d, a1b2c3d, master
torch cuda version ............... 12.4
nvcc version ..................... 12.6
deepspeed wheel compiled w. ...... torch 2.1, cuda 12.1
shared memory (/dev/shm) size .... 64.00 MB
"""


def read(text):
    return read_report(text, load_database())


def test_reports_in_a_post():
    pasted = read(POST)
    assert to_data(pasted.packages) == {
        "accelerate": "0.20.3",
        "deepspeed": "0.15.4+a1b2c3d",
        "huggingface-hub": "0.26.2",
        "torch": "2.5.1",
        "transformers": "4.47.0.dev0",
    }
    assert pasted.target.describe() == "1 x NVIDIA GH200 480GB, driver unknown, aarch64, glibc 2.35, Python 3.10.12"
    assert pasted.variants == {"torch": "cu124"}
    assert to_data(pasted.host) == {"shm_mb": 64, "nvcc": "12.6"}
    assert pasted.features == {"deepspeed", "zero3", "bf16", "grad-accum"}
    assert pasted.formats == ("transformers env", "ds_report")
    assert pasted.counted is False
    assert pasted.doubts == ()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", "\n> "),
        lambda text: text.replace("\n", "\n[rank0]: "),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
        lambda text: text.replace("\n- ", "\n").replace("`", ""),
        lambda text: text.replace("_", "\\_"),
        lambda text: text.replace("'", "\N{RIGHT SINGLE QUOTATION MARK}"),
        lambda text: text.replace("...... ", "...... \x1b[92m"),
    ],
)
def test_pasting_changes_nothing(change):
    pasted = read(change(POST))
    clean = read(POST)
    assert pasted.environment == clean.environment
    assert pasted.target == clean.target


def test_an_invalid_escape_in_the_config_gives_no_warning(recwarn):
    pasted = read(POST.replace("'none'", r"'none', 'path': 'D:\data'"))
    assert "zero3" in pasted.features
    assert list(recwarn) == []


def test_collect_env_with_aligned_labels():
    pasted = read(
        "OS                           : Ubuntu 22.04.5 LTS (x86_64)\nLibc version                 : glibc-2.35\n"
        "PyTorch version              : 2.6.0a0+df5bbc09d1.nv24.12\nCUDA used to build PyTorch   : 12.6\n"
        "Python version               : 3.12.3 (main) [GCC 13.2.0] (64-bit runtime)\n"
        "CUDA runtime version         : 12.6.85\nGPU models and configuration : GPU 0: NVIDIA L4\n"
        "Nvidia driver version        : 550.90.07\n[conda] numpy 2.1.0 pypi_0 pypi\n[pip3] numpy==1.26.4"
    )
    assert pasted.target.describe() == "1 x NVIDIA L4, driver 550.90.07, x86_64, glibc 2.35, Python 3.12.3"
    assert to_data(pasted.packages) == {"numpy": "1.26.4", "torch": "2.6.0a0+df5bbc09d1.nv24.12"}
    assert pasted.variants == {"torch": "cu126"}
    assert pasted.formats == ("collect_env",)
    assert pasted.target.driver_cuda is None


def test_an_old_pythons_platform_does_not_tell_glibc():
    assert read("- Platform: Linux-5.4.0-x86_64-with-glibc2.10\n- Python version: 3.8.5").target.glibc is None


def test_another_system_is_pointed_out():
    assert "Windows" in read("- Platform: Windows-10-10.0.22631-SP0").doubts[0].subject


@pytest.mark.parametrize(("answer", "features"), [("Yes, FSDP", {"fsdp"}), ("no fsdp", set()), ("<fill in>", set())])
def test_the_answer_about_parallelism(answer, features):
    assert read(f"- Using distributed or parallel set-up in script?: {answer}").features == features


def test_banners_in_a_log():
    pasted = read(
        "==((====))==  Unsloth 2025.3.19: Fast Llama patching. Transformers: 4.50.3.\n"
        "   \\\\   /|    Tesla T4. Num GPUs = 2. Max memory: 14.7 GB. Platform: Linux.\n"
        "O^O/ \\_/ \\    Torch: 2.6.0. CUDA: 7.5. CUDA Toolkit: 11.8. Triton: 3.2.0\n"
        "[INFO] [logging.py:96:log_dist] [Rank 0] DeepSpeed info: version=0.16.4, git-hash=unknown\n"
        '  File "/v/lib/python3.11/site-packages/torch/optim/adam.py", line 9, in step'
    )
    assert list(pasted.packages) == ["deepspeed", "torch", "transformers", "triton", "unsloth"]
    assert pasted.variants == {"torch": "cu118"}
    assert pasted.target.describe() == "2 x Tesla T4, driver unknown, Python 3.11"


@pytest.mark.parametrize("form", ["json", "markdown", "text"])
def test_doctor_reads_its_own_output(ftenv, form):
    flags = ("--gpu", "A100", "--gpus", "2", "--driver", "550.54.14", "--python-version", "3.11")
    first = ftenv("doctor", "--report", "-", *flags, "--format", form, stdin=b"torch==2.5.1+cu121\npeft==0.13.2")
    pasted = read(f"It says:\n```\n{first.out}```")
    assert to_data(pasted.packages) == {"peft": "0.13.2", "torch": "2.5.1+cu121"}
    assert pasted.target.describe() == "2 x A100, driver 550.54.14, x86_64, Python 3.11"
    assert pasted.doubts == ()


def test_json_from_a_later_ftenv_that_is_cut_off():
    environment = {"gpus": [], "new": 1, "features": ["zero3", "new"], "host": {"shm_mb": 64, "new": 1}}
    pasted = read(json.dumps({"environment": environment, "findings": []})[:-5])
    assert pasted.target.gpus == ()
    assert pasted.host == Host(shm_mb=64)
    assert pasted.features == {"zero3", "deepspeed"}
