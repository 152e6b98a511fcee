"""What Python alone uses: through aliases, dicts, functions, classes and modules."""

import pytest

from support.code import read, uses

HEAD = "from transformers import Trainer, TrainingArguments\n"


@pytest.mark.parametrize(
    "script",
    [
        "import transformers\ntransformers.TrainingArguments(old=1)",
        "import transformers as hf\nhf.TrainingArguments(old=1)",
        "from transformers import TrainingArguments as Args\nArgs(old=1)",
        "import transformers; Args = transformers.TrainingArguments\nArgs(old=1)",
        "from functools import partial; import transformers\npartial(transformers.TrainingArguments, old=1)()",
        HEAD + "TrainingArguments(**{'old': 1})",
        HEAD + "kw = dict(old=1)\nTrainingArguments(**kw)",
        HEAD + "kw = {}; kw['old'] = 1\nTrainingArguments(**kw)",
        HEAD + "kw = {}; kw.update(old=1)\nTrainingArguments(**kw)",
        HEAD + "kw = {}; kw |= {'old': 1}\nTrainingArguments(**kw)",
        HEAD + "base = {'old': 1}\nTrainingArguments(**{**base.copy()})",
        HEAD + "config = {'training': {'old': 1}}\nTrainingArguments(**config['training'])",
        HEAD + "def settings(): return {'old': 1}\nTrainingArguments(**settings())",
        HEAD + "make = 0; kw = {'old': 1}\ndef make(**more): return TrainingArguments(**more)\nmake(**kw)",
        HEAD + "kw = {'old': 1, 'gone': 2}; kw.pop('gone')\nTrainingArguments(**kw); kw['late'] = 1",
        HEAD + "kw = {'first': 1}; kw = {'old': 1}\nTrainingArguments(**kw)",
    ],
)
def test_a_keyword_is_found_however_it_is_passed(script):
    assert uses(script) == {"TrainingArguments(old)": "train.py:2"}


@pytest.mark.parametrize(
    "script",
    [
        HEAD + "kw = {'old': 1}\nTrainingArguments(**{k: v for k, v in kw.items() if known(k)})",
        HEAD + "kw = {'old': 1}\nfor name in unknown: del kw[name]\nTrainingArguments(**kw)",
        HEAD + "kw = {'old': 1}\nkw = supported(kw)\nTrainingArguments(**kw)",
        HEAD + "def TrainingArguments(**kw): pass\nTrainingArguments(old=1)",
        HEAD + "def make(TrainingArguments): TrainingArguments(old=1)\nmake(dict)",
        "from other import TrainingArguments\nTrainingArguments(old=1)",
    ],
)
def test_what_cannot_be_told_is_no_use(script):
    assert uses(script) == {}


def test_imports_and_attributes_give_whole_names():
    script = """
        import os, numpy as np, transformers
        from transformers.deepspeed import (
            deepspeed_config,
        )
        transformers.AdamW
    """
    assert uses(script, kind="import") == {
        "numpy": "train.py:1",
        "transformers": "train.py:1",
        "transformers.deepspeed.deepspeed_config": "train.py:3",
    }
    assert uses(script, kind="name") == {"transformers.AdamW": "train.py:5"}


def test_a_subclass_hands_on_the_keywords_that_it_does_not_keep():
    script = """
        from dataclasses import dataclass
        from transformers import Trainer, TrainingArguments
        class Plain(Trainer): pass
        class Weighted(Plain):
            def __init__(self, weights, **kwargs):
                self.scale = kwargs.pop("scale", 1)
                super().__init__(**kwargs)
        @dataclass
        class Mine(TrainingArguments):
            rank: int = 8
        Plain(model=1)
        Weighted(weights=1, scale=2, tokenizer=3)
        Mine(rank=4, old=1)
    """
    assert uses(script) == {
        "Trainer(model)": "train.py:11",
        "Trainer(tokenizer)": "train.py:12",
        "TrainingArguments(old)": "train.py:13",
    }


def test_a_dataclass_that_is_unpacked_passes_its_fields():
    script = """
        from dataclasses import asdict, dataclass
        from transformers import TrainingArguments
        @dataclass
        class Settings:
            old: str = "steps"
        TrainingArguments(**asdict(Settings()))
    """
    assert uses(script) == {"TrainingArguments(old)": "train.py:5"}
    assert uses(script, kind="value") == {"TrainingArguments(old=steps)": "train.py:5?"}


