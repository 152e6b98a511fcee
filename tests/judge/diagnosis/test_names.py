import pytest

from support.explain import cause, traceback

KEYWORD = "TypeError: {}() got an unexpected keyword argument '{}'"
FILTERING = "cannot import name 'top_k_top_p_filtering' from 'transformers'"


def test_a_contract_names_both_sides_and_which_way_to_move_each():
    found = cause(traceback(f"ImportError: {FILTERING}", "trl/core.py:<module>:import x"))
    assert found.id == "contract-trl-transformers"
    assert found.confidence == "likely"
    assert found.fix == "Upgrade trl to 0.8.0 or later; or downgrade transformers to 4.38.2."


def test_known_versions_make_it_certain_and_the_fix_is_checked():
    found = cause(f"ImportError: {FILTERING}", trl="0.7.10", transformers="4.40.0")
    assert found.confidence == "certain"
    assert "Checked against the other versions given: pip install " in found.fix


def test_a_lazy_import_hides_the_user_and_the_contracts_name_it():
    message = f"RuntimeError: Failed to import trl.trainer because of the following error (look up):\n{FILTERING}"
    assert cause(traceback(message, "train.py:<module>:import x")).id == "contract-trl-transformers"


def test_the_scripts_own_import_is_not_blamed_on_a_package():
    text = traceback(f"ImportError: {FILTERING}", "train.py:<module>:from transformers import top_k_top_p_filtering")
    found = cause(text, trl="0.7.10")
    assert found.id == "transformers-name-removed"
    assert found.packages == ("transformers",)


@pytest.mark.parametrize(
    ("error", "name", "words"),
    [
        (KEYWORD.format("SFTTrainer.__init__", "tokenizer"), "trl-name-removed", "processing_class"),
        (KEYWORD.format("SFTConfig.__init__", "evaluation_strategy"), "transformers-name-removed", "eval_strategy"),
        (KEYWORD.format("LoraConfig.__init__", "use_dora"), "peft-name-too-new", "peft to 0.9.0 or later"),
        (KEYWORD.format("LlamaForCausalLM.__init__", "dtype"), "transformers-name-too-new", "4.56.0"),
        (KEYWORD.format("TrainingArguments.__init__", "learning_rat"), "keyword-in-no-release", "Remove"),
        (KEYWORD.format("MyTrainer.training_step", "num_items_in_batch"), "trainer-subclass-outdated", "=None"),
        ("ImportError: cannot import name 'AdamW' from 'transformers'", "transformers-name-removed", "torch.optim"),
        ("ImportError: cannot import name 'X' from 'datasets' (/work/datasets.py)", "package-shadowed", "rename"),
        ("ModuleNotFoundError: No module named 'sklearn'", "module-not-installed", "install scikit-learn"),
        ("ModuleNotFoundError: No module named 'helpers'", "module-not-found", "PYTHONPATH"),
        (
            "ImportError: tokenizers>=0.19,<0.20 is required for a normal functioning of this module, "
            "but found tokenizers==0.21.0.",
            "version-refused",
            "'tokenizers>=0.19,<0.20'",
        ),
    ],
)
def test_a_bare_error_is_looked_up(error, name, words):
    found = cause(error)
    assert found.id == name
    assert words in found.fix


def test_the_calling_line_names_the_class_for_an_old_python():
    text = traceback(KEYWORD.format("__init__", "eval_strategy"), "train.py:main:args = TrainingArguments(")
    assert cause(text).fix == "Upgrade transformers to 4.41.0 or later."


def test_an_unknown_name_is_put_down_to_the_older_package():
    text = traceback("AttributeError: module 'torch' has no attribute 'zzz'", "peft/a.py:f:torch.zzz")
    assert cause(text, torch="2.1.0", peft="0.17.0").fix.startswith("Upgrade torch;")
    assert cause(text, torch="2.9.0", peft="0.5.0").fix.startswith("Upgrade peft;")


@pytest.mark.parametrize(
    ("error", "name"),
    [
        ("TypeError: unsupported operand type(s) for |: 'type' and 'NoneType'", "python-does-not-fit"),
        ("ImportError: cannot import name 'Mapping' from 'collections'", "python-does-not-fit"),
        ("NameError: name 'torch' is not defined", "package-name-undefined"),
    ],
)
def test_errors_inside_a_package_that_no_script_can_cause(error, name):
    assert cause(traceback(error, "some_tool/a.py:<module>:x")).id == name
    assert cause(traceback(error, "train.py:<module>:x")) is None


def test_a_package_that_lacks_its_own_name_has_mixed_files():
    text = traceback("ImportError: cannot import name 'zzz' from 'peft.utils'", "peft/a.py:<module>:import zzz")
    assert cause(text).id == "package-files-mixed"


@pytest.mark.parametrize(
    "error",
    [
        "ImportError: cannot import name 'Net' from 'models' (/work/models.py)",
        "AttributeError: 'Trainer' object has no attribute 'trian'",
        "NameError: name 'modle' is not defined",
        KEYWORD.format("load_rows", "limit"),
    ],
)
def test_a_mistake_in_the_script_gets_no_answer(error):
    assert cause(traceback(error, "train.py:main:run()")) is None
