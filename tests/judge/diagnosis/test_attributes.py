import pytest

from support.explain import cause, traceback

LACKS = "AttributeError: '{}' object has no attribute '{}'"
ACCUMULATION = "current_gradient_accumulation_steps"


@pytest.mark.parametrize(
    ("error", "name", "words"),
    [
        (LACKS.format("GRPOTrainer", ACCUMULATION), "transformers-name-too-new", "arrived in transformers 4.5"),
        (LACKS.format("_UnslothGRPOTrainer", ACCUMULATION), "transformers-name-too-new", "arrived in transformers 4.5"),
        (LACKS.format("CustomSeq2SeqTrainer", "tokenizer"), "transformers-name-removed", "in transformers 5.0.0"),
        (LACKS.format("LlamaAttention", "rotary_emb"), "transformers-name-removed", "in transformers 4.48.0"),
        (LACKS.format("Qwen2Config", "rope_theta"), "transformers-name-removed", "in transformers 5.0.0"),
        (LACKS.format("NomicBertModel", "get_extended_attention_mask"), "transformers-name-removed", "transformers 5."),
        (LACKS.format("SFTConfig", "max_seq_length"), "trl-name-removed", "in trl 0.20.0"),
        ("AttributeError: TokenizersBackend has no attribute batch_encode_plus", "transformers-name-removed", "5.0.0"),
    ],
)
def test_an_attribute_is_answered_as_an_import_is(error, name, words):
    found = cause(error)
    assert found.id == name
    assert words in found.cause


def test_the_package_that_wanted_it_is_named():
    text = traceback(LACKS.format("Qwen2Attention", "num_heads"), "some_tool/patch.py:forward:self.num_heads")
    found = cause(text, transformers="4.48.1")
    assert found.confidence == "certain"
    assert "upgrade some-tool" in found.fix.lower()


def test_an_exported_class_without_a_table_of_its_own_is_of_its_family():
    text = traceback("AttributeError: RobertaTokenizer has no attribute encode_plus", "train.py:main:run()")
    assert cause(text).id == "transformers-name-removed"


def test_an_attribute_that_arrived_long_before_the_log_is_not_put_down_to_an_unknown_version():
    error = LACKS.format("AcceleratorState", "parallelism_config")
    assert cause(error, trl="0.23.0").id == "accelerate-name-too-new"
    assert cause(error, trl="1.20.0") is None


def test_a_release_that_has_the_attribute_is_not_blamed():
    assert cause(LACKS.format("GRPOTrainer", ACCUMULATION), transformers="4.57.1") is None


def test_a_base_class_that_wants_a_new_attribute_shows_an_outdated_subclass():
    error = LACKS.format("ChatGLMConfig", "rope_parameters")
    found = cause(traceback(error, "transformers/modeling_rope_utils.py:validate:config.rope_parameters"))
    assert found.id == "subclass-outdated"
    assert found.confidence == "possible"
    assert "downgrade transformers to 4.57" in found.fix


@pytest.mark.parametrize(
    ("owner", "attribute"),
    [
        ("MyTrainer", "zzz"),
        ("Trainer", "model"),
        ("MyConfig", "pad_token_id"),
        ("MyAttention", "num_heads"),
        ("Linear", "lora_A"),
        ("LlamaModel", "generate"),
        ("MyTrainer", "accelerator"),
    ],
)
def test_the_scripts_own_mistake_is_not_put_down_to_a_version(owner, attribute):
    assert cause(traceback(LACKS.format(owner, attribute), f"my_trainer.py:run:self.{attribute}")) is None


def test_a_field_of_a_struct_is_one_of_its_attributes():
    error = "TypeError: Unexpected keyword argument 'guided_decoding'"
    found = cause(traceback(error, "some_tool/a.py:run:params = SamplingParams(**options)"))
    assert found.id == "vllm-name-removed"
