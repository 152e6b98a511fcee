import pytest
from packaging.version import Version

from ftenv.core.errors import FtenvError
from ftenv.core.indexes import Indexes
from ftenv.core.solving import ConflictError
from ftenv.system.venvs.changes import install_changes, planned_changes
from support.venvs import installed


@pytest.fixture
def python(venv, index):
    """An environment with numpy 1.26.4."""
    python = venv()
    install_changes(python, ["numpy==1.26.4"], Indexes(), [], lambda _line: None)
    return python


def test_a_plan_has_the_dependencies_and_changes_nothing(python):
    plan = planned_changes(python, ["numpy==2.4.6", "TorchVision==0.20.1"], Indexes(), [])
    assert plan.installed == {"numpy": Version("2.4.6"), "torch": Version("2.5.1"), "torchvision": Version("0.20.1")}
    assert plan.removed == {"numpy"}
    assert installed(python) == {"numpy": "1.26.4"}


def test_a_reinstalled_package_is_removed_and_installed(python):
    plan = planned_changes(python, ["numpy==1.26.4"], Indexes(), ["--reinstall-package=numpy"])
    assert plan.installed == {"numpy": Version("1.26.4")}
    assert plan.removed == {"numpy"}


def test_a_plan_keeps_the_tag_of_a_build(python, index):
    indexes = Indexes(find_links=(f"{index.url}/whl/cu121/torch/",))
    plan = planned_changes(python, ["torch==2.5.1+cu121"], indexes, [])
    assert plan.installed == {"torch": Version("2.5.1+cu121")}


def test_requirements_that_conflict_have_no_plan(python):
    with pytest.raises(ConflictError, match="torchvision"):
        planned_changes(python, ["torchvision==0.20.1", "torch==2.8.0"], Indexes(), [])


def test_a_plan_in_another_format_is_not_taken_for_an_empty_one(monkeypatch, tmp_path):
    monkeypatch.setattr("ftenv.system.venvs.changes.run_uv", lambda *_, **__: '{"steps": []}')
    with pytest.raises(FtenvError, match="uv's plan cannot be read"):
        planned_changes(tmp_path, ["numpy"], Indexes(), [])


def test_an_install_leaves_out_the_dependencies(python):
    lines = []
    install_changes(python, ["torchvision==0.20.1"], Indexes(), [], lines.append)
    assert installed(python) == {"numpy": "1.26.4", "torchvision": "0.20.1"}
    assert " + torchvision==0.20.1" in lines
