import ast
import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ftenv.core.errors import InputError
from ftenv.readers.notebook import MAX_MB, read_notebook
from ftenv.readers.python_source import parse_quietly
from support.notebooks import notebook_text, write_notebook


def read(*cells):
    return read_notebook(write_notebook(*cells))


def places_of_names(notebook):
    names = [node for node in ast.walk(ast.parse(notebook.source)) if isinstance(node, ast.Name)]
    return {node.id: notebook.locate(node.lineno) for node in names if node.id != "get_ipython"}


def commands(notebook):
    return [(notebook.locate(line), text) for line, text in notebook.commands]


def test_every_line_keeps_its_cell_and_number():
    notebook = read(
        "md:# Title",
        "\n\n!pip install \\\n  peft \\\n  trl\nfirst = 1",
        "#@title Colab's form\n%%capture\n%%time\nif second:\n    %pip install x\n    await third",
        "  files = !ls\n  %time fourth()\n  torch.load?",
    )
    assert places_of_names(notebook) == {
        "first": (2, 6),
        "second": (3, 4),
        "third": (3, 6),
        "files": (4, 1),
        "fourth": (4, 2),
    }
    assert notebook.unparsed == ()


def test_commands_are_given_as_a_shell_would_take_them():
    notebook = read(
        "!torchrun train.py \\\n--bf16\n%run train.py --lr 1\n%load_ext autoreload\n%cd src",
        "%%bash\n# a comment\nexport A=1\npython train.py \\\n--fp16\n",
        "pip install peft",
        "text = '''\n!rm nothing\n'''",
    )
    assert commands(notebook) == [
        ((1, 1), "torchrun train.py  --bf16"),
        ((1, 3), "python train.py --lr 1"),
        ((1, 5), "cd src"),
        ((2, 3), "export A=1"),
        ((2, 4), "python train.py --fp16"),
        ((3, 1), "pip install peft"),
    ]


def test_written_files_and_other_languages_are_not_the_notebooks_code():
    notebook = read("%%writefile train.py\nimport trl", "%%writefile -a train.py\nimport peft\n", "%%html\n<b>x</b>")
    assert notebook.written == {"train.py": "import trl\nimport peft\n"}
    assert notebook.source == ""
    assert notebook.unparsed == ()


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("x = 1\ndef f(:", "line 2 cannot be parsed as Python: invalid syntax"),
        ("x = '\ud800'", "it has a character that Python does not allow"),
        ("x = 1\n" * 100_000, "it is larger than the limit of 512 KB"),
        ("x = " + "-" * 100_000 + "1", "it is nested too deeply to be read"),
    ],
    ids=["syntax", "character", "size", "depth"],
)
def test_a_cell_that_does_not_parse_is_named_and_the_rest_is_read(cell, reason):
    notebook = read("md:text", cell, "kept = 1")
    assert [(each.subject, each.reason) for each in notebook.unparsed] == [("nb.ipynb, cell 2", reason)]
    assert places_of_names(notebook) == {"kept": (3, 1)}


def test_how_it_is_saved_changes_nothing():
    cells = ["!pip install \\\n  peft\nname = 'é'", "%%bash\nls \\\n -l"]
    clean = read(*cells)
    text = notebook_text(*(cell.replace("\n", "\r\n") for cell in cells))
    for encoding in ("utf-8-sig", "utf-16"):
        Path("nb.ipynb").write_text(text, encoding, newline="\r\n")
        assert read_notebook(Path("nb.ipynb")) == clean


def test_large_outputs_are_passed_over():
    document = json.loads(notebook_text("import trl"))
    document["cells"][0]["outputs"] = [{"data": {"image/png": "A" * 20 * 2**20, "application/json": float("nan")}}]
    Path("nb.ipynb").write_text(json.dumps(document))
    assert read_notebook(Path("nb.ipynb")).source == "import trl\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("<!DOCTYPE html>", "is not valid JSON"),
        ("version https://git-lfs.github.com/spec/v1\n", "is a Git LFS pointer"),
        ("[]", "it has no cells"),
        ('{"worksheets": []}', "save it again"),
        ('{"cells": [{"cell_type": "code", "source": 1}]}', r"cells\[0\].source"),
        ('{"cells": [], "metadata": {"kernelspec": {"language": "R"}}}', "in 'R', not in Python"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_what_is_no_notebook_is_refused(text, message):
    Path("nb.ipynb").write_text(text)
    with pytest.raises(InputError, match=message):
        read_notebook(Path("nb.ipynb"))


def test_a_missing_or_huge_file_is_refused():
    with pytest.raises(InputError, match=r"cannot read nb\.ipynb: No such file"):
        read_notebook(Path("nb.ipynb"))
    with Path("nb.ipynb").open("wb") as stream:
        stream.truncate(MAX_MB * 2**20 + 1)
    with pytest.raises(InputError, match="larger than the limit of 128 MB"):
        read_notebook(Path("nb.ipynb"))


def test_ipython_is_imported_only_for_a_magic():
    write_notebook("import trl")
    script = (
        "import sys, pathlib; from ftenv.readers.notebook import read_notebook;"
        "read_notebook(pathlib.Path('nb.ipynb')); print('IPython' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


PIECES = [
    *"\n\n\n\r\f\t\0 \\!%?/,;#'\"(){}=\u2028",
    *("%%time", "%%bash", "%%writefile ", "%time ", "pip install a", "if x:", "    ", "x", "'''", ">>> ", "\\\n"),
]
CELLS = st.lists(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), max_size=4)
QUICK = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


@QUICK
@given(cells=CELLS)
def test_the_source_always_parses_and_no_cell_disturbs_the_next(cells):
    notebook = read(*cells, "last = 1")
    statement = parse_quietly(notebook.source).body[-1]
    assert ast.unparse(statement) == "last = 1"
    assert notebook.locate(statement.lineno) == (len(cells) + 1, 1)


@QUICK
@given(at=st.floats(0, 1), length=st.integers(0, 9), piece=st.sampled_from([*'"[]{},:', "", "null", "1"]))
def test_a_damaged_file_is_read_or_refused(at, length, piece):
    text = notebook_text("md:text", "!pip install peft\nimport peft")
    start = int(at * len(text))
    Path("nb.ipynb").write_text(text[:start] + piece + text[start + length :])
    with contextlib.suppress(InputError):
        parse_quietly(read_notebook(Path("nb.ipynb")).source)
