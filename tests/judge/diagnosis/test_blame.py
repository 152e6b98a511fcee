import pytest

from ftenv.database.patterns import search_signature
from support.explain import cause, explained, traceback

pytestmark = pytest.mark.lengthy

RULE = """
id = "{id}"
severity = "error"
category = "version"
title = "It breaks"
cause = "c"
fix = "f"
signatures = ['widget_count is odd']
when = {{ packages = {{ {package} = ["{span}"] }} }}
evidence = [{{ kind = "reported", source = "https://tracker.example/1" }}]
"""
ODD = "RuntimeError: widget_count is odd"


@pytest.fixture
def explain_with(ftenv, tmp_path):
    def run(log, **rules):
        (tmp_path / "rules").mkdir(exist_ok=True)
        for name, (package, span) in rules.items():
            (tmp_path / f"rules/{name}.toml").write_text(RULE.format(id=name, package=package, span=span))
        return ftenv("explain", "-", "--json", "--matrices", tmp_path, stdin=log.encode()).json["findings"]

    return run


@pytest.mark.parametrize(
    ("signature", "text", "matches"),
    [
        (r"get_samples\(\)", "_fast_get_samples() failed", False),
        (r"get_samples\(\)", "Trainer.get_samples()x", True),
        ("signal 9", "signal 99", False),
        ("one|two", "none, twofold", False),
        (r"\w*Error: no", "ValueError: no", True),
        ("(?i)bus error", "BUS ERROR", True),
    ],
)
def test_a_signature_matches_whole_words(signature, text, matches):
    assert bool(search_signature(signature, text)) == matches


def test_a_replacement_with_a_longer_name_is_not_blamed_on_trl():
    error = "TypeError: _unsloth_get_batch_samples() takes 3 positional arguments but 4 were given"
    assert "trl-dpo-get-batch-samples-clash" not in [each.id for each in explained(error)]


@pytest.mark.parametrize(
    ("log", "severity"),
    [
        (traceback(ODD, "peft/a.py:f:g()"), "error"),
        (f"{ODD}\npeft==0.9.0", "error"),
        (f"{ODD} in peft", "error"),
        (ODD, "warning"),
        (traceback(ODD, "train.py:f:g()"), "warning"),
        (traceback(ODD, "datasets/a.py:f:g()"), "warning"),  # the frames above it may be peft's
        (traceback(ODD, "train.py:<module>:f()", "datasets/a.py:f:g()"), "info"),
    ],
)
def test_a_rule_blames_only_a_package_that_is_implicated(explain_with, log, severity):
    found = explain_with(log, odd=("peft", "<0.10"))[0]
    assert found["id"] == "odd"
    assert found["severity"] == severity


def test_a_package_is_implicated_by_one_that_requires_it(explain_with):
    (found,) = explain_with(traceback(ODD, "datasets/a.py:f:g()"), odd=("pyarrow", ">=21"))
    assert found["severity"] == "error"


def test_a_bug_that_lacks_a_version_is_offered_on_that_condition(explain_with):
    (found,) = explain_with(ODD, odd=("peft", "<0.10"))
    assert found["title"] == "It breaks (if you have peft<0.10)"
    assert found["confidence"] == "possible"


@pytest.mark.parametrize(
    ("clue", "first"),
    [
        ("[2024-03-10 12:00:01] starting", "early"),
        ("datasets==2.18.0", "early"),
        ("[2025-09-10 12:00:01] starting", "late"),
        ("Built on 2024-03-10", "late"),
    ],
)
def test_of_rules_that_tie_the_one_of_the_logs_time_comes_first(explain_with, clue, first):
    log = f"{clue}\n\n{traceback(ODD, 'peft/a.py:f:g()')}"
    findings = explain_with(log, early=("peft", "==0.9.0"), late=("peft", "==0.17.1"))
    assert findings[0]["id"] == first


