import sys
from pathlib import Path

import pytest

from ftenv.commands.doctor.deep import with_imports
from ftenv.commands.doctor.examine import Examination
from ftenv.core.environment import Environment
from ftenv.core.finding import Report
from ftenv.core.target import Target
from ftenv.database.database import load_database
from support.judge import ids


@pytest.fixture
def imported(monkeypatch, tmp_path):
    def run(timeout=60, **sources):
        for name, source in sources.items():
            Path(f"{name}.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        diagnosis = Examination(Environment(dict.fromkeys(sources), complete=True), Target(), Report())
        return with_imports(diagnosis, Path(sys.executable), load_database(), timeout).report

    return run


def test_a_stack_that_imports_adds_nothing(imported):
    assert imported(torch="print('a banner')", peft="import torch") == Report()


def test_a_lazy_failure_is_explained(imported):
    lazy = "def __getattr__(name):\n    raise RuntimeError('operator torchvision::nms does not exist')"
    (error,) = imported(torch="", transformers=lazy).errors
    assert error.id != "import-failed"
    assert "torchvision" in error.packages
    assert error.title.startswith("importing transformers fails: ")


def test_an_unknown_failure_is_shown_once_and_the_rest_go_on(imported):
    report = imported(datasets="raise OSError('odd')", peft="import datasets", trl="raise SystemExit(0)")
    assert [(error.title, error.cause) for error in report.errors] == [
        ("importing datasets fails", "OSError: odd"),
        ("importing trl fails", "It exits with status 0, and prints nothing."),
    ]


def test_a_crash_of_torch_is_a_result(imported):
    report = imported(torch="import os; os.kill(os.getpid(), 9)", peft="")
    assert ids(report.errors) == ["import-failed"]
    assert "signal 9" in report.errors[0].title
    assert [each.subject for each in report.not_checked] == ["importing peft"]


def test_a_hang_is_a_result(imported):
    (error,) = imported(0.3, torch="import time; time.sleep(600)").errors
    assert error.title == "importing torch was still running after 0.3 s"


def test_what_needs_a_gpu_is_not_blamed_without_one(imported):
    report = imported(deepspeed="raise RuntimeError('0 active drivers ([]). There should only be one.')")
    assert report.findings == ()
    assert report.not_checked[0].reason == "it needs a GPU"


def test_an_entry_point_of_other_releases_is_passed_over_and_a_broken_one_is_not(imported):
    Path("verl/trainer").mkdir(parents=True)
    Path("verl/__init__.py").touch()
    assert imported(verl="") == Report()

    Path("verl/trainer/main_ppo.py").write_text("import absent_dependency")
    (error,) = imported(verl="").errors
    assert error.title.startswith("importing verl fails")
