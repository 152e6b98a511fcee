import datetime
from dataclasses import replace

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.database.database import load_database
from ftenv.database.stacks import SmokeRun, Stack
from ftenv.judge.planner.stacks import matching_stack, nearest_stack, newest_torch

STACKS = [
    Stack(name, (), {"torch": Version(torch), "transformers": Version(transformers)})
    for name, torch, transformers in [
        ("old", "2.0.1", "4.33.3"),
        ("middle", "2.5.1", "4.47.1"),
        ("cuda12", "2.10.0", "5.27.1"),
        ("new", "2.16.0", "5.27.1"),
    ]
]


def database_of(stacks):
    database = replace(load_database())
    vars(database)["stacks"] = stacks
    return database


DATABASE = database_of(STACKS)


@pytest.mark.parametrize(
    ("transformers", "torch", "expected"),
    [
        ("", "", "new"),
        ("", "<=2.10.0", "cuda12"),
        ("<5", "", "middle"),
        ("==4.31.0", "", "old"),
        ("==4.46.*", "", "middle"),
        ("==4.33.3", ">=2.8", "old"),  # the user's pins count for more than the GPU's torch
    ],
)
def test_nearest(transformers, torch, expected):
    assert nearest_stack(DATABASE, {"transformers": SpecifierSet(transformers)}, SpecifierSet(torch)).id == expected


@pytest.mark.parametrize(("limit", "expected"), [("", "2.10.0"), ("<2.10", "2.9.1"), ("<2.1", "2.0.1")])
def test_torch_is_as_new_as_so_old_a_transformers_was_seen_to_train_on(limit, expected):
    bridge = Stack("bridge", (), {"torch": Version("2.10.0"), "transformers": Version("4.36.2")})
    database = database_of([*STACKS, bridge])
    assert str(newest_torch(database, STACKS[1], SpecifierSet(limit))) == expected
    assert str(newest_torch(database, STACKS[0], SpecifierSet(limit))) == "2.0.1"


def test_a_stack_that_failed_a_scenario_serves_only_where_torch_must_be_that_new():
    run = SmokeRun(datetime.date(2026, 1, 1), "cpu-gloo x2", "3.11", "x86_64", ("ddp",), failed=("resume",))
    flawed = Stack("flawed", (run,), {"torch": Version("2.10.0"), "transformers": Version("4.33.3")})
    database = database_of([*STACKS, flawed])
    pins = {"transformers": SpecifierSet("==4.33.3")}
    assert nearest_stack(database, pins, SpecifierSet()).id == "old"
    assert str(newest_torch(database, STACKS[0], SpecifierSet())) == "2.0.1"
    assert nearest_stack(database, pins, SpecifierSet(">=2.7")).id == "flawed"
    assert str(newest_torch(database, flawed, SpecifierSet(">=2.7"))) == "2.10.0"


def test_only_the_same_core_builds_are_known_good():
    def match(**pins):
        locked = [Pin(name, Version(version)) for name, version in pins.items()]
        stack = matching_stack(STACKS, locked, DATABASE.packages.core)
        return stack and stack.id

    assert match(torch="2.5.1", transformers="4.47.1", tqdm="1") == "middle"
    assert match(torch="2.5.1+cu121", transformers="4.47.1") is None
    assert match(torch="2.5.1", transformers="4.47.1", peft="0.14.0") is None
