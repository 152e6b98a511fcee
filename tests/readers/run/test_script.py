import ast
import warnings
from pathlib import Path

import pytest
from msgspec.structs import replace

from ftenv.database.database import load_database
from ftenv.readers.code.files import read_source
from ftenv.readers.run.configs import RunConfigs
from ftenv.readers.run.plan import read_plan
from support.judge import target

PATCHED = """
from {module} import FastModel, PatchedTrainer, PatchedTrainingArguments
PatchedTrainer(FastModel.from_pretrained("tiny"), PatchedTrainingArguments(bf16=True))
"""
LOADED_BY = """
from {module} import FastModel
Trainer(FastModel.from_pretrained("tiny"), TrainingArguments())
"""


def read(script, packages):
    path = Path("train.py")
    path.write_text(script)
    return read_plan(RunConfigs(), read_source(path, path.name), None, packages)


@pytest.fixture
def bundled():
    return load_database().packages


@pytest.fixture
def with_turbo(bundled):
    return replace(bundled, patchers={"turbo-tune": bundled.patchers["unsloth"]})


def test_a_patchers_trainer_and_arguments_are_read(bundled, with_turbo):
    assert read(PATCHED.format(module="unsloth"), bundled).features == {"bf16"}

    script = PATCHED.format(module="turbo_tune")
    assert read(script, bundled).run.script.trainer is None
    found = read(script, with_turbo)
    assert found.run.script.trainer.name == "turbo_tune.PatchedTrainer"
    assert found.features == {"bf16"}


def test_a_patchers_model_is_not_wrapped_in_dataparallel(bundled, with_turbo):
    two_gpus = target(gpu="A100", gpus=2)
    assert read(LOADED_BY.format(module="unsloth"), bundled).run.dataparallel(two_gpus) is None

    script = LOADED_BY.format(module="turbo_tune")
    assert read(script, bundled).run.dataparallel(two_gpus) is not None
    assert read(script, with_turbo).run.dataparallel(two_gpus) is None


def test_only_the_scripts_own_warnings_are_silenced(bundled, monkeypatch):
    """Another thread may warn while the script is being parsed."""
    parse = ast.parse

    def warn_and_parse(*arguments, **keywords):
        warnings.warn("from elsewhere", stacklevel=1)
        return parse(*arguments, **keywords)

    with warnings.catch_warnings(record=True, action="always") as seen, monkeypatch.context() as patch:
        patch.setattr(ast, "parse", warn_and_parse)
        read(r"pattern = '\d'", bundled)
    assert [str(warning.message) for warning in seen] == ["from elsewhere"]
