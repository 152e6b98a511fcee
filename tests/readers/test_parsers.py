"""Each parser reads a damaged file or refuses it with a message, and reads a sound one however it is saved."""

import contextlib
import io
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ftenv.core.errors import InputError
from ftenv.core.files import read_text
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import load_database
from ftenv.judge.target import resolve_target
from ftenv.readers.code.files import read_source
from ftenv.readers.config import read_config
from ftenv.readers.lockfile import read_lock
from ftenv.readers.logs.log import parse_log
from ftenv.readers.logs.stream import condense
from ftenv.readers.reports.read import read_required_report
from ftenv.readers.requirements.formats import read_file
from ftenv.readers.requirements.python import read_python_version
from ftenv.system.smoke.nodes import nodes_from
from support.paths import FORMAT1
from support.runs import plan_of


def plan(configs, script):
    source = read_source(script, script.name) if script else None
    return sorted(plan_of(configs, source, None).features)


def flags(path):
    words = dict(zip(("gpu", "driver", "glibc"), read_text(path).split(), strict=False))
    return resolve_target(TargetFlags(**words), Target(), load_database().hardware)


SAMPLES = {
    "requirements.txt": (
        "--pre\ntorch==2.5.1+cu121 \\\n  --hash=sha256:ab\npeft[x]>=0.1; python_version<'3.12'  # why\n"
        "-e git+https://example.test/a.git#egg=a\n-f ./wheels\n",
        read_file,
    ),
    "environment.yml": (
        "dependencies:\n- python=3.10\n- c::pytorch=2.5.1=b\n- mkl\n- pip:\n  - peft>=0.1\n",
        read_file,
    ),
    "pyproject.toml": (
        '[project]\nname = "a"\ndependencies = ["torch"]\noptional-dependencies.x = ["a[x]; os_name==\'nt\'", "b"]\n'
        '[dependency-groups]\ng = ["c", {include-group = "h"}]\nh = []\n',
        lambda path: read_file(path, ["x"], ["g"]),
    ),
    "poetry.toml": (
        '[tool.poetry.dependencies]\npython = "^3.10"\ntorch = { version = "~2.5", python = "<3.13", source = "a" }\n'
        'b = [{ git = "git@h:b.git", tag = "v1", optional = true }]\n[tool.poetry.extras]\nx = ["b"]\n'
        '[[tool.poetry.source]]\nname = "a"\nurl = "https://a.test"\n',
        lambda path: read_file(path, ["x"]),
    ),
    ".python-version": ("# pyenv\n3.10.13\n", read_python_version),
    "ftenv.toml": ((FORMAT1 / "ftenv.toml.txt").read_text(), read_config),
    "ftenv.lock": ((FORMAT1 / "ftenv.lock").read_text(), read_lock),
    "accelerate.yaml": (
        "distributed_type: FSDP\nnum_processes: 8\nmixed_precision: bf16\nfsdp_config:\n  fsdp_version: 2\n",
        lambda path: plan([path], None),
    ),
    "deepspeed.json": (
        '{\n"zero_optimization": {"stage": 3},\n"train_batch_size": 8,\n"bf16": {"enabled": true}\n}',
        lambda path: plan([path], None),
    ),
    "train.py": (
        "from transformers import *\nn = 2 * 4\n"
        "if n:\n  TrainingArguments('o', bf16=True, gradient_accumulation_steps=n)\n",
        lambda path: plan([], path),
    ),
    "report.txt": (
        "| NVIDIA-SMI 550.54.14  Driver Version: 550.54.14  CUDA Version: 12.4 |\nGPU 0: NVIDIA A100\ntorch==2.5.1\n",
        lambda path: read_required_report(read_text(path), "r", load_database()),
    ),
    "run.log": (
        'Traceback (most recent call last):\n  File "/site-packages/peft/a.py", line 1, in f\n    g()\nOSError: no\n',
        lambda path: parse_log(condense(io.BytesIO(path.read_bytes()), "log", lambda _: None)).error,
    ),
    "flags": ("sm_90,A100 550.54 2.31", flags),
    "nodes": ("gpu03:80", lambda path: nodes_from(2, 0, read_text(path), {})),
}
PIECES = [
    *"\n\t\0 \"'[]{}=<>;:,.#@*&!-\\09\xa0\xb2\u201c\u0663",
    "",
    "1e999",
    "9" * 5000,
    "-r ",
    "null",
    "[[[[",
    "${X}",
]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), min_size=1, max_size=3)


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edits=EDITS)
def test_a_damaged_file_is_read_or_refused(name, edits):
    text, reader = SAMPLES[name]
    for share, length, piece in edits:
        at = int(share * len(text))
        text = text[:at] + piece + text[at + length :]
    Path(name).write_text(text, "utf-8")
    with contextlib.suppress(InputError):
        assert reader(Path(name)) == reader(Path(name))


@pytest.mark.parametrize("name", SAMPLES)
def test_how_it_is_saved_changes_nothing(name):
    text, reader = SAMPLES[name]
    results = []
    for encoding, newline in [("utf-8", "\n"), ("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")]:
        Path(name).write_text(text, encoding, newline=newline)
        results.append(reader(Path(name)))
    assert results[0]
    for result in results:
        assert result == results[0]
