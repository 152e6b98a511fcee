from support.explain import cause, traceback


def test_a_library_that_skipped_an_import_needs_the_names_package():
    found = cause(traceback("NameError: name 'PeftConfig' is not defined", "trl/a.py:f:PeftConfig()"))
    assert found.confidence == "likely"
    assert found.fix.startswith("Install peft")


def test_the_release_that_brought_the_name_is_given():
    found = cause(traceback("NameError: name 'DataLoaderConfiguration' is not defined", "transformers/a.py:f:g()"))
    assert "upgrade accelerate to 0.28.0 or later" in found.fix


def test_without_frames_it_may_be_the_scripts_own_omission():
    found = cause("NameError: name 'LoraConfig' is not defined")
    assert found.category == "code"
    assert "from peft import LoraConfig" in found.fix


def test_a_scripts_own_variable_gets_no_answer():
    assert cause("NameError: name 'tokenizer' is not defined") is None


def test_a_name_that_is_imported_from_the_wrong_package_is_no_matter_of_versions():
    found = cause("ImportError: cannot import name 'SFTTrainer' from 'peft'")
    assert found.category == "code"
    assert found.fix == "Import it from trl."
