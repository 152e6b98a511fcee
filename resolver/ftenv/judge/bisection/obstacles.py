"""What the planner knows against the stacks between the two ends, in terms of the lines' steps."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ftenv.core.requirements import Requirements
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.judge.bisection.lines import Lines, Step
from ftenv.judge.bisection.needs import Demand
from ftenv.judge.planner.catalog import Catalog
from ftenv.judge.planner.clash import Clash, Reason
from ftenv.judge.planner.domain import mask_of
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.index_clashes import file_clashes
from ftenv.judge.planner.knowledge import Knowledge
from ftenv.judge.planner.lessons import Lessons


@dataclass(frozen=True)
class Obstacles:
    """In each mask, bit n stands for step n of that package's line."""

    firm: list[Clash] = field(default_factory=list)
    """Contracts, wheels and hardware. Such a stack would fail for a reason of its own."""
    soft: list[Clash] = field(default_factory=list)
    """Rules and yanked releases. Such a stack is tried when no other is left, since it may be the one at fault."""
    demands: Mapping[Demand, int] = field(default_factory=dict)
    """The parent's steps that declare each requirement."""


def planned_obstacles(lines: Lines, features: frozenset[str], target: Target, database: Database) -> Obstacles:
    pins = tuple(step for line in lines.values() for step in line if step)
    lessons = Lessons(roots=set(lines), from_urls={pin.name for pin in pins if pin.url})
    for pin in pins:
        if pin.name in lessons.from_urls or pin.name not in database.declared_packages:
            lessons.see(pin.name, pin.version, ())
    knowledge = Knowledge(Goal(Requirements(), features, target, database, kept=pins), lessons)
    catalog = knowledge.catalog
    steps = _Steps(lines, catalog)

    rule_ids = {rule.id for rule in database.rules}
    errors = [clash for clash in knowledge.risks("error") if clash.cause.subject not in rule_ids]
    by_rules = [
        clash for clash in knowledge.risks("error", "very-wrong", "sure-crash") if clash.cause.subject in rule_ids
    ]
    demands: dict[Demand, int] = {}
    for each in catalog.declarations:
        if not each.extra and each.parent in lines:
            demand = Demand(each.parent, each.name, each.specifier)
            demands[demand] = demands.get(demand, 0) | steps.within(each.parent, each.releases)
    return Obstacles(
        firm=list(steps.clashes([*errors, *file_clashes(catalog)])),
        soft=list(steps.clashes([*by_rules, *_yanked(catalog)])),
        demands={demand: mask for demand, mask in demands.items() if mask},
    )


def _yanked(catalog: Catalog) -> Iterator[Clash]:
    for name in catalog.domains:
        if catalog.listing(name):
            yield Clash({name: catalog.yanked(name)}, Reason("index", f"that {name} was yanked"))


class _Steps:
    """Turns masks of the planner's releases into masks of steps."""

    def __init__(self, lines: Lines, catalog: Catalog) -> None:
        self._lines = lines
        self._catalog = catalog
        self._values = {
            name: [self._value(name, step) for step in lines.get(name, (None,))] for name in catalog.domains
        }

    def within(self, name: str, releases: int) -> int:
        return mask_of(position for position, value in enumerate(self._values[name]) if value & releases)

    def clashes(self, planned: Iterable[Clash]) -> Iterator[Clash]:
        """Yield those that can happen on the lines. A package that has no line is absent throughout."""
        for clash in planned:
            terms = {name: self.within(name, releases) for name, releases in clash.terms.items()}
            if all(terms.values()):
                yield Clash({name: mask for name, mask in terms.items() if name in self._lines}, clash.cause)

    def _value(self, name: str, step: Step) -> int:
        domain = self._catalog.domains[name]
        if step is None:
            return domain.absent
        return domain.exactly(self._catalog.as_planned(name, step.version))
