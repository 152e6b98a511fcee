"""The search against planted faults, in seeded worlds of made-up packages."""

import math
import random
from dataclasses import dataclass, field

import pytest
from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.judge.bisection.lines import differing
from ftenv.judge.bisection.needs import unmet_demands
from ftenv.judge.bisection.obstacles import Obstacles
from ftenv.judge.bisection.search import find_culprits
from ftenv.judge.bisection.space import StackSpace
from ftenv.judge.planner.clash import Clash, Reason

SEEDS = range(25)


def pin(name, number):
    return Pin(name, Version(str(number)))


@dataclass
class World:
    """Each package has a line, and a fault is there from some step of each of its packages on."""

    lines: dict
    fault: dict = field(default_factory=dict)
    needs: dict = field(default_factory=dict)
    skips: object = lambda _point: False
    obstacles: object = lambda _lines: Obstacles()
    ran: list = field(default_factory=list)

    def has_fault(self, point, fault=None):
        return all(self.lines[name].index(point[name]) >= step for name, step in (fault or self.fault).items())

    def search(self, is_bad=None):
        good = {name: line[0] for name, line in self.lines.items()}
        bad = {name: line[-1] for name, line in self.lines.items()}
        space = StackSpace(good, bad, dict.fromkeys(self.lines, 1), self.releases, self.obstacles)

        def judge(point):
            needs = {name: self.needs.get(step, ()) for name, step in point.items() if step}
            space.learn(point, {name: own for name, own in needs.items() if point[name] not in space.seen})
            if unmet_demands(point, needs):
                return "unfit"
            assert point not in (*self.ran, good, bad)
            self.ran.append(point)
            if self.skips(point):
                return "skip"
            return "bad" if (is_bad or self.has_fault)(point) else "good"

        return find_culprits(space, judge)

    def releases(self, name, _low, _high):
        return [step.version for step in self.lines[name]]

    def found(self, bisection):
        return {each.package: self.lines[each.package].index(each.bad[each.package]) for each in bisection.crossings}


def world_of(generator, culprits=1):
    """Its packages go up, go down, come and go."""
    lines = {}
    for index in range(generator.randint(3, 9)):
        name = f"p{index}"
        up = [pin(name, number) for number in range(1, generator.randint(3, 9))]
        lines[name] = generator.choice([up, up, up[::-1], [None, up[0]], [up[0], None]])
    names = generator.sample(sorted(lines), culprits)
    return World(lines, {name: generator.randrange(1, len(lines[name])) for name in names})


@pytest.mark.parametrize("culprits", [1, 2, 3])
def test_it_finds_the_first_bad_release_of_each_culprit(culprits):
    for seed in SEEDS:
        world = world_of(random.Random(seed), culprits)
        bisection = world.search()
        assert world.found(bisection) == world.fault, seed
        assert all(crossing.is_exact for crossing in bisection.crossings), seed
        assert bisection.is_enough, seed
        assert not world.has_fault(bisection.nearest_good), seed
        bad_end = {name: line[-1] for name, line in world.lines.items()}
        assert len(differing(bisection.nearest_good, bad_end)) == 1, seed

        longest = max(map(len, world.lines.values()))
        for_each = math.log2(len(world.lines)) + math.log2(longest) + 2
        assert len(world.ran) <= culprits * for_each + 1, seed


def test_with_skips_the_answer_is_right_or_is_a_range_that_holds_the_fault():
    kinds = set()
    for seed in SEEDS:
        world = world_of(random.Random(seed))
        world.skips = lambda point, seed=seed: random.Random(f"{seed}{point}").random() < 0.3
        bisection = world.search()
        (crossing,) = bisection.crossings
        assert world.has_fault(crossing.bad), seed
        assert not world.has_fault(crossing.good), seed
        assert not world.has_fault(bisection.nearest_good), seed
        if crossing.is_exact:
            assert world.found(bisection) == world.fault, seed
        kinds.add(crossing.is_exact)
    assert kinds == {True, False}