def test_an_override_has_its_parameters():
    script = (
        HEAD + "class Mine(Trainer):\n    def compute_loss(self, model, inputs, return_outputs=False): pass\nMine()"
    )
    (override,) = [use for use in read(script).uses if use.kind == "override"]
    assert (override.owners, override.word, override.place.line) == (("transformers.Trainer",), "compute_loss", 3)
    assert override.parameters == (("model", "inputs", "return_outputs"), 3, 2, False, False)


def test_an_override_is_not_sure_to_be_called_by_the_library_if_its_caller_is_replaced_too():
    script = HEAD + "class Mine(Trainer):\n def compute_loss(self): 1\n def training_step(self): 1\nMine()"
    expected = {"Trainer(compute_loss)": "train.py:3?", "Trainer(training_step)": "train.py:4"}
    assert uses(script, kind="override") == expected


def test_attributes_of_parsed_arguments_are_uses_unless_the_code_makes_them():
    script = """
        from transformers import HfArgumentParser, TrainingArguments
        class Own: size: int = 1
        own, training = HfArgumentParser((Own, TrainingArguments)).parse_args_into_dataclasses()
        training.extra = 1
        print(own.size, training.extra, training.overwrite_output_dir)
    """
    found = uses(script, kind="attribute")
    assert found["TrainingArguments(overwrite_output_dir)"] == "train.py:5"
    assert "TrainingArguments(extra)" not in found


def test_local_imports_are_followed_and_dead_functions_are_not():
    files = {
        "train.py": "from lib.setup import make\nfrom lib import Args\nmake(first=1)\nArgs(second=1)",
        "lib/__init__.py": "from .setup import *",
        "lib/setup.py": """
            from transformers import TrainingArguments as Args
            def make(**kwargs):
                return Args(third=1, **kwargs)
            def never_called():
                return Args(dead=1)
            if __name__ == "__main__":
                Args(demo=1)
        """,
    }
    assert uses(files) == {
        "TrainingArguments(third)": "lib/setup.py:3",
        "TrainingArguments(first)": "train.py:3",
        "TrainingArguments(second)": "train.py:4",
    }


def test_methods_are_followed_through_instances():
    script = """
        from transformers import TrainingArguments
        class Job:
            def run(self): self.prepare()
            def prepare(self): TrainingArguments(old=1)
            def export(self): TrainingArguments(rare=1)
        Job().run()
    """
    assert uses(script) == {"TrainingArguments(old)": "train.py:4", "TrainingArguments(rare)": "train.py:5?"}


def test_a_copy_of_a_library_in_the_project_hides_it_and_a_data_folder_does_not():
    files = {"train.py": "import peft, datasets, wandb", "peft/__init__.py": "", "datasets/a.json": "", "wandb/a": ""}
    assert uses(files, kind="import") == {"datasets": "train.py:1", "wandb": "train.py:1"}


def test_a_config_file_that_is_unpacked_gives_its_own_lines():
    files = {
        "train.py": """
            import argparse, yaml
            from transformers import TrainingArguments
            parser = argparse.ArgumentParser()
            parser.add_argument("--config", default="configs/a.yaml")
            with open(parser.parse_args().config) as stream:
                config = yaml.safe_load(stream)
            TrainingArguments(**config["training"])
        """,
        "configs/a.yaml": "model: gpt2\ntraining:\n  old: steps\n",
    }
    assert uses(files) == {"TrainingArguments(old)": "configs/a.yaml:3?"}


def test_models_are_found_in_constants_and_defaults():
    script = """
        import os
        from peft import PeftModel
        from transformers import AutoModelForCausalLM, AutoTokenizer
        from trl import SFTTrainer
        NAME = "org/first"
        AutoModelForCausalLM.from_pretrained(NAME)
        AutoModelForCausalLM.from_pretrained(os.getenv("MODEL", "org/second"))
        SFTTrainer(model="org/third")
        AutoTokenizer.from_pretrained("org/tokenizer")
        PeftModel.from_pretrained("org/adapter")
    """
    expected = {"org/first": "train.py:6", "org/second": "train.py:7?", "org/third": "train.py:8"}
    assert uses(script, kind="model") == expected
