import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ftenv.commands.code import CodeRequest, read_needs
from ftenv.core.errors import InputError
from ftenv.core.place import Place
from ftenv.core.run.plan import RunPlan
from ftenv.core.run.run import Run
from ftenv.core.run.setting import Table
from ftenv.database.configs import lint_configs
from ftenv.database.database import load_database
from ftenv.database.folders import bundled_folder
from ftenv.readers.run.configs import find_framework_configs, read_configs
from ftenv.readers.run.frameworks import framework_config
from support.code import write
from support.runs import plan_of

AXOLOTL = "base_model: Qwen/Qwen3-8B\nsequence_len: 512\n"
FACTORY = "model_name_or_path: Qwen/Qwen3-8B\nstage: sft\ndataset: mine\ndo_train: true\n"
FACTORY_V1 = "model: Qwen/Qwen3-8B\ntrain_dataset: mine.yaml\ncutoff_len: 512\n"
SWIFT = "model: Qwen/Qwen3-8B\ndataset: [mine]\nnum_train_epochs: 1\n"
TRL = "model_name_or_path: Qwen/Qwen3-8B\ndataset_name: mine\n"
FORMATS = load_database().configs


def plan(text, rows=None):
    Path("run.yaml").write_bytes(text.encode())
    return plan_of([Path("run.yaml")], rows=rows)


def needs(text, **request):
    write({"run.yaml": text})
    configs = read_configs([Path("run.yaml")], FORMATS)
    return read_needs(CodeRequest(configs=configs, offline=True, **request), load_database()).needs


@pytest.mark.parametrize(
    ("text", "package", "features"),
    [
        (AXOLOTL + "bf16: auto\nadapter:\ndeepspeed:\nfsdp:\nval_set_size: 0.0", "axolotl", ""),
        (AXOLOTL + "adapter: qlora\nflash_attention: true\nbf16: true\nfp16: true", "axolotl", "qlora flash-attn bf16"),
        (AXOLOTL + "fsdp_version: 2\nfsdp_config: {offload_params: true}", "axolotl", "fsdp fsdp2 offload"),
        (AXOLOTL + "plugins: [axolotl.integrations.liger.LigerPlugin]\nrl: dpo", "axolotl", "liger dpo"),
        (AXOLOTL + "rl: grpo\ntrl: {use_vllm: true}\nbf16: ${BF16}\nstreaming: 'False'", "axolotl", "grpo vllm"),
        (FACTORY + "quantization_bit: 4.0", "llamafactory", "lora qlora grad-checkpointing"),
        (FACTORY + "quantization_bit: 4\nquantization_method: hqq", "llamafactory", "lora grad-checkpointing"),
        (FACTORY + "finetuning_type: full\ndisable_gradient_checkpointing: true\nfp16: true", "llamafactory", "fp16"),
        (FACTORY_V1 + "peft_config: {name: lora}", "llamafactory", "lora"),
        (SWIFT + "torch_dtype: bfloat16", "ms-swift", "lora bf16 grad-checkpointing"),
        (
            SWIFT + "train_type: full\ndeepspeed: zero3_offload\ngradient_checkpointing: false",
            "ms-swift",
            "deepspeed zero3 offload",
        ),
        (TRL + "use_peft: true\nload_in_4bit: true\ngradient_accumulation_steps: 4", "trl", "lora qlora grad-accum"),
        (TRL + "accelerate_config: zero2\npacking: true", "trl", "deepspeed zero2 packing"),
    ],
)
def test_a_file_shows_its_framework_and_features(text, package, features):
    found = plan(text)
    assert found.run.framework.package == package
    assert found.run.framework.model.value == "Qwen/Qwen3-8B"
    assert found.features == set(features.split())


def test_a_file_from_windows_reads_the_same():
    text = AXOLOTL + "adapter: qlora\n"
    assert plan("\ufeff" + text.replace("\n", "\r\n")).signs == plan(text).signs
    assert str(plan(text).signs["qlora"].place) == "run.yaml, line 3"


