from pathlib import Path

import pytest

from ftenv.core.errors import InputError
from ftenv.core.indexes import Indexes
from ftenv.readers.requirements.formats import read_file

PROJECT = """
[tool.poetry.dependencies]
python = "^3.10"
torch = "2.7.1"
left = { version = "^1.0", optional = true }

[tool.poetry.extras]
more = ["Left"]

[tool.poetry.group.dev.dependencies]
right = "*"
"""


def read(entries):
    Path("pyproject.toml").write_text(f"[tool.poetry.dependencies]\n{entries}")
    return read_file(Path("pyproject.toml"))


@pytest.mark.parametrize(
    ("value", "requirement"),
    [
        ('"^1.2.3"', "a<2,>=1.2.3"),
        ('"^0.2.3"', "a<0.3,>=0.2.3"),
        ('"^0.0.3"', "a<0.0.4,>=0.0.3"),
        ('"^0"', "a<1,>=0"),
        ('"~1.2.3"', "a<1.3,>=1.2.3"),
        ('"~1"', "a<2,>=1"),
        ('"~=1.2"', "a~=1.2"),
        ('"1.2.*"', "a==1.2.*"),
        ('"2.5.1+cu121"', "a==2.5.1+cu121"),
        ('">= 1.2 < 1.5, != 1.3"', "a!=1.3,<1.5,>=1.2"),
        ('"*"', "a"),
        ('{ version = "1", extras = ["x"], platform = "linux" }', 'a[x]==1; sys_platform == "linux"'),
        ('[{ version = "1", python = "^3.9" }]', 'a==1; python_version >= "3.9" and python_version < "4"'),
        ('{ git = "git@git.test:t/a.git", tag = "v1" }', "a @ git+ssh://git@git.test/t/a.git@v1"),
        ('{ git = "https://git.test/a", subdirectory = "s" }', "a @ git+https://git.test/a#subdirectory=s"),
        ('{ url = "https://files.test/a.zip" }', "a @ https://files.test/a.zip"),
    ],
)
def test_a_dependency(value, requirement):
    assert list(map(str, read(f"a = {value}").requirements)) == [requirement]


def test_a_folder(tmp_path):
    Path("libs").mkdir()
    assert list(map(str, read('a = { path = "libs", develop = true }').sources)) == [f"-e {tmp_path.as_uri()}/libs"]


def test_alternatives_are_refused_by_name():
    with pytest.raises(InputError, match=r"a = .* has alternatives"):
        read('a = "^1 || ^3"')


@pytest.mark.parametrize(
    ("entry", "priority", "indexes"),
    [
        ('"1"', "primary", Indexes("https://own.test")),
        ('"1"', "supplemental", Indexes(extra_index_urls=("https://own.test",))),
        ('"1"', "explicit", Indexes()),
        ('{ source = "own" }', "explicit", Indexes(extra_index_urls=("https://own.test",))),
    ],
)
def test_sources(entry, priority, indexes):
    source = f'[[tool.poetry.source]]\nname = "own"\nurl = "https://own.test"\npriority = "{priority}"'
    assert read(f"a = {entry}\n{source}").indexes == indexes


def test_a_bare_lock_takes_them_and_not_the_default_packages(lock):
    Path("pyproject.toml").write_text(PROJECT)
    assert lock("--gpu", "A100", "--driver", "580") == {"torch": "2.7.1"}
    assert lock("--extra", "more", "--group", "dev").keys() == {"torch", "left", "right"}


def test_a_project_that_is_passed_over_is_named(lock):
    Path("pyproject.toml").write_text('[tool.poetry.dependencies]\nleft = "*"')
    lock("--gpu", "A100", "--driver", "580")
    assert "the default packages (pyproject.toml lists none of them" in lock.last.out
