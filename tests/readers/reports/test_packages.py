import contextlib
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftenv.core.errors import InputError
from ftenv.database.database import load_database
from ftenv.database.folders import Folders
from ftenv.readers.reports.pasted import Pasted
from ftenv.readers.reports.read import read_report, read_required_report

BOTH = {"peft": "0.13.2", "torch": "2.4.1+cu121"}


def read(text):
    return read_report(text, load_database())


def versions(text, reader=read):
    return {name: str(version) if version else None for name, version in reader(text).packages.items()}


def required(text):
    return read_required_report(text, "report", load_database())


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("pip freeze", "peft==0.13.2\ntorch @ file:///w/torch-2.4.1%2Bcu121-cp311-cp311-linux_x86_64.whl#sha256=00"),
        ("pip freeze", "# Editable install with no version control (peft==0.13.2)\n-e /src/peft\ntorch==2.4.1+cu121"),
        (
            "pip list",
            "Package Version Editable project location\n--- --- ---\npeft 0.13.2 /src/peft\ntorch 2.4.1+cu121",
        ),
        ("pip list", "$ pip list | grep -E 'peft|torch'\npeft     0.13.2\ntorch    2.4.1+cu121"),
        ("pip list", "| Package | Version |\n|:--|--|\n| peft | 0.13.2 |\n| torch | 2.4.1+cu121 |"),
        ("pip show", "Name: peft\nVersion: 0.13.2\nRequires: numpy, torch\n---\nName: torch\nVersion: 2.4.1+cu121"),
        ("pip install", "#9 41.2 Successfully installed peft-0.13.2 torch-2.4.1+cu121"),
        ("pip install", "Successfully installed peft-0.9.0 torch-2.4.1+cu121\nSuccessfully installed peft-0.13.2"),
        ("pip install", "peft 0.13.2 requires torch>=9, but you have torch 2.4.1+cu121 which is incompatible."),
        ("uv pip install", "Installed 2 packages in 9ms\n - peft==0.9.0\n + peft==0.13.2\n + torch==2.4.1+cu121"),
        ("collect_env", "[pip3] peft==0.13.2\n[pip3] torch==2.4.1+cu121\n[conda] Could not collect"),
        ("conda export", "dependencies:\n  - peft=0.13.2=pyhd8ed1ab_0\n  - pip:\n    - torch==2.4.1+cu121"),
        ("pip list --format json", json.dumps([{"name": n, "version": v} for n, v in BOTH.items()], indent=1)),
        ("typed versions", "Environment: PEFT 0.13.2, pytorch 2.4.1+cu121"),
        ("typed versions", "Hello. I\u2019m using peft 0.13.2 and torch==2.4.1+cu121 on a cluster."),
        ("typed versions", "!pip install -q peft==0.13.2 torch==2.4.1+cu121 'trl>=0.9.6'"),
    ],
)
def test_forms_of_the_same_packages(form, text):
    assert versions(text) == BOTH
    assert read(text).formats[0] == form
    assert versions(text, required).items() >= BOTH.items()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Epoch 1.0 took 3.5 s\nloss 0.25\nlr=0.001\nassert x == 1.0\nx == 1.0",
        "ImportError: this needs accelerate>=0.26.0; run `pip install accelerate==0.26.0`",
        "It worked when I was using transformers 4.44.2. Should I downgrade to torch 2.1.2?",
        '{\n  "model_type": "llama",\n  "transformers_version": "4.31.0"\n}\ntransformers_version: 4.31.0',
        "- Safetensors version: not installed\n- PyTorch version (GPU?): not installed (NA)",
        "Collecting torch==2.4.1\n  Downloading torch-2.4.1-cp311-cp311-manylinux1_x86_64.whl (797 MB)",
        "GPU 0 has a total capacity of 79.1 GiB\nCUDA Version: 12.2\nGPU: A100 or V100",
    ],
)
def test_what_only_looks_like_a_report_says_nothing(text):
    assert read(text) == Pasted()


