import pytest
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.judge.diagnosis.verdict import explain_text, open_case
from support.explain import cause, explained, traceback

MISMATCH = "RuntimeError: Tensors of the same index must be on the same device and the same dtype"
FSDP = "transformers-fsdp-no-sync-inverted"
AT_4_46 = (
    'File "/venv/site-packages/transformers/trainer.py", line 2534, in _inner_training_loop\nself.optimizer.step()\n'
)
OLD_DRIVER = "a.py:1: UserWarning: The NVIDIA driver on your system is too old (found version 11040).\n"
UNRELATED = traceback("ZeroDivisionError: division by zero", "train.py:main:1 / 0")
KILLED = "ERROR:torch.distributed.elastic:failed (exitcode: -9) local_rank: 0\n"
# For their examples, the history of the method also gives the release that changed it.
KNOWN_FROM_HISTORY = ("model-code-older-than-transformers", "remote-tokenizer-lacks-padding-side")


def ids(text, **versions):
    return [each.id for each in explained(text, **versions) if each.severity != "info"]


@pytest.mark.parametrize(
    ("error", "name"),
    [
        ("TypeError: Invalid function argument. Expected parameter `tensor` of type torch.Tensor", "drop-last"),
        (AT_4_46 + MISMATCH, FSDP),
        ("RuntimeError: Expected a 'cuda' device type for generator but found 'cpu'", "default-device"),
        ("RuntimeError: chunk expects at least a 1-dimensional tensor", "dataparallel"),
        ("AssertionError: {'status': 'NOT_AVAILABLE', 'ds_shape': (0, 64)}", "zero3-resize"),
        ("[launch.py] ['python'] exits with return code = -7", "shm"),
    ],
)
def test_the_core_failures(error, name):
    assert name in cause(error).id


def test_an_everyday_error_is_put_down_to_a_rule_only_at_its_version():
    assert ids(MISMATCH, transformers="4.46.2")[0] == FSDP
    assert FSDP not in ids(MISMATCH)
    assert FSDP not in ids(MISMATCH, transformers="4.47.1")


def test_the_frames_outweigh_a_version_that_a_post_mentions():
    case = open_case(AT_4_46 + MISMATCH, Environment({"transformers": Version("4.40.0")}), Target(), load_database())
    assert case.versions("transformers") == (Version("4.46.2"), Version("4.46.3"))


def test_of_rules_with_one_signature_the_frames_choose():
    error = "ModuleNotFoundError: No module named 'pkg_resources'"
    assert ids(traceback(error, "wandb/a.py:<module>:import x"))[0] == "wandb-pkg-resources-removed"
    assert "wandb-pkg-resources-removed" not in ids(traceback(error, "other/a.py:<module>:import x"))


def test_a_warning_explains_only_an_error_of_its_own_kind():
    assert ids(OLD_DRIVER) == ["driver-too-old"]
    assert ids(OLD_DRIVER + traceback("RuntimeError: No CUDA GPUs are available"))[0] == "driver-too-old"
    assert ids(OLD_DRIVER + KILLED) == ["killed-by-sigkill"]
    assert ids(OLD_DRIVER + "{'train_runtime': 9.1}") == []
    (noticed,) = explained(OLD_DRIVER + UNRELATED)
    assert noticed.id == "driver-too-old"
    assert noticed.severity == "info"
    assert noticed.confidence is None


def test_a_failed_build_is_explained_by_the_compilers_line():
    text = "nvcc fatal   : Unsupported gpu architecture 'compute_90'\n"
    assert ids(text + traceback("RuntimeError: Error building extension 'op'"))[0] == "build-nvcc-too-old"
    assert ids(text + UNRELATED) == []


def test_a_signal_is_the_cause_only_of_a_silent_death():
    assert ids(traceback("RuntimeError: Connection reset by peer") + KILLED)[0] == "killed-by-sigkill"
    assert ids(UNRELATED + KILLED) == []
    assert ids(f"Exception ignored in: <function close>\n{UNRELATED}\nKilled") == ["killed-by-sigkill"]
    assert [each.severity for each in explained("Segmentation fault (core dumped)")] == ["info"]


def test_a_fault_of_the_environment_is_not_the_cause_of_an_unrelated_error():
    versions = {"torch": "2.4.0", "torchvision": "0.20.1"}
    (noticed,) = explained(UNRELATED, **versions)
    assert noticed.id == "torchvision-torch-mismatch"
    assert noticed.severity == "info"
    at_import = traceback("RuntimeError: something new", "torchvision/a.py:<module>:load()")
    assert ids(at_import, **versions) == ["torchvision-torch-mismatch"]


def test_the_checked_fix_also_clears_the_next_failure():
    error = "ImportError: cannot import name 'clear_device_cache' from 'accelerate.utils.memory'"
    found = cause(error, peft="0.17.1", accelerate="0.21.0", transformers="4.37.2")
    command = found.fix.rpartition("pip install")[2]
    assert "peft==" in command or "transformers==" in command


def test_explain_text_gives_only_causes():
    def findings(text):
        return [each.id for each in explain_text(text, Environment({}), Target(), load_database()).findings]

    assert findings(OLD_DRIVER + KILLED) == ["killed-by-sigkill"]
    assert findings(OLD_DRIVER + UNRELATED) == []


@pytest.mark.lengthy
def test_symptoms_are_the_answers_to_their_own_examples():
    for symptom in load_database().symptoms:
        expected = "override-outdated" if symptom.id in KNOWN_FROM_HISTORY else symptom.id
        assert ids(symptom.examples[0])[:1] == [expected]


@pytest.mark.parametrize(
    ("gpus", "is_blamed"),
    [
        ([{"name": "V100", "capability": "7.0"}], True),
        ([{"name": "A100", "capability": "8.0"}], False),
        ([{"name": "A100", "capability": "8.0"}, {"name": "unknown card"}], True),
        ([], False),
    ],
)
def test_a_rule_about_capability_is_judged_as_doctor_judges_it(gpus, is_blamed):
    text = traceback("RuntimeError: FlashAttention only supports Ampere GPUs or newer.")
    found = explained(text, {"gpus": gpus}, flash_attn="2.8.3")
    assert ("flash-attn-needs-ampere" in [each.id for each in found]) == is_blamed
