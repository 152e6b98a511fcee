import pytest

from support.explain import cause, traceback

BAD_CALL = "TypeError: on_widget() missing 1 required positional argument: 'size'"
FRAMES = ("train.py:main:run()", "trl/a.py:run:self.begin()", "accelerate/b.py:begin:hook.on_widget(self)")


def test_two_libraries_that_meet_are_both_named_as_a_possibility():
    found = cause(traceback(BAD_CALL, *FRAMES))
    assert found.id == "libraries-disagree"
    assert found.confidence == "possible"
    assert found.packages == ("trl", "accelerate")
    assert "trl is likely behind" in found.cause


@pytest.mark.parametrize(
    ("versions", "reason", "fix"),
    [
        ({"trl": "0.8.6", "accelerate": "1.10.0"}, "trl is likely behind: trl is of April 2024", "Upgrade trl"),
        ({"trl": "0.11.4", "accelerate": "0.27.2"}, "accelerate is likely behind", "Upgrade accelerate"),
        ({"trl": "0.19.1", "accelerate": "1.0.1"}, "trl 0.19.1 declares accelerate>=1.4.0", "Upgrade accelerate"),
    ],
)
def test_versions_tell_which_is_behind(versions, reason, fix):
    found = cause(traceback(BAD_CALL, *FRAMES), **versions)
    assert reason in found.cause
    assert found.fix.startswith(fix)


def test_a_package_that_the_database_lacks_is_built_on_the_one_that_it_has():
    frames = ("accelerate/b.py:begin:self.go()", "plugin/a.py:go:hook.on_widget(self)")
    assert cause(traceback(BAD_CALL, *frames)).packages == ("plugin", "accelerate")


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("AttributeError: 'Widget' object has no attribute 'size'", "n = widget.size"),
        ("ValueError: too many values to unpack (expected 2)", "out, weights = self.attend(x)"),
    ],
)
def test_other_signs_of_a_changed_interface(error, code):
    assert cause(traceback(error, "trl/a.py:run:go()", f"accelerate/b.py:go:{code}")).id == "libraries-disagree"


@pytest.mark.parametrize(
    ("error", "frames"),
    [
        ("TypeError: my_reward() missing 1 required positional argument: 'answer'", ["trl/b.py:f:reward_func("]),
        ("TypeError: Widget.__init__() got an unexpected keyword argument 'sise'", ["trl/b.py:f:Widget(**given)"]),
        ("AttributeError: 'NoneType' object has no attribute 'size'", ["trl/b.py:f:row.size"]),
        ("AttributeError: 'Widget' object has no attribute 'size'", ["trl/b.py:f:g()", "train.py:g:widget.size"]),
        ("ValueError: too many values to unpack (expected 2)", ["trl/b.py:f:name, part = text.split(':')"]),
        ("TypeError: metrics() missing 1 required positional argument: 'labels'", ["trl/b.py:f:self.metrics(out)"]),
        ("TypeError: format_func() takes 0 positional arguments but 1 was given", ["trl/b.py:f:format_func(row)"]),
        ("TypeError: score() got an unexpected keyword argument 'extra'", ["verl/b.py:f:got = self.score("]),
        ("TypeError: score() got an unexpected keyword argument 'extra'", ["unsloth/b.py:f:reward_func(extra=1)"]),
        ("AttributeError: 'Rows' object has no attribute 'column_names'", ["trl/b.py:f:dataset.column_names"]),
        ("AttributeError: 'DatasetDict' object has no attribute 'select'", ["trl/b.py:f:rows.select(first)"]),
        ("TypeError: string indices must be integers, not 'str'", ["unsloth/b.py:f:role = turn['from']"]),
        ("TypeError: 'NoneType' object is not iterable", ["unsloth/chat_templates.py:f:for turn in turns:"]),
        ("ValueError: the batch is empty", ["trl/b.py:f:raise ValueError("]),
    ],
)
def test_what_the_users_data_or_code_can_cause_is_not_put_down_to_versions(error, frames):
    assert cause(traceback(error, "accelerate/a.py:run:go()", *frames)) is None


def test_a_launcher_is_not_one_of_the_two():
    assert cause(traceback(BAD_CALL, "fire/core.py:Fire:call()", FRAMES[-1])) is None


def test_a_slip_in_a_patchers_code_is_put_down_to_it():
    error = "TypeError: cannot unpack non-iterable NoneType object"
    assert cause(traceback(error, "unsloth/a.py:load:a, b = compile_all(")).id == "unsloth-out-of-step"
    assert cause(traceback("TypeError: give a list", "unsloth/a.py:load:raise TypeError(")) is None


@pytest.mark.parametrize(
    ("error", "requirement"),
    [
        ("ImportError: peft>=0.5, !=0.6.0 is required for a normal functioning of this module, but found peft==0.4.0.",
         "peft>=0.5,!=0.6.0"),
        ('RuntimeError: This model is new. Try `pip install --upgrade "transformers>=5.2.0"`.', "transformers>=5.2.0"),
        ("ValueError: Widgets require PyTorch >= 2.6.", "torch>=2.6"),
        ("ValueError: Please upgrade `peft` to at least v0.9.0 for widgets", "peft>=0.9.0"),
        ("ImportError: Widgets need accelerate version 1.2 or later", "accelerate>=1.2"),
    ],
)  # fmt: skip
def test_a_range_that_the_error_asks_for_becomes_the_fix(error, requirement):
    found = cause(error)
    assert found.id == "version-refused"
    assert f"pip install '{requirement}'" in found.fix


def test_a_bound_on_a_setting_is_no_version():
    assert cause("ValueError: sampling requires widgets >= 2") is None