def test_conda_names_python_and_the_builds():
    pasted = read(
        "# Name  Version  Build  Channel\n_openmp_mutex 5.1 1_gnu\nblas 1.0 mkl\nopenssl 1.1.1w h7f8727e_0\n"
        "python 3.9.18 h955ad1f_0\npytorch 2.2.2 py3.9_cuda11.8_cudnn8.7.0_0 pytorch\n"
        "torchvision 0.17.2 cpu_py39h11dbf39_0 conda-forge\n"
    )
    assert list(pasted.packages) == ["blas", "torch", "torchvision"]
    assert pasted.target.python == "3.9.18"
    assert pasted.variants == {"torch": "cu118", "torchvision": "cpu"}


def test_pips_torch_over_condas_has_not_its_build():
    pasted = required("pytorch 2.2.2 py3.9_cpu_0 pytorch\ntorch 2.4.1 pypi_0 pypi")
    assert str(pasted.packages["torch"]) == "2.4.1"
    assert pasted.environment.variants is None
    assert [doubt.subject for doubt in pasted.doubts] == ["torch 2.2.2, on line 1"]


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("torch==2.4.1\nPyTorch version: 2.4.1+cu118", "2.4.1+cu118"),
        ("torch==2.4.1+cu118\nPyTorch version: 2.4.1", "2.4.1+cu118"),
        ("torch==2.3.1+cu118\nPyTorch version: 2.4.1", "2.4.1"),
        ("torch @ file:///opt/pytorch\nPyTorch version: 2.5.0a0+e000cf0ad9.nv24.10", "2.5.0a0+e000cf0ad9.nv24.10"),
        ("[pip3] torch==2.3.0a0+40ec.nv24.3\nPyTorch version: 2.3.0a0+40ec.nv24.03", "2.3.0a0+40ec.nv24.3"),
        ("torch @ git+https://host/pytorch@main", None),
        ("torch==2.3.1\ntorch==2.4.1", None),
        ("torch==2.4.1+cu118\ntorch==2.4.1+cu121", None),
        ("torch: 2.4", None),
        ("torch: 2.6", "2.6"),
    ],
)
def test_the_more_exact_source_wins_and_equals_cancel(text, version):
    assert versions(text) == {"torch": version}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(f"torch==2.{n}.0\n" for n in range(9)), "lists torch at more than the limit of 8"),
        ("PyTorch version: 2.4.0\nPyTorch version: 2.5.1", "lines 1 and 2: torch is both"),
        ("GPU 0: Tesla T4\ntorch==two", "line 2: 'two' is not a version of torch"),
        ("hello there", "no pinned versions"),
        ('{"environment": {"packages": {"torch": ', "cannot use the JSON at line 1"),
        ('{"environment": {"gpus": 3}}', "cannot use the JSON at line 1: Expected `array`"),
    ],
)
def test_a_required_report_describes_one_environment(text, message):
    with pytest.raises(InputError, match=message):
        required(text)


def test_other_names_for_packages_come_from_the_database():
    text = "- HF Hub version: 0.26.2\n- Jax version: 0.4.30\n- Other version: 1.2.3\nflash-attention 2.6.3"
    assert versions(text) == {"flash-attn": "2.6.3", "huggingface-hub": "0.26.2", "jax": "0.4.30"}


def test_a_users_database_may_have_its_own_names_or_none(tmp_path):
    database = replace(load_database(), folders=Folders((tmp_path,)))
    text = "- HF Hub version: 0.26.2\n- Adapters version: 0.13.2"
    assert list(read_report(text, database).packages) == ["huggingface-hub"]
    (tmp_path / "reports.toml").write_text('also_reported = []\naliases = { adapters = "peft" }')
    assert list(read_report(text, database).packages) == ["peft"]


def test_a_plain_list_is_taken_at_its_word():
    assert versions("torch 2.4\npeft\nleft=1", required) == {"left": "1", "peft": None, "torch": "2.4"}


FRAGMENTS = (
    "torch|==|2.4.1|+cu121|\n|\n| |: |, |GPU 0|Tesla T4|...|535.54|NVIDIA-SMI |Driver Version|PyTorch version|"
    'Target|0 x |Accelerate config:\n|distributed_type: DEEPSPEED|deepspeed_config: |{|}|"environment"|name, index'
)


@settings(max_examples=60)
@given(st.lists(st.sampled_from(FRAGMENTS.split("|")), max_size=25).map("".join))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert versions(f"peft==0.5.0\n{text}", required)["peft"] == "0.5.0"
