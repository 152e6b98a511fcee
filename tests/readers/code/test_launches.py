"""Flags and config files that feed a dataclass parser."""

import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftenv.core.place import Place
from ftenv.readers.code.launches import command_lines
from support.code import uses
from support.notebooks import write_notebook

PARSER = """
    from dataclasses import dataclass
    from transformers import HfArgumentParser, Trainer, TrainingArguments
    @dataclass
    class Own:
        rank: int = 8
        pad: bool = True
    own, training = HfArgumentParser((Own, TrainingArguments)).{call}
    Trainer(None)
"""
TRAIN = PARSER.format(call="parse_args_into_dataclasses()")


@pytest.mark.parametrize(
    "launcher",
    [
        "python train.py --rank 4 --no_pad \\\n  --old steps",
        "torchrun --nproc_per_node 2 train.py \\\r\n  --old=steps 2>&1 | tee --append log\r\n",
        "cd $HOME # --first\nA=1 accelerate launch --config_file a.yaml -m train --old 'steps' && echo --done",
        'ARGS=(\n  --old steps\n)\npython ${ROOT}/train.py "${ARGS[@]}"',
        "VALUE=${1:-steps}\ndeepspeed train.py --old $VALUE",
        "\nARGS='--rank 4 --old steps'\npython train.py $ARGS",
    ],
)
def test_flags_are_keywords_of_the_parsers_dataclasses(launcher):
    Path("run.sh").write_bytes(launcher.encode())
    assert uses(TRAIN, "run.sh") == {"TrainingArguments(old)": "run.sh:2"}
    assert list(uses(TRAIN, "run.sh", kind="value")) == ["TrainingArguments(old=steps)"]


def test_a_launcher_that_was_not_named_is_only_likely():
    files = {
        "train.py": TRAIN,
        "scripts/a.sh": "python train.py --first 1",
        "README.md": "# Use\npython train.py --second 1",
    }
    assert uses(files) == {"TrainingArguments(first)": "scripts/a.sh:1?", "TrainingArguments(second)": "README.md:2?"}
    assert uses(files, ".") == {"TrainingArguments(first)": "scripts/a.sh:1"}


def test_a_parser_that_lets_unknown_flags_pass_binds_none():
    script = PARSER.format(call="parse_args_into_dataclasses(return_remaining_strings=True)")
    found = uses({"train.py": script, "run.sh": "python train.py --old 1"}, "run.sh")
    assert "TrainingArguments(old)" not in found


def test_a_config_file_feeds_the_parser():
    files = {
        "train.py": PARSER.format(call="parse_yaml_file(sys.argv[1])"),
        "recipes/a.yaml": "output_dir: out\nrank: 4\nold: 1",
        "run.sh": "python train.py recipes/a.yaml",
    }
    assert uses(files, "run.sh")["TrainingArguments(old)"] == "recipes/a.yaml:3"
    Path("run.sh").unlink()
    assert uses({}, "train.py", "recipes/a.yaml")["TrainingArguments(old)"] == "recipes/a.yaml:3"
    assert uses({}, "train.py")["TrainingArguments(old)"] == "recipes/a.yaml:3?"


def test_a_named_config_feeds_a_parser_whose_script_makes_no_trainer():
    script = PARSER.format(call="parse_yaml_file(sys.argv[1])").replace("Trainer(None)", "")
    assert uses({"train.py": script, "a.yaml": "old: 1"}, "train.py", "a.yaml") == {
        "TrainingArguments(old)": "a.yaml:1"
    }


def test_a_notebook_may_write_its_script_and_launch_it():
    script = "\n".join(line[4:] for line in TRAIN.splitlines()[1:])
    write_notebook(f"%%writefile train.py\n{script}", "print()\n!python train.py --old 1")
    assert uses({}, "nb.ipynb") == {"TrainingArguments(old)": "nb.ipynb cell 2:2"}


def lines_of(text):
    return list(command_lines([(Place("a", number), line) for number, line in enumerate(text.split("\n"))], Path()))


@given(
    st.dictionaries(
        st.from_regex(r"[a-z]\w{0,8}", fullmatch=True), st.from_regex(r"[a-z./][a-z0-9 ./]{0,8}", fullmatch=True)
    )
)
def test_flags_come_back_as_they_were_quoted(flags):
    words = [f"--{name} {shlex.quote(value)}" for name, value in flags.items() if name.isascii()]
    (line,) = lines_of(" \\\n".join(["python train.py", *words]))
    assert {flag.name: flag.value for flag in line.flags} == {name: flags[name] for name in flags if name.isascii()}


@given(st.lists(st.sampled_from([*"'\"\\\n $={}()#;|", "a.py", "-m", "--x", "A", "export"]), max_size=30))
def test_any_text_can_be_read(parts):
    for line in lines_of("".join(parts)):
        assert line.program.endswith(".py")
        assert all(flag.name for flag in line.flags)