def test_the_files_that_it_names_are_read():
    write({"ds.json": '{"zero_optimization": {"stage": 3}}', "launch.yaml": "distributed_type: FSDP"})
    assert "zero3" in plan(FACTORY + "deepspeed: ds.json").features
    assert "fsdp" in plan(TRL + "accelerate_config: launch.yaml").features
    missing = plan(AXOLOTL + "deepspeed: absent.json")
    assert missing.features == {"deepspeed"}
    assert "absent.json was not found" in missing.unread[0].reason


def test_a_file_of_two_frameworks_is_refused():
    with pytest.raises(InputError, match=r"LLaMA-Factory's \(stage, dataset\) and trl's \(use_peft\)"):
        plan(FACTORY + "use_peft: true")


@pytest.mark.parametrize(
    "text",
    [
        "on: push\njobs: {test: {runs-on: ubuntu}}",
        "services: {model: {image: x}}",
        "model: {name: x}\ntuner_type: lora",
        "model: resnet\ndataset: cifar",
        "sequence_len: 5",
    ],
)
def test_other_yaml_is_no_frameworks(text):
    with pytest.raises(InputError, match="Axolotl's has base_model and sequence_len"):
        plan(text)
    assert list(find_framework_configs([Path()], FORMATS)) == []


def test_keys_that_other_programs_share_count_only_in_a_named_file():
    write({"a.yaml": TRL, "b.yml": AXOLOTL, "broken.yaml": "a: [", "c.yaml": SWIFT})
    assert [config.file for config in find_framework_configs([Path()], FORMATS)] == ["b.yml"]


def test_it_needs_its_framework_its_model_and_its_packages():
    found = needs(FACTORY + "flash_attn: fa2\nreport_to: [wandb]\nuse_unsloth: true")
    sure = {package.names[0]: package.is_sure for package in found.packages}
    assert sure == {"llamafactory": True, "peft": True, "wandb": True, "unsloth": True, "flash-attn": False}
    assert [model.model_type for model in found.models] == ["qwen3"]
    assert "dataparallel" in found.unused
    assert [model.model_type for model in needs(FACTORY, models=["google/flan-t5-base"]).models] == ["t5"]


def test_a_folder_without_training_code_gives_its_configs():
    write({"one/a.yaml": AXOLOTL, "two/a.yaml": AXOLOTL, "two/b.yaml": FACTORY})
    one, two = (read_needs(CodeRequest([Path(name)], offline=True), load_database()).needs for name in ("one", "two"))
    assert [package.names for package in one.packages] == [("axolotl",)]
    assert not two.packages
    assert "several frameworks" in two.unread[0].reason


def test_the_lint_names_each_mistake():
    Path("ours").mkdir()
    path = Path(shutil.copy(bundled_folder() / "configs.toml", "ours"))
    text = path.read_text().replace('["qlora"] },\n', '["qlra"] },\n', 1).replace('["fa2"]', '["FA2"]')
    path.write_text(text.replace("{ fp16 = false }", "{ fp15 = false }"))
    database = load_database(Path("ours"))
    assert list(lint_configs(database.configs, database.features)) == [
        "Axolotl: signs[1] has the unknown feature qlra",
        "Axolotl: fp15 is not among the arguments",
        "LLaMA-Factory: signs[4] has a pattern that is not in lower case",
    ]


KEYS = sorted({*FORMATS.arguments, *(key for each in FORMATS.frameworks for sign in each.signs for key in sign.when)})
SCALARS = st.none() | st.booleans() | st.integers(-1, 8) | st.sampled_from(["", "auto", "lora", "zero3", "${A}"])
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.just("name"), SCALARS)


@settings(max_examples=40, derandomize=True)
@given(st.sampled_from([AXOLOTL, FACTORY, FACTORY_V1, SWIFT, TRL]), st.dictionaries(st.sampled_from(KEYS), VALUES))
def test_any_values_give_only_known_features(start, extra):
    with suppress(InputError):  # the keys may be of several frameworks
        table = Table.of(extra | yaml.safe_load(start), Place("run.yaml", 1))
        config = framework_config(table, FORMATS, is_named=True)
        signs = RunPlan(Run(script=config.script, framework=config)).signs
        assert signs.keys() <= load_database().features.features.keys()
