"""The bundled tables, on the uses that break real scripts."""

import pytest
from packaging.version import Version

from ftenv.database.database import load_database
from ftenv.database.frames.failures import NameTables, Parameters

AUTO = "transformers.AutoModelForCausalLM.from_pretrained"


@pytest.fixture(scope="module")
def tables():
    return NameTables(load_database())


def fails(failures, **versions):
    for combination in failures:
        installed = [Version(versions[package.replace("-", "_")]) for package in combination]
        if all(version in releases for version, releases in zip(installed, combination.values(), strict=True)):
            return True
    return False


def assert_boundary(failures, name, good, bad):
    top_module = name.partition(".")[0]
    assert not fails(failures, **{top_module: good})
    assert fails(failures, **{top_module: bad})


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("transformers.deepspeed.deepspeed_config", "4.45.2", "4.47.0"),
        ("transformers.models.qwen3.modeling_qwen3.Qwen3Attention", "4.51.0", "4.50.3"),
        ("transformers.models.llama.modeling_llama.LlamaFlashAttention2", "4.47.1", "4.48.0"),
        ("transformers.Trainer.get_batch_samples", "4.46.0", "4.45.2"),
        ("trl.trainer.utils.ConstantLengthDataset", "0.19.1", "0.20.0"),
        ("trl.ORPOTrainer", "0.28.0", "0.29.0"),
        ("peft.prepare_model_for_int8_training", "0.9.0", "0.10.0"),
        ("huggingface_hub.HfFolder", "0.36.2", "1.0.0"),
    ],
)
def test_names(tables, name, good, bad):
    assert_boundary(tables.name_failures(name), name, good, bad)


@pytest.mark.parametrize(
    "name",
    ["transformers", "transformers.__version__", "transformers.tokenization_utils.PreTrainedTokenizer", "numpy.float"],
)
def test_names_that_never_fail(tables, name):
    assert tables.name_failures(name) == ()


@pytest.mark.parametrize(
    ("callee", "keyword", "good", "bad"),
    [
        ("transformers.training_args.TrainingArguments", "evaluation_strategy", "4.50.3", "4.51.0"),
        ("transformers.Trainer.__init__", "tokenizer", "4.57.6", "5.0.0"),
        (AUTO, "load_in_8bit", "4.57.6", "5.0.0"),
        (AUTO, "use_auth_token", "4.57.6", "5.0.0"),
        (AUTO, "attn_implementation", "4.36.0", "4.35.2"),
        (AUTO, "dtype", "4.56.0", "4.45.2"),
        ("transformers.LlamaForCausalLM.from_pretrained", "load_in_8bit", "4.57.6", "5.0.0"),
        ("trl.trainer.sft_trainer.SFTTrainer", "dataset_text_field", "0.12.2", "0.13.0"),
        ("trl.ORPOTrainer", "tokenizer", "0.14.0", "0.26.0"),
        ("huggingface_hub.snapshot_download", "use_auth_token", "0.36.2", "1.0.0"),
    ],
)
def test_keywords(tables, callee, keyword, good, bad):
    assert_boundary(tables.keyword_failures(callee, keyword), callee, good, bad)


@pytest.mark.parametrize("keyword", ["low_cpu_mem_usage", "torch_dtype", "use_cache", "num_labels", "never_named"])
def test_keywords_that_no_loader_is_known_to_refuse(tables, keyword):
    assert tables.keyword_failures(AUTO, keyword) == ()


def test_a_missing_callee_is_not_a_refused_keyword(tables):
    failures = tables.keyword_failures("transformers.Qwen3ForCausalLM.from_pretrained", "dtype")
    assert not fails(failures, transformers="4.50.3")
    assert fails(failures, transformers="4.51.0")


def test_an_inherited_keyword_depends_on_both_packages(tables):
    failures = tables.keyword_failures("trl.SFTConfig", "warmup_ratio")
    assert fails(failures, trl="1.20.0", transformers="5.15.0")
    assert not fails(failures, trl="1.20.0", transformers="5.14.1")


def test_a_forwarded_keyword(tables):
    failures = tables.keyword_failures("peft.AutoPeftModelForCausalLM.from_pretrained", "load_in_4bit")
    assert fails(failures, peft="0.22.0", transformers="5.0.0")
    assert not fails(failures, peft="0.22.0", transformers="4.57.6")


def test_a_value_through_a_subclass(tables):
    failures = tables.value_failures("trl.SFTConfig", "optim", "adamw_hf")
    assert fails(failures, trl="0.17.0", transformers="4.50.0")
    assert not fails(failures, trl="0.17.0", transformers="4.49.0")
    assert tables.value_failures("trl.SFTConfig", "output_dir", "out") == ()


def test_an_attribute_may_come_from_either_package(tables):
    failures = tables.attribute_failures("trl.SFTTrainer", "tokenizer")
    assert fails(failures, trl="1.20.0", transformers="5.0.0")
    assert not fails(failures, trl="1.20.0", transformers="4.57.6")
    assert tables.attribute_failures("trl.SFTTrainer", "set_by_the_user") == ()


@pytest.mark.parametrize(
    ("method", "names", "required", "good", "bad"),
    [
        ("Trainer.compute_loss", "model inputs return_outputs", 2, "4.45.2", "4.46.0"),
        ("Seq2SeqTrainer.log", "logs", 1, "4.46.3", "4.47.0"),
        ("trainer.Trainer._get_train_sampler", "", 0, "4.51.3", "4.52.0"),
        ("Trainer._save_checkpoint", "model trial", 2, "4.47.0", "4.46.3"),
    ],
)
def test_overrides(tables, method, names, required, good, bad):
    parameters = Parameters(tuple(names.split()), len(names.split()), required, False, False)
    assert_boundary(tables.override_failures(f"transformers.{method}", parameters), "transformers", good, bad)


def test_a_callback_that_requires_the_tokenizer(tables):
    parameters = Parameters(("args", "state", "control", "tokenizer"), 4, 4, False, True)
    failures = tables.override_failures("transformers.TrainerCallback.on_evaluate", parameters)
    assert_boundary(failures, "transformers", "4.45.2", "4.46.0")


def test_a_call_does_not_count_where_the_subclass_replaces_its_caller(tables):
    parameters = Parameters((), 0, 0, False, False)
    inherited = tables.override_failures("trl.SFTTrainer._get_train_sampler", parameters)
    replaced = tables.override_failures("trl.PPOTrainer._get_train_sampler", parameters)
    assert fails(inherited, trl="0.17.0", transformers="4.52.0")
    assert not fails(replaced, trl="0.17.0", transformers="4.52.0")


def test_model_types(tables):
    assert_boundary(tables.model_type_failures("qwen3"), "transformers", "4.51.0", "4.50.3")
    assert tables.model_type_failures("gpt2") == ()
    assert tables.model_type_failures("unheard-of") == ({"transformers": frozenset(tables.releases("transformers"))},)
