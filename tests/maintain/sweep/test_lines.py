import datetime

from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from ftenv.database.database import load_database
from ftenv.database.declared import Declared
from ftenv.database.sweeps import SweptStack
from ftenv.maintain.sweep.lines import Stop, is_swept, newest_by, release_days, stops_of


def day(number):
    return datetime.date(2026, 1, 1) + datetime.timedelta(days=number)


def listing(days, yanked=()):
    return Declared(day(400), {release: day(number) for release, number in days.items()}, (), yanked=yanked)


LINE = listing({"0.9.0": 0, "1.0.0": 10, "1.0.1": 12, "1.1.0": 20, "1.1.1": 21, "1.2.0": 30}, yanked=("1.1.1",))


def test_each_minor_version_is_trained_at_its_last_release_that_was_not_yanked():
    stops = stops_of("tool", LINE, Version("1.0"), every_release=False)
    assert [stop.pin for stop in stops] == ["tool==1.0.1", "tool==1.1.0", "tool==1.2.0"]
    assert [stop.day for stop in stops] == [day(19), day(29), day(400)]


def test_every_release_adds_the_earlier_patches():
    stops = stops_of("tool", LINE, Version("1.0"), every_release=True)
    assert [str(stop.version) for stop in stops] == ["1.0.0", "1.0.1", "1.1.0", "1.2.0"]


def test_a_late_patch_of_an_old_minor_version_is_trained_as_of_its_own_day():
    backport, _ = stops_of("tool", listing({"1.0.0": 0, "1.0.1": 50, "2.0.0": 10}), Version("1"), every_release=False)
    assert backport == Stop(day(50), "tool", Version("1.0.1"))


@settings(max_examples=30)
@given(st.dictionaries(st.tuples(st.integers(0, 4), st.integers(0, 2)), st.integers(1, 30), min_size=1))
def test_a_release_is_the_newest_on_its_day_and_no_minor_version_is_missed(gaps):
    days = {}
    today = 0
    for (minor, patch), gap in sorted(gaps.items()):
        today += gap
        days[f"1.{minor}.{patch}"] = today
    line = Declared(day(today + 1), listing(days).releases, ())

    stops = stops_of("tool", line, Version("1"), every_release=False)

    assert [stop.version.minor for stop in stops] == sorted({minor for minor, _ in gaps})
    for stop in stops:
        assert newest_by(stop.day, release_days(line)) == stop.version


def test_a_companion_counts_as_swept_only_if_a_scenario_that_uses_it_passed():
    pins = "accelerate==1.0.0 deepspeed==0.15.0 peft==0.13.0 transformers==4.45.0 trl==0.11.0"
    stack = SweptStack("transformers==4.45.0", day(0), pins, "single lora", {"sft": "it crashed"})
    features = load_database().features

    swept = {
        name for name, version in stack.packages.items() if is_swept(Stop(day(0), name, version), [stack], features)
    }

    assert swept == {"transformers", "accelerate", "peft"}
    assert not is_swept(Stop(day(0), "peft", Version("0.13.1")), [stack], features)


def test_a_release_whose_own_stack_failed_everything_is_not_trained_again():
    stack = SweptStack("trl==0.11.0", day(0), "trl==0.11.0", failed={"single": "it crashed"})
    assert is_swept(Stop(day(0), "trl", Version("0.11.0")), [stack], load_database().features)