@pytest.mark.parametrize("gap", ["...", "  [...]", "…", "5 frames", "[... skipping similar frames: f]", "<snip>"])
def test_a_frame_above_a_gap_is_not_the_caller(gap):
    error = "ImportError: cannot import name 'top_k_top_p_filtering' from 'transformers'"
    assert "upgrade fire" in cause(traceback(error, "fire/core.py:Fire:call()")).fix.lower()
    assert "fire" not in cause(traceback(f"{gap}\n{error}", "fire/core.py:Fire:call()")).fix


def test_source_that_python_leaves_out_is_no_gap():
    error = "...<5 lines>...\nImportError: cannot import name 'top_k_top_p_filtering' from 'transformers'"
    assert "upgrade other" in cause(traceback(error, "other/a.py:<module>:from transformers import (")).fix.lower()


def test_the_caller_is_the_first_frame_of_another_package():
    error = "TypeError: TrainingArguments.__init__() got an unexpected keyword argument 'evaluation_strategy'"
    frames = ("other/a.py:f:parser.parse_dict(given)", "transformers/hf_argparser.py:parse_dict:obj = dtype(**inputs)")
    assert "upgrade other" in cause(traceback(error, *frames)).fix


def test_where_the_caller_is_not_shown_its_known_users_are_named():
    found = cause("ImportError: cannot import name 'HybridCache' from 'transformers'")
    assert "If you have peft 0.17.1 or older" in found.fix


def test_a_framework_that_the_log_names_may_be_the_hidden_caller():
    error = "AttributeError: module 'transformers.models' has no attribute 'widget'"
    assert "upgrade unsloth" in cause(f"Unsloth: Will patch your computer\n{error}").fix
    assert "unsloth" not in cause(f"Unsloth: Will patch\n{traceback(error, 'train.py:f:models.widget')}").fix


def test_a_version_may_be_typed_with_an_extra(ftenv):
    ran = ftenv("explain", "-", "--json", stdin=f"{ODD}\n\ntrl[vllm]=0.19.0\n".encode())
    assert ran.json["environment"]["packages"] == {"trl": "0.19.0"}


def test_a_missing_module_is_not_answered_from_the_names_in_it():
    error = "ModuleNotFoundError: No module named 'vllm.v1.engine.utils'"
    found = cause(traceback(error, "verl/a.py:<module>:from vllm.v1.engine.utils import CoreEngineProcManager"))
    assert found.fix.startswith("Upgrade vllm to 0.9.2")


def test_a_running_framework_is_not_taken_for_one_that_fails_to_import():
    versions = {"llamafactory": "0.9.2", "transformers": "4.46.1"}
    assert cause(traceback(ODD, "llamafactory/__init__.py:<module>:check_all()"), **versions)
    assert cause(traceback(ODD, "llamafactory/launcher.py:<module>:launch()", "trl/a.py:f:g()"), **versions) is None


def test_an_upgrade_that_the_runs_python_cannot_take_says_so():
    error = "ImportError: cannot import name 'GRPOTrainer' from 'trl'"
    assert "needs a newer Python (>=3.9)" in cause(error, {"python": "3.8.10"}).fix
    assert "Python" not in cause(error, {"python": "3.11.7"}).fix


def test_whatever_fails_while_a_patcher_rewrites_source_is_the_patchers():
    error = "IndexError: list index out of range"
    assert cause(traceback(error, "unsloth/a.py:patch_trainer:last = lines[-2]")).id == "unsloth-out-of-step"
    assert cause(traceback("KeyError: 'loss'", "unsloth/a.py:<module>:f = PATCHES['loss']")).id == "unsloth-out-of-step"
    assert cause(traceback(error, "unsloth/a.py:first_turn:last = turns[-2]")) is None


def test_a_library_was_not_written_for_a_release_that_came_long_after_it():
    log = traceback("ImportError: cannot import name 'Qwen3Config' from 'transformers'", "trl/a.py:<module>:import x")
    assert cause(log, trl="0.17.0").id == "transformers-name-too-new"
    assert cause(log, trl="0.8.6").id != "transformers-name-too-new"


def test_a_module_that_every_release_has_is_no_matter_of_versions():
    assert cause("ModuleNotFoundError: No module named 'transformers.trainer'").id == "package-damaged"
