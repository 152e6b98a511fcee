"""The frameworks' symptoms and rules, where another answer competes or the wording alone would mislead."""

import pytest

from support.explain import cause, traceback

UNUSED = "ValueError: Some keys are not used by the HfArgumentParser: {}"
NO_CACHE = "ValueError: No available memory for the cache blocks."
ENGINE_DIED = "RuntimeError: Engine core initialization failed. See root cause above."
PARSER = "llamafactory/hparams/parser.py:get_train_args:raise ValueError(reason)"


@pytest.mark.parametrize(
    ("error", "name"),
    [
        (UNUSED.format(["do_train", "output_dir"]), "config-keys-of-other-command"),
        (UNUSED.format(["overwrite_output_dir"]), "arguments-not-recognised"),
        ("RuntimeError: CUDA out of memory occurred when warming up sampler", "vllm-out-of-memory-at-start"),
        ("RuntimeError: CUDA Error: out of memory at csrc/cumem_allocator.cpp:62", "vllm-out-of-memory-on-waking"),
        ("ValueError: vllm_tensor_parallel_size (3) must divide world size (8)", "parallel-size-does-not-divide"),
        ("ValueError: Resource pool global_pool: 8*2cannot be satisfied in this ray cluster", "ray-too-few-gpus"),
    ],
)
def test_the_answer_is_the_narrowest_that_fits(error, name):
    assert cause(traceback(error, "train.py:main:run()")).id == name


def test_the_death_of_an_engine_gives_way_to_its_reason():
    echo = traceback(ENGINE_DIED, "train.py:main:run()")
    reason = traceback(NO_CACHE, "vllm/v1/core/kv_cache_utils.py:check:raise ValueError(message)")
    assert cause(echo).id == "vllm-engine-died"
    assert cause(reason + echo).id == "vllm-kv-cache-too-small"


def test_a_refusal_is_quoted_only_from_a_frameworks_check_of_its_arguments():
    error = "ValueError: Cannot use LoRA with GaLore."
    assert cause(traceback(error, PARSER)).title.endswith("Cannot use LoRA with GaLore.")
    assert cause(traceback(error, "train.py:main:raise ValueError(reason)")) is None


@pytest.mark.parametrize(
    "error",
    [
        "AttributeError: 'int' object has no attribute 'mean'",
        "AttributeError: 'list' object has no attribute 'keys'",
        "TypeError: argument of type 'bool' is not iterable",
        "IndexError: pop from an empty deque",
        "KeyError: 'default'",
    ],
)
def test_an_everyday_error_in_a_script_is_not_put_down_to_a_framework(error):
    assert cause(traceback(error, "train.py:main:run()")) is None


def test_a_fault_of_one_model_is_blamed_only_at_the_releases_that_have_it():
    frames = ("transformers/models/qwen3_5/modeling_qwen3_5.py:forward:attend()", "flash_attn/ops.py:forward:run()")
    text = traceback("RuntimeError: CUDA error: an illegal memory access was encountered", *frames)
    assert cause(text, transformers="5.3.0").id == "transformers-qwen35-flash-position-ids"
    assert cause(text, transformers="5.4.0").id == "gpu-kernel-fault"
