"""Folders, notebooks, and files that cannot be read."""

import keyword
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ftenv.core.errors import InputError
from support.code import read, uses
from support.notebooks import write_notebook

OLD = "from transformers import Trainer\nTrainer(tokenizer=1)\n"


def test_a_file_that_cannot_be_parsed_is_named_and_the_rest_is_read():
    files = {"train.py": "import helper\n" + OLD, "helper.py": "print 'x'", "other.py": "def ("}
    code = read(files, ".")
    assert {each.subject for each in code.unread} == {"helper.py", "other.py"}
    assert "line 1 cannot be parsed" in code.unread[-1].reason + code.unread[0].reason
    assert uses({}, ".") == {"Trainer(tokenizer)": "train.py:3"}


def test_the_only_file_must_be_there_and_parse():
    with pytest.raises(InputError, match=r"there is no train\.py"):
        read({})
    with pytest.raises(InputError, match=r"train\.py, line 1 cannot be parsed"):
        read("def (")


def test_a_folder_leaves_out_environments_tests_and_hidden_files():
    places = ["env/lib/a.py", ".git/a.py", "tests/a.py", "test_a.py", "build/a.py"]
    files = dict.fromkeys(places, "import trl") | {"env/pyvenv.cfg": "", "src/train.py": "import peft"}
    assert uses(files, ".", kind="import") == {"peft": "src/train.py:1"}


def test_a_folder_reads_a_file_that_knows_the_library_only_through_another():
    files = {
        "custom.py": "import transformers\nclass MyTrainer(transformers.Trainer): pass",
        "main.py": "from custom import MyTrainer\nMyTrainer(tokenizer=1)",
        "unrelated.py": "import matplotlib",
    }
    assert uses(files, ".") == {"Trainer(tokenizer)": "main.py:2"}
    assert "matplotlib" not in uses({}, ".", kind="import")


def test_a_large_project_reads_what_uses_the_library_and_says_what_it_passed_over():
    padding = "#" * 400_000
    files = {f"other{number}.py": padding for number in range(5)} | {"last.py": OLD}
    files["train.py"] = "import other0, other1, other2, other3, other4, last"
    assert uses(files) == {"Trainer(tokenizer)": "last.py:2"}
    assert [each.subject for each in read({}).unread] == ["2 local modules, such as other3.py"]


def test_the_programs_that_train_are_told_from_those_that_borrow():
    files = {
        "engine.py": "import transformers\nPROMPT = ''\ndef fit(): transformers.Trainer(1)",
        "main.py": "from engine import fit\nfit()",
        "infer.py": "from engine import PROMPT\nprint(PROMPT)",
        "loop.py": "import peft\nloss.backward()",
    }
    assert sorted(source.label for source in read(files, ".").training) == ["loop.py", "main.py"]


def test_a_notebook_is_read_through_its_magics():
    write_notebook("!pip install trl", "from transformers import Trainer", "def (", "%%time\nTrainer(tokenizer=1)")
    assert uses({}, "nb.ipynb") == {"Trainer(tokenizer)": "nb.ipynb cell 4:2"}
    assert [each.subject for each in read({}, "nb.ipynb").unread] == ["nb.ipynb, cell 3"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-16", "\r\n")])
def test_a_script_as_windows_saves_it(encoding, newline):
    Path("train.py").write_text(OLD, encoding=encoding, newline=newline)
    assert uses({}) == {"Trainer(tokenizer)": "train.py:2"}


def test_code_is_never_run():
    read("from pathlib import Path\nPath('ran').touch()\nimport helper", "train.py")
    assert not Path("ran").exists()


def test_long_chains_and_circles_end():
    chain = "".join(f"a{n + 1} = {{**a{n}, **a{n}}}\n" for n in range(2000))
    files = {
        "train.py": f"from first import *\nimport transformers as t\na0 = {{}}\n{chain}t.Trainer(**a2000, x=Loop())",
        "first.py": "from second import *\nclass Loop(Pool): pass",
        "second.py": "from first import *\nclass Pool(Loop): pass",
    }
    assert uses(files) == {"Trainer(x)": "train.py:2004"}


NAMES = st.sampled_from(["a", "b", "f", "C", "kw", "self", "hf", "hf.Trainer", "super()", "dict", "a.b"])
EXPRESSIONS = st.recursive(
    NAMES | st.sampled_from(["1", "'x'", "{}"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["({})({})", "({})(k={})", "({})(**{})", "{{'k': {}, **({})}}", "({})[{}]", "({} or {})"]),
        inner,
        inner,
    ),
    max_leaves=5,
)
STATEMENTS = st.builds(
    str.format,
    st.sampled_from(
        [
            "a = {}",
            "a, b = {}",
            "kw['k'] = {}",
            "kw.update({})",
            "def f(a, *b, c=1, **kw): return {}",
            "class C({}): b: a = f",
            "class C(C):\n def __init__(self, **kw): self.a = {}",
            "try: kw = {}\nexcept b: pass",
            "if {}: from train import a as b",
        ]
    ),
    EXPRESSIONS,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(STATEMENTS, max_size=8),
    st.from_regex(r"[a-z]{3,8}", fullmatch=True).filter(lambda w: not keyword.iskeyword(w)),
)
def test_a_plain_use_is_found_after_any_code(statements, word):
    script = "\n".join(["import transformers as hf", *statements, f"hf.Trainer({word}=1)"])
    assert uses(script)[f"Trainer({word})"] == f"train.py:{len(script.splitlines())}"