def test_with_skips_and_requirements_each_claim_about_two_packages_is_true():
    for seed in range(10):
        generator = random.Random(seed)
        world = world_of(generator, culprits=2)
        world.skips = lambda point, seed=seed: random.Random(f"{seed}{point}").random() < 0.2
        parent, name = generator.sample(sorted(world.lines), 2)
        if world.lines[parent][-1] and world.lines[name][-1]:
            world.needs[world.lines[parent][-1]] = ((name, f"=={world.lines[name][-1].version}"),)

        bisection = world.search()
        for crossing in bisection.crossings:
            assert world.has_fault(crossing.bad), seed
            assert not world.has_fault(crossing.good), seed
            assert world.fault.keys() & differing(crossing.good, crossing.bad), seed
        assert not world.has_fault(bisection.nearest_good), seed
        assert not bisection.has_other_faults, seed


def test_releases_that_are_always_skipped_leave_just_those_in_the_range():
    line = [pin("a", number) for number in range(1, 12)]
    world = World({"a": line}, {"a": 5}, skips=lambda point: point["a"] in (line[2], line[4], line[5]))
    (crossing,) = world.search().crossings
    assert (crossing.good["a"], crossing.bad["a"]) == (line[3], line[6])
    assert crossing.untried == (line[4], line[5])


def test_packages_that_require_each_other_move_together_and_no_broken_stack_is_run():
    for seed in SEEDS:
        generator = random.Random(seed)
        world = world_of(generator)
        leader = [pin("leader", number) for number in range(1, 7)]
        follower = [pin("follower", number) for number in range(1, 7)]
        lines = [*world.lines.items(), ("leader", leader), ("follower", follower)]
        world.lines = dict(generator.sample(lines, len(lines)))
        for index, step in enumerate(leader):  # two releases of the one for two of the other
            world.needs[step] = (("follower", f">={index // 2 * 2 + 1},<={index // 2 * 2 + 2}"),)
        name = generator.choice(["leader", "follower"])
        world.fault = {name: generator.randrange(1, 6)}

        (crossing,) = world.search().crossings
        assert world.lines[name].index(crossing.bad[name]) == world.fault[name], seed
        is_tied = world.fault[name] % 2 == 0
        assert set(differing(crossing.good, crossing.bad)) == ({"leader", "follower"} if is_tied else {name}), seed


def test_two_packages_that_cannot_be_parted_cost_few_skips():
    lines = {f"p{index}": [pin(f"p{index}", 1), pin(f"p{index}", 2)] for index in range(30)}
    world = World(lines, {"p12": 1}, skips=lambda point: point["p0"].version != point["p29"].version)
    assert world.found(world.search()) == world.fault
    assert len(world.ran) < 20


@pytest.mark.parametrize(("kind", "first_bad", "untried"), [("soft", 3, 0), ("firm", 4, 1)])
def test_a_rule_does_not_keep_the_release_at_fault_from_being_tried(kind, first_bad, untried):
    line = [pin("a", number) for number in range(7)]

    def obstacles(lines):
        steps = sum(1 << position for position, step in enumerate(lines["a"]) if step == line[3])
        return Obstacles(**{kind: [Clash({"a": steps}, Reason("finding", "it is known to be bad"))]})

    world = World({"a": line}, {"a": 3}, obstacles=obstacles)
    bisection = world.search()
    assert world.found(bisection) == {"a": first_bad}
    assert len(bisection.crossings[0].untried) == untried


def test_a_second_fault_is_noticed_and_the_nearest_good_stack_has_neither():
    world = World({name: [pin(name, number) for number in range(4)] for name in "abc"})

    def is_bad(point):
        return world.has_fault(point, {"a": 2}) or world.has_fault(point, {"c": 1})

    bisection = world.search(is_bad)
    assert world.found(bisection) == {"a": 2}
    assert bisection.has_other_faults
    assert not is_bad(bisection.nearest_good)
