from pathlib import Path

import pytest
from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.system.solvers.answers import read_answer

WHEEL = "https://site.example/torch-2.5.1%2Bcpu-py3-none-any.whl"


def read(text, provided=()):
    Path("answer.txt").write_text(text)
    return read_answer(Path("answer.txt"), provided)


def test_a_release_has_its_hashes_and_the_packages_that_need_it():
    text = (
        "--index-url https://site.example\n# a comment\n"
        "Typing_Extensions==4.0 \\\n    --hash=sha256:bb \\\n    --hash=sha256:aa\n"
        "    # via -r request.in, torch, PEFT[all]\n"
    )
    expected = Pin("typing-extensions", Version("4.0"), via=("peft", "torch"), hashes=("sha256:aa", "sha256:bb"))
    assert read(text) == (expected,)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (WHEEL, Pin("torch", Version("2.5.1+cpu"), url=WHEEL)),
        ("trl[peft] @ git+file:/srv/fork@abc", Pin("trl", url="git+file:///srv/fork@abc")),
        ("-e file:///srv/My_Project[dev]", Pin("my-project", url="file:///srv/My_Project", editable=True)),
    ],
)
def test_a_source_is_named_by_its_line_or_its_url(line, expected):
    assert read(line) == (expected,)


def test_a_provided_package_replaces_its_stand_in():
    kept = Pin("torch", Version("2.6.0a0+vendor"))
    pins = read("torch @ file:///tmp/torch-2.6.0-py3-none-any.whl\nnumpy==2.0", [kept])
    assert pins == (Pin("numpy", Version("2.0")), kept)
