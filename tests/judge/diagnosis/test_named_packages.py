"""Patchers and compiled extensions are known from the database, so a user's data can add one."""

import pytest

from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.database.folders import bundled_folder
from ftenv.judge.diagnosis.verdict import explain_text
from support.explain import cause, traceback

MORE_PACKAGES = """
[compiled.quick-scan]
when = "install"
build_variables = { QUICK_SCAN_BUILD = "1" }
evidence = [{ kind = "derived", source = "our fork, setup.py" }]

[patchers.turbo]
helpers = ["turbo-parts"]
generated_folder = "turbo_generated"
class_prefix = "Turbo"
evidence = [{ kind = "derived", source = "our fork" }]

[patchers.solo]
helpers = []
generated_folder = "solo_generated"
class_prefix = "Solo"
evidence = [{ kind = "derived", source = "our fork" }]
"""
UNDEFINED = "NameError: name 'x' is not defined"
NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
SYMBOL = "ImportError: /venv/site-packages/{}.cpython-311.so: undefined symbol: _ZN3c104impl3fooEv"
UNLOADABLE = "OSError: Could not load this library: /venv/site-packages/{}/_C.so"
TOKENIZER = "TypeError: {}.__init__() got an unexpected keyword argument 'tokenizer'"


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    """A function that gives the cause of a log by a user's folder, which names more packages."""
    folder = tmp_path_factory.mktemp("ours")
    (folder / "packages.toml").write_text(bundled("packages.toml") + MORE_PACKAGES)
    extensions = bundled("extensions.toml")
    extensions = extensions.replace("[kernels.markers]", '[kernels.markers]\nour-ops = "csrc/our_kernels"')
    extensions = extensions.replace('["torchao"]', '["torchao", "our-ops"]')
    (folder / "extensions.toml").write_text(extensions)
    database = load_database(folder)

    def first_cause(text):
        return explain_text(text, Environment({}), Target(), database).findings[0]

    return first_cause


def bundled(name):
    return (bundled_folder() / name).read_text()


def test_the_bundled_patcher():
    found = cause(traceback(UNDEFINED, "unsloth_zoo/a.py:f:x"))
    assert found.id == "unsloth-out-of-step"
    assert found.packages == ("unsloth", "unsloth-zoo")
    assert found.cause.endswith("the releases that it was made for, and with the matching unsloth-zoo.")
    assert found.fix.startswith(
        "Upgrade unsloth and unsloth-zoo together (pip install -U unsloth unsloth-zoo), delete unsloth_compiled_cache "
    )
    assert cause(TOKENIZER.format("_UnslothSFTTrainer")).id == "trl-name-removed"


def test_the_bundled_extensions():
    assert "FLASH_ATTENTION_FORCE_BUILD=TRUE pip install" in cause(SYMBOL.format("flash_attn_2_cuda")).fix
    assert cause(UNLOADABLE.format("torchao")).id == "torchao-torch-mismatch"
    assert cause(UNLOADABLE.format("torchaudio")).id == "torchaudio-torch-mismatch"
    assert cause(traceback(NO_KERNEL, "xformers/_flash_attn/a.py:f:g()")).packages == ("xformers",)


@pytest.mark.parametrize("error", [UNDEFINED, "ImportError: cannot import name 'zzz' from 'torch'"])
def test_a_users_patcher_is_out_of_step(ours, error):
    text = traceback(error, "turbo_parts/a.py:f:x")
    assert cause(text).id != "turbo-out-of-step"
    found = ours(text)
    assert found.id == "turbo-out-of-step"
    assert found.packages == ("turbo", "turbo-parts")
    assert "(pip install -U turbo turbo-parts), delete turbo_generated" in found.fix


def test_a_patcher_may_have_no_helpers(ours):
    found = ours(traceback(UNDEFINED, "solo/a.py:f:x"))
    assert found.cause.endswith("the releases that it was made for.")
    assert found.fix.startswith("Upgrade solo (pip install -U solo), delete solo_generated")


def test_a_class_of_a_users_patcher_is_looked_up_without_its_prefix(ours):
    text = TOKENIZER.format("TurboSFTTrainer")
    assert cause(text) is None
    assert ours(text).id == "trl-name-removed"


def test_a_users_compiled_package_is_rebuilt_with_its_variables(ours):
    text = SYMBOL.format("quick_scan_cuda")
    assert cause(text).id != "quick-scan-torch-mismatch"
    found = ours(text)
    assert found.id == "quick-scan-torch-mismatch"
    assert "QUICK_SCAN_BUILD=1 pip install" in found.fix


@pytest.mark.parametrize(("file", "package"), [("quick_scan/a.py", "quick-scan"), ("csrc/our_kernels.py", "our-ops")])
def test_a_missing_kernel_is_put_down_to_a_users_extension(ours, file, package):
    text = traceback(NO_KERNEL, f"{file}:f:g()")
    assert cause(text).packages == ("torch",)
    assert ours(text).packages == (package,)


def test_an_unloadable_library_is_put_down_to_a_users_extension(ours):
    text = UNLOADABLE.format("our_ops")
    assert cause(text) is None
    assert ours(text).id == "our-ops-torch-mismatch"
