from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from ftenv.core.python_limit import PythonLimit
from ftenv.readers.requirements.formats import read_file
from ftenv.readers.requirements.python import read_python_version


@pytest.mark.parametrize(
    "text",
    [
        "3.10",
        "3.10.13\r\n3.9",
        "# ours\n 3.10 ",
        "3.10.13/envs/train",
        "cpython@3.10",
        "cpython-3.10.4-linux",
        "==3.10.*",
    ],
)
def test_a_python_version_file(text):
    Path("file").write_text(text)
    assert read_python_version(Path("file")).minors == {10}


@pytest.mark.parametrize("text", ["", "system", "train-env", "miniconda3-4.7.12", "pypy3.10"])
def test_one_that_names_no_version(text):
    Path("file").write_text(text)
    assert read_python_version(Path("file")) is None


@pytest.mark.parametrize(
    ("entry", "minors"),
    [
        ("python=3.10", {10}),
        ("python=3.10.13=h955ad1f_0", {10}),
        ("python 3.10.*", {10}),
        ("python >=3.9, <3.12", {9, 10, 11}),
        ("python>=3.10.4,<3.11.0a0", {10}),
        ("python=3.9|3.11", {9, 11}),
    ],
)
def test_condas_ranges(entry, minors):
    Path("environment.yml").write_text(f"dependencies:\n  - {entry}")
    (limit,) = read_file(Path("environment.yml")).python
    assert limit.minors == minors


CLAUSES = st.builds(
    "{}3.{}{}".format,
    st.sampled_from(["<", "<=", ">", ">=", "==", "!=", "~="]),
    st.integers(8, 13),
    st.sampled_from(["", ".0", ".3"]),
)


@given(st.lists(CLAUSES, max_size=3).map(",".join))
def test_a_series_is_allowed_if_one_of_its_releases_is(text):
    minors = set(range(8, 15))
    specifier = SpecifierSet(text)
    allowed = set()
    for minor in minors:
        if any(f"3.{minor}.{patch}" in specifier for patch in range(6)):
            allowed.add(minor)
    assert PythonLimit.of([text], "file").minors & minors == allowed
