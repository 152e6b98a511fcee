import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.system.interpreters.find import active_python
from ftenv.system.interpreters.interpreter import inspect_interpreter, interpreter_from
from ftenv.system.interpreters.probe import probe_source


@pytest.mark.parametrize(
    ("stamp", "version", "variant"),
    [
        ("__version__ = '2.5.1+cu124'\ncuda: Optional[str] = '12.4'\n", "2.5.1+cu124", "cu124"),
        ("__version__ = '2.5.1'\ncuda = '11.8'\nhip = None\n", "2.5.1", "cu118"),
        ("__version__ = '2.5.1'\ncuda = None\nhip = None\n", "2.5.1", "cpu"),
        ("__version__ = '2.5.1'\ncuda = None\nhip = '6.2.41133-dd7'\n", "2.5.1", "rocm"),
        ("__version__ = '2.5.0a0+872d972e41.nv24.08'\ncuda = '12.6'\n", "2.5.0a0+872d972e41.nv24.08", "cu126"),
    ],
)
def test_torchs_build_is_read_without_importing_it(venv, stamp, version, variant):
    found = inspect_interpreter(
        venv({"torch/version.py": stamp, "torch/__init__.py": "raise SystemExit(1)"}, torch="2.5.1")
    )
    assert found.packages == {"torch": Version(version)}
    assert found.variants == {"torch": variant}


def test_the_answer_is_read_without_the_environment(venv):
    python = venv({"torch/version.py": "__version__ = '2.5.1'\ncuda = '11.8'\n"}, torch="2.5.1")
    output = subprocess.run([python, "-c", probe_source()], capture_output=True, check=True).stdout
    shutil.rmtree(python.parent.parent)
    assert interpreter_from(python, b"a banner\n" + output).variants == {"torch": "cu118"}


@pytest.mark.parametrize("output", [b"", b"\xff", b"[]", b'{"python": 3}'])
def test_another_answer_is_refused(output):
    with pytest.raises(InputError, match="did not answer as Python"):
        interpreter_from(Path("python"), output)


def test_names_are_normalized_and_odd_versions_are_unknown(venv):
    python = venv(Flash_Attn="2.6.3", legacy="0.23ubuntu1")
    assert inspect_interpreter(python.parent.parent).packages == {"flash-attn": Version("2.6.3"), "legacy": None}


def test_files_in_the_current_folder_are_not_run(venv):
    Path("json.py").write_text("raise SystemExit(1)")
    assert inspect_interpreter(venv(peft="0.13.2")).packages == {"peft": Version("0.13.2")}


@pytest.mark.parametrize(("path", "message"), [("nowhere/python", "cannot run"), ("true", "did not answer as Python")])
def test_not_a_python(path, message):
    with pytest.raises(InputError, match=message):
        inspect_interpreter(Path(path))


def test_the_activated_environment_comes_before_dot_venv(venv, monkeypatch):
    local = venv(folder=".venv")
    activated = venv()
    assert active_python().absolute() == local
    monkeypatch.setenv("VIRTUAL_ENV", str(activated.parent.parent))
    assert active_python() == activated


def test_starting_the_probe_imports_nothing_heavy():
    """`doctor` starts it first, so that it runs while the rest loads."""
    code = "import sys, ftenv.system.interpreters.find, ftenv.system.interpreters.probe; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "msgspec" not in modules
    assert "packaging" not in modules
