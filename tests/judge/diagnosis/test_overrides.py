import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftenv.judge.diagnosis.bad_calls import BadCall
from ftenv.judge.diagnosis.overrides import overrides
from support.explain import case_of, traceback

TOO_MANY = "TypeError: {}() takes {} positional arguments but {} were given"
MISSING = "TypeError: {}() missing 1 required positional argument: '{}'"
KEYWORD = "TypeError: {}() got an unexpected keyword argument '{}'"
TWICE = "TypeError: {}() got multiple values for argument '{}'"


def answer(text, **versions):
    """The finding of this line of reasoning alone, since a rule may know more of the same error."""
    return next((each.finding for each in overrides(case_of(text, **versions))), None)


@pytest.mark.parametrize(
    ("error", "change", "way_back"),
    [
        (TOO_MANY.format("MyTrainer.log", 2, 3), "Trainer.log gained start_time in transformers 4.47.0", "4.46.3"),
        (TOO_MANY.format("MyTrainer._get_train_sampler", 1, 2), "in transformers 4.52.0", "4.51.3"),
        (KEYWORD.format("compute_loss", "num_items_in_batch"), "in transformers 4.46.0", "4.45.2"),
        (MISSING.format("MyTrainer._save_checkpoint", "metrics"), "lost metrics in transformers 4.47.0", "4.46.3"),
        (MISSING.format("MyCallback.on_step_end", "tokenizer"), "TrainerCallback.on_step_end", "4.45.2"),
        (KEYWORD.format("LlamaAttention_fast_forward", "cache_position"), "LlamaAttention.forward gained", "4.37.2"),
        (TOO_MANY.format("Trainer._save_checkpoint", 3, 4), "lost metrics in transformers 4.47.0", "4.46.3"),
        (MISSING.format("LlamaAttention.forward", "position_embeddings"), "in transformers 4.48.0", "4.47.1"),
        (TWICE.format("LlamaAttention.forward", "attention_mask"), "LlamaAttention.forward", "transformers"),
    ],
)
def test_the_boundary_and_the_way_back(error, change, way_back):
    found = answer(error)
    assert change in found.cause
    assert way_back in found.fix


def test_a_replacement_is_put_down_to_the_package_in_its_name():
    found = answer(TOO_MANY.format("_unsloth_get_batch_samples", 3, 4))
    assert found.fix == "Upgrade unsloth and unsloth-zoo; or downgrade transformers to 4.49.0."


def test_an_override_is_put_down_to_the_package_that_started_the_run():
    frames = ["some_tool/run.py:main:trainer.train()", "transformers/trainer.py:_maybe_log:self.log(logs, start_time)"]
    found = answer(traceback(TOO_MANY.format("CustomTrainer.log", 2, 3), *frames))
    assert found.fix.startswith("Upgrade some-tool, if that code is part of it; or give log the parameters")


def test_a_frameworks_mixin_is_taken_for_an_override():
    found = answer(TOO_MANY.format("SwiftMixin._maybe_log_save_evaluate", 7, 8))
    assert found.fix.startswith("Upgrade ms-swift; or downgrade transformers")


def test_a_librarys_name_in_a_subclass_does_not_make_it_the_owner():
    assert "peft" not in answer(TOO_MANY.format("MyPeftTrainer.log", 2, 3)).fix


def test_an_override_in_a_covered_package_is_that_packages():
    assert answer(TOO_MANY.format("DPOTrainer.log", 2, 3)).fix.startswith("Upgrade trl; or downgrade transformers")


def test_a_subclass_of_any_name_is_found_by_the_calling_line():
    frame = "sentence_transformers/SentenceTransformer.py:__init__:modules = self._load_sbert_model("
    found = answer(traceback(KEYWORD.format("OWN._load_sbert_model", "token"), frame))
    assert "downgrade sentence-transformers to 2.2.2" in found.fix


def test_a_method_without_its_class_is_found_by_its_parameter():
    found = answer(MISSING.format("on_init_end", "trainer"))
    assert found.packages == ("sentence-transformers",)


def test_a_call_that_is_ahead_of_the_library_asks_for_an_upgrade():
    text = traceback(TOO_MANY.format("Trainer.log", 2, 3), "train.py:log:super().log(logs, start_time)")
    assert answer(text).fix == "Upgrade transformers to 4.47.0 or later."


def test_a_release_whose_signature_fits_is_not_blamed():
    assert answer(TOO_MANY.format("MyTrainer.log", 2, 3), transformers="4.45.2") is None


@pytest.mark.parametrize(
    ("error", "frame"),
    [
        (MISSING.format("accuracy_reward", "solution"), "trl/trainer/grpo_trainer.py:rewards:output = reward_func("),
        (TOO_MANY.format("compute_metrics", 1, 2), "transformers/trainer.py:loop:self.compute_metrics(a, b)"),
        (KEYWORD.format("MyTrainer.compute_loss", "num_itms"), "transformers/trainer.py:step:self.compute_loss("),
        (KEYWORD.format("MyModel.forward", "labels"), "transformers/trainer.py:compute_loss:model(**inputs)"),
        (TOO_MANY.format("MyTrainer.log", 2, 3), "train.py:main:trainer.log(logs, step)"),
        (TOO_MANY.format("write_log", 2, 3), "some_tool/a.py:main:write_log(a, b, c)"),
        (MISSING.format("SFTTrainer.__init__", "model"), "train.py:main:SFTTrainer()"),
        (TWICE.format("Trainer.__init__", "model"), "train.py:main:Trainer(net, model=net)"),
    ],
)
def test_a_users_own_mistake_is_not_put_down_to_a_version(error, frame):
    assert answer(traceback(error, frame)) is None


@settings(max_examples=25, derandomize=True)
@given(st.integers(0, 3), st.integers(0, 2), st.integers(0, 7))
def test_pythons_own_words_are_read(required, optional, given_count):
    names = [f"p{number}" for number in range(required + optional)]
    function = eval(f"lambda {', '.join([*names[:required], *(f'{name}=0' for name in names[required:])])}: None")
    function.__qualname__ = "Owner.method"
    try:
        function(*range(given_count))
    except TypeError as error:
        call = BadCall.parse(str(error))
        if given_count < required:
            assert call == BadCall("Owner", "method", missing=tuple(names[given_count:required]))
        else:
            assert call == BadCall("Owner", "method", takes=len(names), given=given_count)
