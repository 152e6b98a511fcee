"""The search: let the solver propose, let the evaluator object, turn each objection into a constraint."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.errors import NoSolutionError, UnreachableError
from ftenv.core.finding import Finding, Remedy
from ftenv.core.solving import ConflictError, Solver
from ftenv.core.versions import public, variant_of
from ftenv.database.stacks import CORE
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.planner.attempt import Attempt, Candidate
from ftenv.judge.planner.avoidance import is_gain, promising
from ftenv.judge.planner.channels import BUILT_PER_VARIANT, Channel, channels, pinned_variant
from ftenv.judge.planner.goal import Exclusion, Goal
from ftenv.judge.planner.stacks import matching_stack, nearest_stack

MAX_SOLVES = 60


class GaveUpError(NoSolutionError):
    """The search reached its bound, which does not show that the pins conflict."""


class _OutOfSolvesError(Exception):
    pass


class Search:
    def __init__(self, goal: Goal, engine: Solver, torch_index: Callable[[], str]) -> None:
        self._goal, self._engine, self._torch_index = goal, engine, torch_index
        self._answers: dict[Attempt, Candidate | ConflictError] = {}
        self._objections: tuple[Finding, ...] = ()
        self._titles = {rule.id: rule.title for rule in goal.database.rules}
        self._about_releases = self._titles.keys() | {contract.id for contract in goal.database.contracts}
        self._builds_matter = False

    def run(self) -> Candidate:
        self._refuse_contradictions()
        options = channels(self._goal)
        if not options:
            raise self._refusal(self._torch_objections())
        try:
            tried: set[Version] = set()
            for channel in options:
                releases = set(channel.torch.filter(public(build.version) for build in self._goal.torch_builds))
                if tried and releases <= tried and self._objections and not self._builds_matter:
                    continue  # other builds of the same releases would meet the same objection
                tried |= releases
                attempt = Attempt(channel, steps=self._goal.shunned)
                found = self._through(attempt)
                if not found and not self._objections and self._explain_conflict(channel):
                    found = self._through(replace(attempt, grounded=False))
                if found:
                    return self._without_warnings(found)
                if any("torch" not in finding.packages for finding in self._objections):
                    break  # another torch would not help
        except _OutOfSolvesError:
            message = f"no stack was found in {MAX_SOLVES} tries; pin fewer packages, or more"
            raise GaveUpError(message, self._objections) from None
        raise self._refusal(self._objections)

    def holding(self, best: Candidate, steps: Iterable[Exclusion]) -> Candidate:
        """Takes those of `steps` that lead to no error and move no core package."""
        wished = tuple(steps)
        try:
            for group in dict.fromkeys([wished, *((step,) for step in wished)] if wished else []):
                other = self._refined(best.attempt.then(*group))
                if other and all(other.version(name) == best.version(name) for name in CORE):
                    best = other
                    if group == wished:
                        break
        except _OutOfSolvesError:
            pass
        return best

    def _through(self, attempt: Attempt) -> Candidate | None:
        variant = attempt.channel.variant
        if variant is None:
            return self._refined(attempt)
        # The user's own indexes may hold the build, or show that the pins exclude these releases anyway.
        own = self._solve(attempt)
        if isinstance(own, ConflictError) and not pinned_variant(self._goal):
            return None
        torch = None if isinstance(own, ConflictError) else own.version("torch")
        if torch and variant_of(torch) == variant:
            return self._refined(attempt)
        present = self._goal.named if isinstance(own, ConflictError) else {pin.name for pin in own.pins}
        pages = tuple(name for name in BUILT_PER_VARIANT if name == "torch" or name in present)
        try:
            return self._refined(replace(attempt, pages=pages))
        except UnreachableError as error:
            raise UnreachableError(
                f"this request needs torch's {variant} build from PyTorch's index (name a mirror "
                f"with --torch-index), and {error}",
                self._objections or (() if isinstance(own, ConflictError) else own.report.errors),
            ) from None

    def _refined(self, attempt: Attempt) -> Candidate | None:
        """Depth first, starting with the error that has the fewest ways out."""
        candidate = self._solve(attempt)
        if isinstance(candidate, ConflictError):
            return None
        if not candidate.report.errors:
            return candidate
        ways = {error: self._ways_out(error, candidate) for error in candidate.report.errors}
        error = min(ways, key=lambda each: len(ways[each]))
        attempts = [attempt.then(step) for step in ways[error]]
        # Errors that leave no real choice are first tried all at once, which saves a solve for each.
        plain = {steps[0].remedy: steps[0] for steps in ways.values() if _is_plain(steps)}
        if attempts and len(plain) > 1:
            attempts.insert(0, attempt.then(*plain.values()))
        found = next(filter(None, map(self._refined, attempts)), None)
        if found is None and not self._objections:
            self._objections = (error,)
        return found

    def _without_warnings(self, best: Candidate) -> Candidate:
        try:
            for name in [warning.id for warning in best.report.warnings]:
                current = {warning.id: warning for warning in best.report.warnings}
                steps = self._ways_out(current[name], best) if name in current else []
                for step in filter(None, (promising(step, best, self._goal) for step in steps)):
                    attempt = replace(best.attempt.then(step), anchor=best.attempt.torch_for_start)
                    if (other := self._refined(attempt)) and is_gain(other, best, self._goal):
                        best = other
                        break
        except _OutOfSolvesError:
            pass
        except UnreachableError:  # a known-good stack needs no index, and its warnings are shown
            if not matching_stack(self._goal.database.stacks, best.pins, self._goal.database.covered):
                raise
        return best

    def _ways_out(self, finding: Finding, candidate: Candidate) -> list[Exclusion]:
        """The remedies that the user's pins allow: unlimited packages and upgrades first, torch last."""
        goal, attempt = self._goal, candidate.attempt
        taken = {step.remedy for step in attempt.steps}
        usable = [
            remedy
            for remedy in map(goal.bounded, finding.remedies)
            if remedy not in taken and goal.admits(remedy, attempt.limit(remedy.package))
        ]

        def cost(remedy: Remedy) -> tuple[bool, ...]:
            name, version = remedy.package, candidate.version(remedy.package)
            goes_back = version is not None and (remedy.specifier & f">{public(version)}").is_unsatisfiable()
            return (
                name == "torch",
                name in goal.specifiers,
                goes_back and name in CORE,
                goes_back and name == "transformers",
            )

        usable.sort(key=cost)
        reason = self._titles.get(finding.id, finding.title)
        return [Exclusion(remedy, candidate.version(remedy.package), finding.id, reason) for remedy in usable]

    def _solve(self, attempt: Attempt) -> Candidate | ConflictError:
        if attempt not in self._answers:
            if len(self._answers) >= MAX_SOLVES:
                raise _OutOfSolvesError
            goal = self._goal
            start = None if goal.latest else nearest_stack(goal.database, goal.specifiers, attempt.torch_for_start)
            links = tuple(f"{self._torch_index().rstrip('/')}/{attempt.channel.variant}/{n}/" for n in attempt.pages)
            try:
                pins = self._engine.solve(attempt.problem(goal, start, links))
            except ConflictError as conflict:
                self._answers[attempt] = conflict
            else:
                report = evaluate(goal.environment(pins), goal.target, goal.database)
                self._builds_matter |= any(error.id not in self._about_releases for error in report.errors)
                self._answers[attempt] = Candidate(attempt, pins, report, start, links)
        return self._answers[attempt]

    def _refuse_contradictions(self) -> None:
        for name, limit in self._goal.specifiers.items():
            if limit.is_unsatisfiable():
                pins = " and ".join(f"{name}{clause}" for clause in sorted(limit, key=str))
                raise NoSolutionError(f"the pins contradict each other: no version is both {pins}")

    def _explain_conflict(self, channel: Channel) -> bool:
        """Solves with no limits of ours. The pins conflict by themselves, or their torch cannot run, or they need
        a release that the database does not know, in which case this returns True.
        """
        goal = self._goal
        plain = self._solve(Attempt(Channel(SpecifierSet()), grounded=False))
        if not isinstance(plain, ConflictError):
            self._objections = tuple(error for error in plain.report.errors if error.packages == ("torch",))
            versions = {name: plain.version(name) for name in goal.ground}
            return any(version and version not in goal.ground[name] for name, version in versions.items())
        tried = [answer for attempt, answer in self._answers.items() if attempt.channel == channel]
        conflict = tried[-1] if pinned_variant(goal) else plain
        raise NoSolutionError(f"the requirements cannot be satisfied together. {conflict}")

    def _torch_objections(self) -> Iterable[Finding]:
        """What is wrong with the newest torch that the user allows."""
        goal = self._goal
        allowed = [build for build in goal.torch_builds if build.version in goal.specifier("torch")]
        newest = max(allowed, key=lambda build: (build.is_default, build.version))
        report = evaluate(Environment({"torch": newest.version}), goal.target, goal.database)
        return report.errors or report.warnings

    def _refusal(self, objections: Iterable[Finding]) -> NoSolutionError:
        message = f"no stack keeps these requirements and works on {self._goal.target.describe()}"
        return NoSolutionError(message, tuple(objections))


def _is_plain(steps: list[Exclusion]) -> bool:
    return bool(steps) and (steps[0].remedy.install or len({step.remedy.package for step in steps}) == 1)
