import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftenv.core.errors import InputError
from ftenv.readers.model_config import ModelConfig, parse_model_config
from ftenv.readers.model_name import may_be_hub_id

KEYS = st.sampled_from(
    ["model_type", "text_config", "quantization_config", "quant_method", "auto_map", "peft_type", "load_in_4bit"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text("a./-\n", max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


def parse(data):
    return parse_model_config(json.dumps(data), "config.json")


@pytest.mark.parametrize(
    ("data", "quantization"),
    [
        ({"quantization_config": {"quant_method": "gptq", "bits": 4}}, "gptq"),
        ({"quantization_config": {"load_in_8bit": True, "load_in_4bit": False}}, "bitsandbytes"),
        ({"text_config": {"quantization_config": {"quant_method": "compressed-tensors"}}}, "compressed-tensors"),
        ({"quantization_config": {"group_size": 64, "bits": 4}}, None),
        ({"quantization_config": None}, None),
    ],
)
def test_quantization(data, quantization):
    assert parse(data).quantization == quantization


def test_only_another_familys_language_model_is_named():
    assert parse({"model_type": "mistral3", "text_config": {"model_type": "ministral3"}}).text_type == "ministral3"
    assert parse({"model_type": "gemma3", "text_config": {"model_type": "gemma3_text"}}).text_type is None


def test_what_transformers_writes_beyond_json_is_read():
    assert parse({"model_type": "mamba2", "time_step_limit": [0.0, float("inf")]}) == ModelConfig("mamba2")


def test_code_in_another_repository_is_not_the_models_own():
    config = parse({"auto_map": {"AutoConfig": "me/base--config.X", "AutoModel": "model.X", "Other": "model.Y"}})
    assert config.own_modules == ("model",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "is empty"),
        ("[]", "holds no JSON object"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ('{"model_type": "../x"}', "model_type must be a short name"),
        ('{"peft_type": "LORA", "base_model_name_or_path": null}', "has no base_model_name_or_path"),
        ("version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
)
def test_a_broken_config_is_named(text, cause):
    with pytest.raises(InputError, match=rf"config\.json.*{cause}"):
        parse_model_config(text, "config.json")


@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_config_is_read_or_refused(data):
    with suppress(InputError):
        config = parse(data)
        assert config.model_type == (data.get("model_type") or None)
        assert not any(set(module) & set("./") for module in config.own_modules)


def test_hub_ids_and_paths():
    ids = ["gpt2", "Qwen/Qwen2.5-0.5B", "01-ai/Yi-6B", "microsoft/phi-1_5", "databricks/dolly-v2-3b"]
    paths = ["outputs/run1", "sft/checkpoint-500", "saved_models/a", "path/to", "a/config.json", "$HOME/a", "a/b/c"]
    assert list(filter(may_be_hub_id, ids + paths)) == ids


@given(st.text("ab/.-~\\?#% \n", max_size=8))
def test_a_hub_id_stays_within_its_place_in_a_url(name):
    if may_be_hub_id(name):
        assert name.count("/") <= 1
        assert set(name) <= set("ab/.-")
        assert all(part[0] in "ab" for part in name.split("/"))
