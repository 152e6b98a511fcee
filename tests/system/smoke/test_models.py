"""The scenarios that train a shrunken model of the lock's architectures."""

import shutil
from pathlib import Path

import pytest

from ftenv.core.errors import InputError
from ftenv.core.model import ModelFacts
from ftenv.system.smoke.scenarios import chosen_scenarios, refuse_unknown, verifying_scenarios

MODELS = (
    ModelFacts("Qwen/Qwen3-8B", "qwen3"),
    ModelFacts("Qwen/Qwen3-4B", "qwen3"),
    ModelFacts("./unknown"),
    ModelFacts("./own", "own", has_remote_code=True),
    ModelFacts("./vision", "mistral3", text_type="ministral3"),
)
OF_MODELS = ("model:qwen3", "remote-model:own", "model:mistral3+ministral3")

LOCKED = """
[[models]]
name = "google/gemma-4-E2B-it"
model_type = "gemma4"
"""


def test_each_architecture_is_trained_once_and_last():
    assert verifying_scenarios((), MODELS) == (*verifying_scenarios(()), *OF_MODELS)
    assert chosen_scenarios((), {"lora"}, MODELS)[-3:] == OF_MODELS
    assert chosen_scenarios(["all"], (), MODELS)[-3:] == OF_MODELS
    assert chosen_scenarios(["model:t5", "ddp"], (), MODELS) == ("devices", "ddp", "model:t5")


def test_a_type_must_be_a_plain_name():
    with pytest.raises(InputError, match="Did you mean model:TYPE"):
        refuse_unknown(["model"], {})
    with pytest.raises(InputError, match="is not a model's type"):
        chosen_scenarios((), (), [ModelFacts("edited", "../x")])


def test_smoke_takes_the_models_from_the_lock(ftenv, lock, venv):
    lock("torch", "--gpu", "cpu")
    with Path("ftenv.lock").open("a") as file:
        file.write(LOCKED)
    venv(folder=".venv")
    assert "zero3, model:gemma4" in " ".join(ftenv("smoke", "--verbose").err.split())


@pytest.mark.slow
def test_real_architectures_train_skip_or_fail(ftenv, project, plant):
    plant(
        """
        def refuse(self, *_, **__):
            raise ValueError("the sizes do not fit")
        torch.nn.Conv1d.forward = refuse
        """
    )
    trained = ["model:qwen3_moe", "model:gemma4", "model:mistral3+ministral3", "model:t5", "remote-model:phi3"]
    skipped = ["remote-model:own", "model:vit", "model:convbert"]
    names = ",".join([*trained, *skipped, "model:qwen99"])
    ran = ftenv("smoke", project, "--scenario", names, "--nproc-per-node", "1", "--json")
    shutil.rmtree(Path(ran.json["log"]).parent)
    scenarios = {each["name"]: each for each in ran.json["scenarios"]}

    assert [name for name in ran.json["passed"] if "model:" in name] == trained, ran.err
    gemma = scenarios["model:gemma4"]
    assert gemma["proofs"][0].startswith("Gemma4ForConditionalGeneration with ")
    assert gemma["losses"][-1] < 0.9 * gemma["losses"][0]
    assert scenarios["remote-model:phi3"]["notes"] == [
        "this is transformers' class, and the model's own code was not run"
    ]

    assert [scenarios[name]["outcome"] for name in skipped] == ["skipped"] * 3
    assert scenarios["remote-model:own"]["detail"].endswith("and the model's own code is not run")
    assert scenarios["model:vit"]["detail"] == "vit has no head that trains on text alone"
    assert scenarios["model:convbert"]["detail"] == "it cannot be shrunk (ValueError: the sizes do not fit)"

    assert ran.status == 1
    assert ran.json["error"].endswith("has no model type qwen99, so it cannot build this model")
