from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from ftenv.database.database import load_database
from ftenv.database.folders import bundled_folder
from ftenv.database.models_lint import lint_models


@pytest.fixture(scope="module")
def table():
    return load_database().models


@pytest.mark.parametrize(
    ("name", "model_type", "quantization"),
    [
        ("meta-llama/Llama-3.2-3B-Instruct", "llama", None),
        ("meta-llama/Llama-3.2-90B-Vision", "mllama", None),
        ("TheBloke/Llama-2-7B-Chat-GPTQ", "llama", "gptq"),
        ("Qwen/Qwen2.5-7B-Instruct-GPTQ-Int4", "qwen2", "gptq"),
        ("Qwen/Qwen3-32B-AWQ", "qwen3", "awq"),
        ("Qwen/Qwen3-8B-FP8", "qwen3", None),
        ("unsloth/Qwen3-30B-A3B-unsloth-bnb-4bit", "qwen3_moe", "bitsandbytes"),
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "qwen2", None),
        ("/data/gemma_3_12b_it/config.json", "gemma3", None),
    ],
)
def test_a_name_gives_its_family(table, name, model_type, quantization):
    guess = table.guess(name)
    assert guess.model_type == model_type
    assert guess.quantization == quantization


@pytest.mark.parametrize(
    "name",
    [
        "nvidia/Llama-3_3-Nemotron-Super-49B-v1",
        "xtuner/llava-llama-3-8b",
        "unsloth/Qwen3-8B-GGUF",
        "Qwen/Qwen3-ASR-1.7B",
        "Qwen/Qwen-7B",
        "microsoft/Phi-3-small-8k-instruct",
        "microsoft/Phi-4-multimodal-instruct",
        "THUDM/glm-4-9b-chat",
        "allenai/OLMo-7B",
        "Qwen3-8B/checkpoint-500",
    ],
)
def test_a_name_that_only_resembles_a_family_gives_none(table, name):
    assert table.guess(name) is None


@given(name=st.text("qwen3-8b./", max_size=20))
def test_an_unknown_word_rules_every_family_out(table, name):
    assert table.guess(f"{name}Qwen3-8B-novel") is None
    assert table.guess(f"{name}/Qwen3-8B").model_type == "qwen3"


def test_a_family_may_bring_code_or_another_language_model(table):
    assert table.guess("deepseek-ai/DeepSeek-V2-Lite").has_remote_code
    assert table.guess("mistralai/Ministral-3-3B-Instruct-2512").text_type == "ministral3"


def test_a_quantizations_packages_depend_on_transformers(table):
    assert table.packages_for("gptq") == ("optimum", "gptqmodel")
    assert table.packages_for("gptq", Version("4.48.3")) == ("optimum", "auto-gptq")
    assert table.packages_for("awq", Version("4.57.6")) == ("autoawq",)
    assert table.packages_for("awq", Version("5.0.0")) == ("gptqmodel",)
    assert table.packages_for("mxfp4") == ()
    assert table.packages_for(None) == ()


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("'qwq-32b'", "'qwq-(32b'", "pattern 'qwq-(32b': missing )"),
        ("'qwq-32b'", "'qwq-33b'", "Qwen/QwQ-32B matches no family, and is an example of qwen2"),
        ("'qwq-32b'", "'qwq-32b', 'qwen3-8b'", "Qwen/Qwen3-8B matches qwen2, and is an example of qwen3"),
        ('method = "aqlm"', 'method = "other"', "quantization aqlm needs one row without `transformers`, and has 0"),
        ('["autoawq"]', '["AutoAWQ"]', "AutoAWQ is not a normalized package name"),
    ],
)
def test_a_users_table_is_linted(old, new, problem):
    Path("models.toml").write_text((bundled_folder() / "models.toml").read_text().replace(old, new))
    (found,) = lint_models(load_database(Path()).models)
    assert found.startswith(problem)
