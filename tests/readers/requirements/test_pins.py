import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftenv.core.errors import InputError
from ftenv.readers.requirements.pins import read_pins

COVERED = {"torch", "flash-attn", "peft"}


def read(text):
    spelled = {}
    for name, versions in read_pins(text, "report", COVERED).items():
        spelled[name] = " ".join(map(str, versions)) or None
    return spelled


@pytest.mark.parametrize(
    "text",
    [
        "flash_attn==2.6.3\ntorch==2.4.0+cu121\n",
        "Package    Version\r\n---------- -------\r\nflash_attn 2.6.3\r\ntorch      2.4.0+cu121 /src/torch\r\n",
        "$ pip freeze\n```\n> Flash-Attn == 2.6.3\n- `torch==2.4.0+cu121`\n```\n",
        "| flash-attn | 2.6.3 |\n| torch | 2.4.0+cu121 |\n",
        "flash-attn[x]==2.6.3 \\\n  --hash=sha256:00\n  # via torch\ntorch==2.4.0+cu121 ; os_name == 'posix'\n",
        "flash-attn==2.6.3\ntorch @ https://host/torch-2.4.0%2Bcu121-cp311-cp311-linux_x86_64.whl\n",
        "flash-attn==2.6.3\ntorch==2.4.0\ntorch==2.4.0+cu121\ndistro-info===0.23ubuntu1\n",
    ],
)
def test_forms_of_the_same_list(text):
    assert read(text) == {"flash-attn": "2.6.3", "torch": "2.4.0+cu121"}


@pytest.mark.parametrize(
    "line", ["peft>=0.10", "peft", "peft==0.1.*", "peft @ git+https://h/p", "-e git+https://h/p#egg=peft"]
)
def test_a_package_without_a_version_is_present_and_unknown(line):
    assert read(f"torch==2.4.0\n{line}") == {"peft": None, "torch": "2.4.0"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("peft==0.1\ntorch==two", "line 2: 'two' is not a version of torch"),
        ("hello there", "no pinned versions"),
        ("", "no pinned versions"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_package_that_is_listed_twice_keeps_both_versions():
    assert read("torch==2.4.0\n\ntorch==2.5.1\ntorch==2.4") == {"torch": "2.4.0 2.5.1"}


@given(st.text("torch=@ .+-_/[]#\n0123whl", max_size=60))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert read(f"peft==0.5.0\n{text}")["peft"] == "0.5.0"
