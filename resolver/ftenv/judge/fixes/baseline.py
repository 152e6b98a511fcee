"""An environment in the planner's terms: a goal, what is known of its releases, and the plan that it is."""

from collections.abc import Collection
from functools import cached_property

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Report
from ftenv.core.pin import Pin
from ftenv.core.requirements import Requirements
from ftenv.core.target import Target
from ftenv.core.versions import is_vendors, public
from ftenv.database.database import Database
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.planner.clash import Plan
from ftenv.judge.planner.goal import BUILT_PER_VARIANT, Goal
from ftenv.judge.planner.knowledge import Knowledge
from ftenv.judge.planner.lessons import Lessons


class Baseline:
    def __init__(
        self, environment: Environment, target: Target, database: Database, report: Report, missing: Collection[str]
    ) -> None:
        """`report` is the evaluator's. `missing` are the packages that a remedy would install."""
        self.environment = environment
        self.subject = Subject(environment, target, database)
        self.missing = frozenset(missing)
        self._database = database
        self._finding_ids = {finding.id for finding in report.findings}
        self._versions = {name: self._as_planned(name) for name in environment.packages}

        kept = tuple(Pin(name, version) for name, version in self._versions.items())
        goal = Goal(
            Requirements(),
            environment.features,
            target,
            database,
            kept,
            allowed=environment.allowed,
            run=environment.run,
            code=environment.code,
        )
        self.knowledge = Knowledge(goal, self._lessons())
        self.catalog = self.knowledge.catalog
        self.domains = self.catalog.domains

    @cached_property
    def plan(self) -> Plan:
        plan = {}
        for name, domain in self.domains.items():
            value = domain.exactly(self._versions[name]) if name in self._versions else domain.absent
            plan[name] = value.bit_length() - 1
        return plan

    def value(self, name: str) -> int:
        """Return the mask of the release that is installed, or of absence."""
        return 1 << self.plan[name]

    def moved(self, plan: Plan) -> list[str]:
        return [name for name, position in plan.items() if position != self.plan[name]]

    def is_unknown(self, name: str) -> bool:
        """Return whether a partial list leaves the package out, and no remedy installs it."""
        return self.subject.lacks(name) is None and name not in self.missing

    @cached_property
    def fixed(self) -> frozenset[str]:
        """The packages that no install from an index can be trusted to replace."""
        names = {name for name, version in self.environment.packages.items() if version is None}
        names.update(self._database.packages.compiled_on_install)
        torch = self.subject.version("torch")
        is_not_for_cuda = self.subject.is_rocm or self.subject.torch_variant in ("rocm", "xpu")
        if is_not_for_cuda or (torch and is_vendors(torch)):
            names.update(["torch", *self._database.packages.companions, *self._database.packages.kept_with_torch])
        if is_not_for_cuda:  # their default wheels are for CUDA, and bring its torch
            names.update(self._database.packages.engines)
        return frozenset(names)

    def _as_planned(self, name: str) -> Version | None:
        """Return the version by which the planner knows the installed build."""
        version = self.environment.packages[name]
        if version is None or name in self.fixed:
            return version
        if name == "torch":
            if self.subject.torch_build:  # the default wheel has no tag there, though its version.py has
                return self.subject.torch_build.version
            variant = self.subject.torch_variant
            return Version(f"{public(version)}+{variant}") if variant else version
        if name not in BUILT_PER_VARIANT:
            return version
        # A companion's build follows torch's. One that does not is a value of its own, so that it can be left.
        if f"{name}-cuda-mismatch" in self._finding_ids:
            return Version(f"{public(version)}+stray")
        return public(version)

    def _lessons(self) -> Lessons:
        """A release's own metadata is used where it was read, and otherwise what the database says of it."""
        lessons = Lessons(from_urls=set(self.fixed), roots={*self._versions, *self.missing})
        for name, version in self._versions.items():
            requirements = self.subject.requirements.get(name)
            is_listed = name in self._database.declared_packages and name not in self.fixed
            is_other_build = bool(version and version.local) and name != "torch"
            if requirements is not None or not is_listed or is_other_build:
                lessons.see(name, version, tuple((each.name, str(each.specifier)) for each in requirements or ()))
        torch = self._versions.get("torch")
        if torch and torch.local == "cpu" and not self.subject.target.gpus:
            lessons.own_variant = "cpu"
        return lessons
