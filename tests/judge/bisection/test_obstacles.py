"""The search with the real planner and database, and a judge that only looks at versions."""

from functools import partial

import pytest
from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.judge.bisection.lines import differing
from ftenv.judge.bisection.obstacles import planned_obstacles
from ftenv.judge.bisection.search import find_culprits
from ftenv.judge.bisection.space import StackSpace

TARGET = Target(gpus=(), arch="x86_64", python="3.11")


def search(good, bad, first_bad):
    """Return the crossing at which transformers goes bad, and the versions in each stack that was run."""
    database = load_database()
    ends = [{name: Pin(name, Version(text)) for name, text in end.items()} for end in (good, bad)]
    space = StackSpace(
        *ends,
        weights=dict.fromkeys(good, 1),
        list_releases=lambda name, *_: [Version(text) for text in database.declared(name).releases],
        obstacles_on=partial(planned_obstacles, features=frozenset(["ddp"]), target=TARGET, database=database),
    )
    ran = []

    def judge(point):
        ran.append({name: step.version for name, step in point.items()})
        return "bad" if point["transformers"].version >= Version(first_bad) else "good"

    (crossing,) = find_culprits(space, judge).crossings
    return crossing, ran


def test_transformers_takes_tokenizers_along():
    good = {"transformers": "4.44.0", "tokenizers": "0.19.1"}
    crossing, ran = search(good, {"transformers": "4.46.3", "tokenizers": "0.20.3"}, first_bad="4.45.0")
    assert differing(crossing.good, crossing.bad) == ["transformers", "tokenizers"]
    assert str(crossing.good["transformers"].version) == "4.44.2"
    assert crossing.is_exact
    assert all((each["transformers"].minor >= 45) == (each["tokenizers"].minor == 20) for each in ran)


def test_what_a_culprit_takes_along_goes_no_further_than_it_must():
    good = {"peft": "0.14.0", "huggingface-hub": "0.25.0", "transformers": "4.46.3"}
    bad = {"peft": "0.15.0", "huggingface-hub": "0.30.2", "transformers": "4.51.3"}
    _, ran = search(good, bad, first_bad="4.51.0")
    alone = [each for each in ran if each["transformers"] == Version("4.51.0") and each["peft"] == Version("0.14.0")]
    assert min(each["huggingface-hub"] for each in alone) == Version("0.30.0")


@pytest.mark.parametrize("first_bad", ["4.46.0", "4.46.2"], ids=["yanked", "ruled"])
def test_a_release_that_a_lock_would_shun_is_tried_if_it_may_be_the_one(first_bad):
    crossing, _ = search({"transformers": "4.45.1"}, {"transformers": "4.46.3"}, first_bad)
    assert str(crossing.bad["transformers"].version) == first_bad
    assert crossing.is_exact


def test_no_stack_that_breaks_a_contract_is_run():
    """An old peft declares no upper limit on transformers, and needs names that it has since lost."""
    database = load_database()
    contract = next(each for each in database.contracts_of(["peft"]) if set(each.when) == {"peft", "transformers"})

    def breaks(versions):
        return all(any(versions[name] in span for span in spans) for name, spans in contract.when.items())

    listed = {name: sorted(database.releases(name)) for name in ("transformers", "peft")}
    good = {name: str(releases[0]) for name, releases in listed.items()}
    bad = {name: str(releases[-1]) for name, releases in listed.items()}
    assert any(breaks({"peft": p, "transformers": t}) for p in listed["peft"] for t in listed["transformers"])
    _, ran = search(good, bad, first_bad="4.52.1")
    assert ran
    assert not any(breaks(each) for each in ran)
