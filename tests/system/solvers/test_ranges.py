"""A specifier set must come back from uv's notation with the same versions, or with more."""

import random

import pytest
from packaging.specifiers import SpecifierSet

from ftenv.core.indexes import Indexes
from ftenv.core.solving import Problem
from ftenv.database.database import load_database
from ftenv.system.solvers.ranges import specifier_text
from ftenv.system.solvers.uv import Uv
from support.judge import target
from support.wheels import build_wheel

RELEASES = [f"{major}.{minor}{patch}" for major in range(4) for minor in range(4) for patch in ("", ".1")]
PROBES = [release + suffix for release in RELEASES for suffix in ("", "+cpu", ".post1")]
INSTALLED = "2.1"


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ("*", ""),
        (">=2.5.1, <2.5.1+", "==2.5.1"),
        ("==2.0+cpu", "==2.0+cpu"),
        ("<=9+", "<=9"),
        (">1.0.post1+", ">1.0.post1"),
        ("<1+cpu | >1+cpu", "!=1+cpu"),
        (">=1a1, <1.1 | >=1.1+, <1.3.dev0 | >=1.5.dev0, <3", ">=1a1,<3,!=1.1,!=1.3.*,!=1.4.*"),
        (">=1, <2 | >=3.5, <4", ">=1,<4"),
        ("∅", ""),
    ],
)
def test_ranges(logged, expected):
    assert specifier_text(logged) == expected


def random_clause(rng):
    operator = rng.choice(["<", "<=", ">", ">=", "==", "~=", "!=", "!=", "!="])
    if operator in ("==", "!=") and rng.random() < 0.4:
        return f"{operator}{rng.randrange(4)}.{rng.randrange(4)}.*"
    return operator + rng.choice(RELEASES)


def test_random_specifiers_come_back_from_uv(tmp_path):
    rng = random.Random(13)
    declared = {}
    while len(declared) < 120:
        specifier = SpecifierSet(",".join(random_clause(rng) for _ in range(rng.randint(1, 4))))
        if INSTALLED in specifier:
            declared[f"p{len(declared)}"] = specifier
    for name in declared:
        build_wheel(tmp_path, name, INSTALLED)
    build_wheel(tmp_path, "top", "1.0", [f"{name}{specifier}" for name, specifier in declared.items()])

    indexes = Indexes(no_index=True, find_links=(tmp_path.as_uri(),))
    uv = Uv(target(gpu="cpu", arch="x86_64", python_version="3.11"), indexes, load_database().packages)
    problem = Problem(("top",))
    found = dict(uv.requirements(uv.solve(problem), problem)["top"])

    assert found.keys() == declared.keys()
    for name, specifier in declared.items():
        ours = SpecifierSet(found[name])
        assert set(specifier.filter(PROBES)) <= set(ours.filter(PROBES)), (specifier, ours)
        assert list(ours.filter(RELEASES)) == list(specifier.filter(RELEASES)), (specifier, ours)


def test_any_text_gives_a_valid_specifier_set():
    rng = random.Random(13)
    versions = ["1", "1.0", "2!1", "1.dev0", "3.dev0", "1rc1", "1+cpu", "1.post1", "1+", "1+cpu+", "x", ""]
    for _ in range(2000):
        clauses = [
            rng.choice(["<", "<=", ">", ">=", "==", ""]) + rng.choice(versions) for _ in range(rng.randint(1, 4))
        ]
        text = clauses[0] + "".join(rng.choice([", ", " | "]) + clause for clause in clauses[1:])
        specifier = specifier_text(text)
        assert len(SpecifierSet(specifier)) <= specifier.count(",") + 1
