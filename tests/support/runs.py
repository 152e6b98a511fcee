import json
from pathlib import Path

from ftenv.database.database import load_database
from ftenv.readers.code.files import read_source
from ftenv.readers.run.configs import read_configs
from ftenv.readers.run.plan import read_plan

IMPORTS = "import os, torch, deepspeed; from transformers import *; from trl import GRPOConfig, SFTConfig, SFTTrainer\n"


def plan(script=None, launch=None, deepspeed=None, rows=None):
    """The plan of files written into the current folder. The script's own text starts on line 2."""
    texts = {"launch.yaml": launch, "ds.json": deepspeed and json.dumps(deepspeed, indent="\t")}
    configs = [Path(name) for name, text in texts.items() if text]
    for path in configs:
        path.write_text(texts[path.name])
    if script:
        Path("train.py").write_text(IMPORTS + script)
    source = read_source(Path("train.py"), "train.py") if script else None
    return plan_of(configs, source, rows)


def plan_of(configs, source=None, rows=None):
    database = load_database()
    return read_plan(read_configs(configs, database.configs), source, rows, database.packages)


def trainer(arguments="", model="", others=""):
    """Its arguments are on line 2, its model on line 3 and its Trainer on line 4."""
    return (
        f"args = TrainingArguments({arguments})\n"
        f"model = AutoModelForCausalLM.from_pretrained('tiny', {model})\n"
        f"Trainer(model, args, {others}).train()\n"
    )
