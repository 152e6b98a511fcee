from pathlib import Path

import pytest

from ftenv.core.errors import InputError
from ftenv.core.indexes import Indexes
from ftenv.readers.requirements.pip_file import read_requirements
from ftenv.readers.requirements.pyproject import read_pyproject


def read(text, name="r.txt", **others):
    for stem, contents in others.items():
        Path(f"{stem}.txt").write_text(contents)
    Path(name).write_text(text)
    if name.endswith(".toml"):
        return read_pyproject(Path(name))
    return read_requirements(Path(name))


def test_a_file_with_everything(tmp_path):
    (tmp_path / "my pkg").mkdir()
    wanted = read(
        "# training\n"
        "--extra-index-url https://mirror.example/simple\n"
        "-f wheels\n"
        "-r more.txt\n"
        "-c limits.txt\n"
        "torch==2.5.1+cu121 \\\n    --hash=sha256:00  # pinned\n"
        "trl[peft] >= 0.9 ; python_version >= '3.9'\n"
        "git+https://git.example/peft.git@main\n"
        "-e './my pkg'\n",
        more="datasets\t==3.1.0\n",
        limits="numpy<2\n",
    )
    assert list(map(str, wanted.requirements)) == [
        "datasets==3.1.0",
        "torch==2.5.1+cu121",
        'trl[peft]>=0.9; python_version >= "3.9"',
    ]
    assert tuple(map(str, wanted.sources)) == (
        "git+https://git.example/peft.git@main",
        f"-e {tmp_path.as_uri()}/my%20pkg",
    )
    assert list(map(str, wanted.constraints)) == ["numpy<2"]
    assert wanted.indexes == Indexes(
        extra_index_urls=("https://mirror.example/simple",), find_links=(f"{tmp_path.as_uri()}/wheels",)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("peft\n\ntorch=2.5.1", r"r.txt, line 3: 'torch=2.5.1' is not a requirement \(pins are written with ==\)"),
        ("peft\ntorch>=>2", "r.txt, line 2"),
        ("pip install torch", "r.txt, line 1"),
        ("torch; os_name ~= 'posix'", "r.txt, line 1"),
        ("--nonsense", "line 1: no such option: --nonsense"),
        ("-r", "line 1: -r option requires"),
        ("-r 'open", "line 1"),
        ("-r absent.txt", "line 1: absent.txt is not a file"),
        ("-r r.txt", "includes itself"),
        ("torch\x1b[2J", "control character"),
        pytest.param("torch==" + "9" * 5000, "line 1: .* limit of 4000 characters", id="long version"),
        pytest.param("-r " + "a" * 300, "is not a file", id="long name"),
        ("x @ https://me:s3cret@host/x.whl y", "'x @ https://host/x.whl y'"),
    ],
)
def test_mistakes_are_named_with_their_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_nesting_has_a_limit():
    with pytest.raises(InputError, match="more than 20 files deep"):
        read("-r n0.txt", **{f"n{depth}": f"-r n{depth + 1}.txt" for depth in range(30)})


def test_pyproject():
    text = '[project]\nname = "x"\ndependencies = [\n  "torch>=2",\n  "peft",\n]\n'
    assert list(map(str, read(text, "pyproject.toml").requirements)) == ["torch>=2", "peft"]
    with pytest.raises(InputError, match=r"pyproject\.toml, line 5"):
        read(text.replace("peft", "peft=1"), "pyproject.toml")
    with pytest.raises(InputError, match=r"no \[project\] dependencies"):
        read("[tool.poetry]", "pyproject.toml")
