"""Asking the planner's model for the smallest change that clears some findings, and having the evaluator judge it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, Remedy, Report
from ftenv.core.target import Target
from ftenv.core.versions import public
from ftenv.database.database import Database
from ftenv.judge.fixes.baseline import Baseline
from ftenv.judge.fixes.change import Change, changed
from ftenv.judge.fixes.limits import Limits
from ftenv.judge.fixes.problems import evaluate_versions, is_a_misfit, new_problems
from ftenv.judge.fixes.ranges import Ranges, takes_a_range
from ftenv.judge.fixes.smallest import Smallest
from ftenv.judge.planner.clash import Clash, Plan, Reason
from ftenv.judge.planner.code_era import era_of_the_code
from ftenv.judge.planner.dates import YEAR
from ftenv.judge.planner.goal import BUILT_PER_VARIANT
from ftenv.judge.planner.model import Choice, Model


class Repairer:
    """One model of an environment, for all the questions about it."""

    def __init__(
        self, environment: Environment, target: Target, database: Database, findings: Iterable[Finding]
    ) -> None:
        """`findings` are all those that will be asked about."""
        self._environment = environment
        self._target = target
        self._database = database
        self._report = evaluate_versions(environment, target, database)
        self._reports = {environment.features: self._report}
        missing = {remedy.package for finding in findings for remedy in finding.remedies if remedy.install}
        self._installed = Baseline(environment, target, database, self._report, missing)
        self._limits = Limits(self._installed)
        self._smallest = Smallest(self._installed, self._limits)
        self._model = Model(self._installed.domains, self._limits.hard)
        self._refused: list[Clash] = []

    def repair(self, findings: Sequence[Finding]) -> tuple[Change, tuple[Finding, ...]]:
        """Return one change, and the findings that it clears: each that can be cleared with those before it."""
        if for_all := self.smallest_change(findings):
            return for_all, tuple(findings)
        change = Change()
        cleared: list[Finding] = []
        for finding in findings if len(findings) > 1 else ():
            if further := self.smallest_change([*cleared, finding]):
                change = further
                cleared.append(finding)
        return change, tuple(cleared)

    def smallest_change(self, findings: Sequence[Finding]) -> Change | None:
        """Return the smallest change that clears `findings`, raises no new error and breaks no requirement."""
        ids = {finding.id for finding in findings}
        environment = self._using_features_of_rules(ids)
        before = self._reports[environment.features]
        clashes = list(self._refused)
        remedies: list[Remedy] = []
        for finding in findings:
            clashes += self._limits.by_finding[finding.id]
            is_beyond_the_model = self._installed.domains.keys().isdisjoint(finding.packages)
            if is_beyond_the_model or not _is_evaluated(finding, self._report):
                if ranged := self._ranged_remedy(finding):
                    remedies.append(ranged)
                else:
                    terms = self._limits.against(finding.remedies, self._installed.plan)
                    clashes.append(Clash(terms, Reason("finding", finding.title, finding.id)))

        moves_for_the_code = any(map(is_a_misfit, findings))
        while plan := self._best_plan(clashes, moves_for_the_code=moves_for_the_code):
            ranges = Ranges(self._installed, plan, ids, remedies)
            if conflicts := ranges.conflicts():
                clashes += conflicts
                continue
            change = self._change(plan, ranges)
            after = self._judge(changed(environment, change, self._target, self._database))
            problems = [finding for finding in after.findings if finding.id in ids] + new_problems(before, after)
            if not problems:
                return change
            for problem in problems:
                clashes += self._learn(problem, plan)
        return None

    def refuse(self, pins: Mapping[str, Version]) -> None:
        """Learn that an installer cannot install these versions together."""
        terms = {}
        for name, version in pins.items():
            if domain := self._installed.domains.get(name):
                terms[name] = domain.exactly(self._installed.catalog.as_planned(name, version))
        self._refused.append(Clash(terms, Reason("index", "they cannot be installed together")))

    def _best_plan(self, clashes: Sequence[Clash], *, moves_for_the_code: bool) -> Plan | None:
        choice = Choice(self._model)
        choice.avoid(clashes)
        some_plan = choice.plan()
        if any(clash.happens_in(some_plan) for clash in clashes):
            return None
        if moves_for_the_code and (era := era_of_the_code(choice, self._installed.catalog)):
            # To move only what lacks a name would leave releases together that are years apart.
            choice.avoid([*era.later_majors(), *era.later_releases([YEAR])])
        return self._smallest.choose(choice)

    def _learn(self, problem: Finding, plan: Plan) -> list[Clash]:
        """Return clashes that rule out `plan`, and as many others with the same problem as can be told."""
        known = self._limits.by_finding[problem.id]
        if any(clash.happens_in(plan) for clash in known):
            return known
        as_they_are = {name: 1 << plan[name] for name in problem.packages if name in plan}
        terms = as_they_are | self._limits.against(problem.remedies, plan)
        return [Clash(terms, Reason("finding", problem.title, problem.id))]

    def _ranged_remedy(self, finding: Finding) -> Remedy | None:
        """Return the finding's first remedy, if it is for a package that the database does not list."""
        for remedy in finding.remedies[:1]:
            if takes_a_range(remedy.package, self._installed):
                return remedy
        return None

    def _change(self, plan: Plan, ranges: Ranges) -> Change:
        installed = self._installed
        pins = {}
        for name in installed.moved(plan):
            if version := installed.domains[name].version(plan[name]):
                pins[name] = version
        pins |= self._companions(plan, pins)
        if "torch" in pins:
            pins.pop("triton", None)  # torch brings its own
        required = {name for parent in pins for name in installed.catalog.needs(parent, plan[parent])}
        brought = required.intersection(pins).difference(self._environment.packages, installed.missing)
        return Change(pins, ranges.to_install(), frozenset(brought))

    def _companions(self, plan: Plan, pins: Mapping[str, Version]) -> dict[str, Version]:
        """Return the companions to install in torch's build: those that move, and all if that build changes."""
        installed = self._installed
        torch = installed.domains["torch"].version(plan["torch"])
        old_torch = installed.domains["torch"].version(installed.plan["torch"])
        if torch is None:
            return {}
        changes_build = old_torch is not None and old_torch.local != torch.local
        builds = {}
        for name in BUILT_PER_VARIANT:
            if name == "torch" or name not in plan or not (name in pins or changes_build):
                continue
            if version := installed.domains[name].version(plan[name]):
                builds[name] = Version(f"{public(version)}+{torch.local}") if torch.local else public(version)
        return builds

    def _using_features_of_rules(self, ids: set[str]) -> Environment:
        """Return the environment with these rules' features in use, since a rule's fix is for someone who uses them."""
        features = set(self._environment.features)
        for rule in self._database.rules:
            if rule.id in ids:
                features |= self._database.features.expand(rule.when.features)
        environment = replace(self._environment, features=frozenset(features))
        if environment.features not in self._reports:
            self._reports[environment.features] = self._judge(environment)
        return environment

    def _judge(self, environment: Environment) -> Report:
        return evaluate_versions(environment, self._target, self._database)


def _is_evaluated(finding: Finding, report: Report) -> bool:
    """Return whether the evaluator makes the finding. Of any other, only the remedies can show that it is cleared."""
    return any(each.id == finding.id and finding.remedies in ((), each.remedies) for each in report.findings)
