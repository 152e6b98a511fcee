"""The source of an uncovered package, in `doctor --deep` and `explain --python`."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support.code import write

pytestmark = pytest.mark.lengthy
ADAMW = "from transformers import AdamW\n"


def metadata(name, requires):
    text = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\nRequires-Dist: {requires}\n"
    return {f"{name}-1.0.dist-info/METADATA": text, f"{name}-1.0.dist-info/RECORD": f"{name}/__init__.py,,"}


def about_sources(ran):
    return {each["id"]: each for each in ran.json["findings"] if each["id"].startswith("installed-")}


def test_doctor_weighs_what_an_import_would_hit(ftenv, venv):
    write({"checkout/fork/__init__.py": ADAMW})
    files = {
        "transformers/__init__.py": "",
        **metadata("inner", "transformers"),
        "inner/__init__.py": ADAMW,
        **metadata("outer", "inner\nRequires-Dist: transformers"),
        "outer/__init__.py": "",
        "outer/rare.py": ADAMW,
        **metadata("fork", "transformers"),
        "fork-1.0.dist-info/RECORD": "fork.pth,,",
        "fork-1.0.dist-info/direct_url.json": json.dumps({"url": "file:///checkout", "dir_info": {"editable": True}}),
        "fork.pth": str(Path("checkout").absolute()),
        **metadata("unrelated", "numpy"),
        "unrelated/__init__.py": ADAMW,
        **metadata("lost", "transformers"),
    }
    python = venv(files, transformers="4.57.6")
    ran = ftenv("doctor", "--python", python, "--deep", "--json")
    assert {name: each["severity"] for name, each in about_sources(ran).items()} == {
        "installed-fork-transformers": "error",
        "installed-inner-transformers": "info",
        "installed-outer-transformers": "info",
    }
    assert "the source of lost" in [each["subject"] for each in ran.json["not_checked"]]


def test_explain_names_the_line_and_a_release_that_fits_all_the_uses(ftenv, venv):
    files = {
        "transformers/__init__.py": "",
        **metadata("plugin", "transformers"),
        "plugin/__init__.py": ADAMW,
        "plugin/later.py": "import transformers.deepspeed\nfrom huggingface_hub import DatasetFilter",
    }
    python = venv(files, transformers="4.57.6", huggingface_hub="0.36.0")
    log = subprocess.run([python, "-c", "import plugin"], capture_output=True, check=False).stderr
    ran = ftenv("explain", "-", "--python", python, "--json", stdin=log)
    cause = ran.json["findings"][0]
    assert cause["id"] == "installed-plugin-transformers"
    assert "plugin/__init__.py:1 imports transformers.AdamW" in cause["title"]
    advised = re.search(r"transformers==(\S+)", cause["fix"])[1]
    assert advised.startswith(("4.45.", "4.46."))  # AdamW alone would allow 4.49.0
    assert about_sources(ran)["installed-plugin-huggingface-hub"]["severity"] == "info"

    other = log.rpartition(b"ImportError")[0] + b"KeyError: 'AdamW'"
    ran = ftenv("explain", "-", "--python", python, "--json", stdin=other)
    assert {each["severity"] for each in about_sources(ran).values()} == {"info"}
