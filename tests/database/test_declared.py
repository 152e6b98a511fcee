import datetime
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.tags import Tag, compatible_tags, cpython_tags, parse_tag
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.database.database import load_database
from ftenv.database.declared import Declared, Files, format_runs, format_wheels
from ftenv.database.declared_lint import lint_declared
from ftenv.database.folders import Folders, bundled_folder

DAY = datetime.date(2025, 1, 1)
VERSIONS = [f"1.{minor}" if minor % 3 else f"1.{minor}.post1" for minor in range(70)]
DECLARED = Declared(read=DAY, releases=dict.fromkeys(VERSIONS, DAY), files=())
LEGACY_POLICIES = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}
SOUND = """
read = 2025-01-01
yanked = ["1.1"]
files = [{ releases = "1.0..1.1", python = ">=3.9", wheels = "any:3.0+" }, { releases = "2.0", sdist = true }]
requires = [{ name = "torch", releases = "1.0 2.0", specifier = ">=2", marker = "python_version < '3.12'" }]

[releases]
"1.0" = 2024-01-01
"1.1" = 2024-02-01
"2.0" = 2024-03-01
"""

tags = st.builds(
    Tag,
    st.sampled_from(["py2", "py3", "py310", "cp39", "cp310", "cp311", "cp313", "pp310"]),
    st.sampled_from(["none", "abi3", "cp39", "cp310", "cp311", "cp313", "cp313t"]),
    st.sampled_from(
        [
            *("any", "linux_x86_64", "linux_aarch64", "manylinux1_x86_64", "manylinux2010_x86_64"),
            *("manylinux2014_aarch64", "manylinux_2_17_x86_64", "manylinux_2_28_x86_64", "manylinux_2_31_aarch64"),
            *("manylinux_2_17_ppc64le", "musllinux_1_2_x86_64", "macosx_11_0_x86_64", "win_amd64"),
        ]
    ),
)


def accepted_tags(minor, arch, glibc):
    platforms = [f"linux_{arch}"]
    platforms += [f"manylinux_2_{each}_{arch}" for each in range(5, glibc + 1)]
    platforms += [f"{policy}_{arch}" for each, policy in LEGACY_POLICIES.items() if each <= glibc]
    interpreter = f"cp3{minor}"
    return {*cpython_tags((3, minor), [interpreter], platforms), *compatible_tags((3, minor), interpreter, platforms)}


MACHINES = {
    (minor, arch, glibc): accepted_tags(minor, arch, glibc)
    for minor in (9, 10, 11, 13)
    for arch in ("x86_64", "aarch64")
    for glibc in (12, 17, 28, 35)
}


def write_example(text):
    Path("mine/declared").mkdir(parents=True)
    Path("mine/declared/example.toml").write_text(text)


@given(st.sets(st.integers(0, len(VERSIONS) - 1)))
def test_a_mask_comes_back_from_its_runs(positions):
    mask = sum(1 << position for position in positions)
    runs = format_runs(VERSIONS, mask)
    assert DECLARED.positions(runs) == mask
    starts = [position for position in positions if position - 1 not in positions]
    assert len(runs.split()) == len(starts)


def test_the_first_release_is_the_lowest_bit():
    assert DECLARED.positions("1.0.post1..1.2 1.4") == 0b10111


@pytest.mark.parametrize("runs", ["9.0", "1.1..9.0", "1.2..1.1", "1.1..", "..1.1"])
def test_a_bad_run_is_bad_input(runs):
    with pytest.raises(InputError, match="is not a run"):
        DECLARED.positions(runs)


@given(st.sets(tags, max_size=8))
def test_wheels_fit_where_packaging_says_that_they_do(offered):
    files = Files(releases="", wheels=format_wheels(offered))
    for (minor, arch, glibc), accepted in MACHINES.items():
        fits = files.has_wheel_for(f"3.{minor}", arch, Version(f"2.{glibc}"))
        assert fits == bool(offered & accepted), (minor, arch, glibc)


@pytest.mark.parametrize(
    ("tag", "text"),
    [
        ("py2.py3-none-any", "any:3.0+"),
        ("py3-none-manylinux_2_24_x86_64", "x86_64/2.24:3.0+"),
        ("cp38-abi3-manylinux_2_28_aarch64.manylinux2014_aarch64", "aarch64/2.17:3.8+"),
        ("cp37-cp37m-linux_x86_64", "x86_64:3.7"),
        ("cp313-cp313t-manylinux_2_28_x86_64", ""),
    ],
)
def test_the_text_of_wheels(tag, text):
    assert format_wheels(parse_tag(tag)) == text


def test_the_bundled_files_have_every_mined_release():
    database = load_database()
    assert database.declared_packages >= {*database.mined, *database.packages.companions, "vllm", "flash-attn"}
    for package in database.mined:
        releases = sorted([*database.releases(package), *database.mined[package].unread])
        assert list(map(Version, database.declared(package).releases))[-len(releases) :] == releases


def test_a_file_is_read_only_when_it_is_asked_for():
    write_example("not TOML")
    database = load_database(Path("mine"))
    assert "example" in database.declared_packages
    assert database.declared("torch") is database.declared("torch")
    assert database.declared("left") is None
    with pytest.raises(InputError, match=r"example\.toml"):
        database.declared("example")


def test_a_whole_database_without_the_folder_gets_the_bundled_one():
    for name in ("hardware", "builds"):
        shutil.copytree(bundled_folder() / name, Path("whole") / name)
    shutil.copy(bundled_folder() / "features.toml", "whole")
    assert load_database(Path("whole")).declared("trl") == load_database().declared("trl")

    Path("whole/declared").mkdir()
    Path("whole/declared/trl.toml").write_text(SOUND)
    database = load_database(Path("whole"))
    assert database.declared_packages == {"trl"}
    assert list(lint_declared(database)) == []


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("1.0 2.0", "1.0 3.0", "'1.0 3.0' is not made of runs of the listed releases"),
        ('">=2"', '"2"', "'2' is not a specifier"),
        (">=3.9", "3.9", "'3.9' is not a specifier"),
        ("python_version < '3.12'", "old", "'old' is not a marker"),
        ("any:3.0+", "py3-none-any", "'py3-none-any' is not a description of wheels"),
        ("2.0", "two", "'two' is not a version"),
        ("2.0", "0.9", "release 1.1 must not come before 0.9"),
        ('["1.1"]', '["1.2"]', "yanked 1.2 is not a listed release"),
        ("1.0..1.1", "1.0..2.0", "more than one row of files has 2.0"),
        ("1.0..1.1", "1.0", "no row of files has 1.1"),
        ("torch", "Torch", "'Torch' is not a normalized name"),
    ],
)
def test_lint(old, new, problem):
    write_example(SOUND.replace(old, new))
    database = replace(load_database(), folders=Folders((Path("mine"),)))
    assert list(lint_declared(database)) == [f"declared/example.toml: {problem}"]
