from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.database.rules import Condition
from ftenv.judge.evaluator.conditions import match_condition
from ftenv.judge.evaluator.subject import Subject

OLD_PEFT = Condition(packages={"peft": (SpecifierSet("<0.10"),)})


def match(when, packages, *, complete=False, suspected=None):
    subject = Subject(Environment(packages, complete), Target(), load_database(), suspected or {})
    return match_condition(when, subject)


def test_a_version_is_in_range_outside_it_or_unknown():
    assert match(OLD_PEFT, {"peft": Version("0.9.0")}).is_certain
    assert match(OLD_PEFT, {"peft": Version("0.10.0")}) is None
    assert match(OLD_PEFT, {"peft": None}, complete=True).unknown_packages == ("peft",)


def test_only_a_complete_list_shows_that_a_package_is_absent():
    assert match(OLD_PEFT, {}).unknown_packages == ("peft",)
    assert match(OLD_PEFT, {}, complete=True) is None


def test_any_suspected_release_may_be_the_one_in_range():
    assert match(OLD_PEFT, {}, suspected={"peft": (Version("0.9.0"), Version("0.10.0"))}).spans
    assert match(OLD_PEFT, {}, suspected={"peft": (Version("0.10.0"),)}) is None


def test_one_false_condition_outweighs_those_that_are_unknown():
    when = Condition(missing=("scipy",), features=("fsdp",), cpu=True)
    unknown = match(when, {})
    assert unknown.unknown_features == ("fsdp",)
    assert unknown.unknown_facts == ("whether scipy is installed", "the GPU")
    assert match(when, {"scipy": None}) is None
