"""Real locks and installs of tiny wheels, in which transformers imports a name that accelerate 1.1 added."""

import sys

import pytest
from packaging.specifiers import SpecifierSet

from ftenv.core.reporter import Reporter
from ftenv.database.contracts import Contract
from ftenv.database.database import load_database
from ftenv.maintain.reproduce.contracts import verify_contract
from ftenv.system.smoke.result import SmokeResult
from support.wheels import build_wheel

pytestmark = [
    pytest.mark.lengthy,
    pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="contracts are reproduced on Python 3.11"),
]
CONTRACT = Contract(
    kind="import",
    name="accelerate.added",
    needs="accelerate",
    at="transformers",
    when={"transformers": (SpecifierSet("==4.47.1"),), "accelerate": (SpecifierSet("<1.1.0"),)},
)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Builds the wheels from their sources. They cannot train, so the smoke train is taken to pass."""
    monkeypatch.setattr("ftenv.commands.trial.run_smoke", lambda _, plan, *__, **___: SmokeResult(plan, 0))
    wheels = tmp_path / "wheels"
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))

    def build(user, old_provider):
        build_wheel(wheels, "torch", "2.5.1")
        build_wheel(wheels, "transformers", "4.47.1", files={"transformers/__init__.py": user})
        build_wheel(wheels, "accelerate", "1.0.1", files={"accelerate/__init__.py": old_provider})
        build_wheel(wheels, "accelerate", "1.1.0", files={"accelerate/__init__.py": "added = other = 1"})

    return build


@pytest.mark.parametrize(
    ("user", "old_provider", "outcome", "seen"),
    [
        ("from accelerate import added", "", "held", "ImportError: cannot import name 'added' from 'accelerate' (…)"),
        ("import accelerate", "", "refuted", "the bad side passes"),
        ("from accelerate import other", "added = 1", "refuted", "the name is there, and it fails in another way"),
        ("import accelerate", "1 / 0", "untested", "the name cannot be looked for: ZeroDivisionError"),
        ("import absent", "", "untested", "the good side fails: ModuleNotFoundError"),
    ],
)
def test_a_contract_holds_only_if_the_bad_side_fails_for_lack_of_the_name(publish, user, old_provider, outcome, seen):
    publish(user, old_provider)
    run = verify_contract(CONTRACT, load_database(), Reporter())
    assert run.outcome == outcome
    assert run.seen.startswith(seen)
    assert run.bad == ("transformers==4.47.1", "accelerate==1.0.1")
    assert run.good == ("transformers==4.47.1", "accelerate==1.1.0")


def test_without_a_lock_it_is_untested():
    run = verify_contract(CONTRACT, load_database(), Reporter())
    assert run.outcome == "untested"
    assert run.seen == "no lock was found for the good side"
