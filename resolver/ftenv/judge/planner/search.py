"""The search: let the solver propose, let the evaluator object, and turn each objection into a constraint."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.errors import NoSolutionError, UnreachableError
from ftenv.core.finding import Finding
from ftenv.core.reporter import Reporter
from ftenv.core.solving import ConflictError, Solver
from ftenv.core.versions import public, variant_of
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.planner.attempt import Attempt, Candidate
from ftenv.judge.planner.avoidance import is_gain, promising
from ftenv.judge.planner.channels import BUILT_PER_VARIANT, Channel, channels, pinned_variant
from ftenv.judge.planner.goal import Exclusion, Goal
from ftenv.judge.planner.questions import OutOfSolvesError, Questions
from ftenv.judge.planner.stacks import matching_stack
from ftenv.judge.planner.ways_out import obvious_ways, ways_out


class GaveUpError(NoSolutionError):
    """The search reached its bound, which does not show that the pins conflict."""


class Search:
    """One search for one goal."""

    def __init__(self, goal: Goal, solver: Solver, torch_index: Callable[[], str], reporter: Reporter) -> None:
        self._goal = goal
        self._reporter = reporter
        self._questions = Questions(goal, solver, torch_index, reporter)
        # The first errors that no constraint could clear. A refusal shows them.
        self._dead_ends: tuple[Finding, ...] = ()

    def run(self) -> Candidate:
        """Return an answer that has no error, or raise NoSolutionError."""
        _refuse_contradictions(self._goal)
        options = channels(self._goal)
        if not options:
            raise _refusal(self._goal, _objections_to_torch(self._goal))
        try:
            found = self._try_channels(options)
        except OutOfSolvesError as error:
            raise GaveUpError(str(error), self._dead_ends) from None
        if found is None:
            raise _refusal(self._goal, self._dead_ends)
        return self._avoid_warnings(found)

    def hold_back(self, best: Candidate, exclusions: Iterable[Exclusion]) -> Candidate:
        """Return `best` under those of `exclusions` that lead to no error and move no core package."""
        wished = tuple(exclusions)
        if not wished:
            return best
        try:
            if held := self._held_back(best, wished):
                return held
            if len(wished) > 1:
                for exclusion in dict.fromkeys(wished):
                    best = self._held_back(best, [exclusion]) or best
        except OutOfSolvesError:
            pass
        return best

    def _held_back(self, best: Candidate, exclusions: Sequence[Exclusion]) -> Candidate | None:
        other = self._clear_errors(self._excluding(best.attempt, exclusions))
        if other is None:
            return None
        for name in self._goal.database.packages.core:
            if other.version(name) != best.version(name):
                return None
        return other

    # Choosing torch's channel

    def _try_channels(self, options: Sequence[Channel]) -> Candidate | None:
        """Return the answer from the first channel that has one."""
        known = [public(build.version) for build in self._goal.torch_builds]
        tried: set[Version] = set()
        for channel in options:
            releases = set(channel.torch.filter(known))
            is_repeat = bool(tried) and releases <= tried
            if is_repeat and self._dead_ends and not self._builds_matter():
                continue  # other builds of the same releases would meet the same objection
            tried |= releases

            attempt = Attempt(channel, exclusions=self._goal.exclusions)
            found = self._try_channel(attempt)
            if found is None and not self._dead_ends and self._needs_unknown_releases(channel):
                found = self._try_channel(replace(attempt, within_known_bounds=False))
            if found:
                return found
            if any("torch" not in finding.packages for finding in self._dead_ends):
                break  # another torch would not help
        return None

    def _try_channel(self, attempt: Attempt) -> Candidate | None:
        """Search one channel, and turn to PyTorch's index only if the user's own indexes lack its build."""
        variant = attempt.channel.variant
        if variant is None:
            return self._clear_errors(attempt)

        # The user's own indexes may hold the build, or show that the pins exclude these releases anyway.
        own = self._questions.ask(attempt)
        if isinstance(own, ConflictError):
            if not pinned_variant(self._goal):
                return None
            present = self._goal.named
            errors: tuple[Finding, ...] = ()
        else:
            torch = own.version("torch")
            if torch and variant_of(torch) == variant:
                return self._clear_errors(attempt)
            present = frozenset(pin.name for pin in own.pins)
            errors = own.report.errors

        pages = tuple(name for name in BUILT_PER_VARIANT if name == "torch" or name in present)
        try:
            return self._clear_errors(replace(attempt, pages=pages))
        except UnreachableError as error:
            message = (
                f"this request needs torch's {variant} build from PyTorch's index "
                f"(name a mirror with --torch-index), and {error}"
            )
            raise UnreachableError(message, self._dead_ends or errors) from None

    def _builds_matter(self) -> bool:
        """Return whether any answer so far had an error that is no rule's and no contract's.

        Those two are about releases. Any other error may go away with another build of the same release.
        """
        database = self._goal.database
        about_releases = {rule.id for rule in database.rules}
        about_releases |= {contract.id for contract in database.contracts}
        for answer in self._questions.answers.values():
            if isinstance(answer, Candidate) and any(error.id not in about_releases for error in answer.report.errors):
                return True
        return False

    def _needs_unknown_releases(self, channel: Channel) -> bool:
        """Find out why the solver had no answer, by asking again with none of ftenv's limits.

        If the pins conflict by themselves, this raises. If their torch cannot run, that becomes the dead end.
        If they need a release that the database does not know, this returns True.
        """
        goal = self._goal
        unlimited = self._questions.ask(Attempt(Channel(SpecifierSet()), within_known_bounds=False))
        if isinstance(unlimited, ConflictError):
            conflict: Candidate | ConflictError = unlimited
            if pinned_variant(goal):
                answers = self._questions.answers
                in_channel = [attempt for attempt in answers if attempt.channel == channel]
                conflict = answers[in_channel[-1]]
            raise NoSolutionError(f"the requirements cannot be satisfied together. {conflict}")

        self._dead_ends = tuple(error for error in unlimited.report.errors if error.packages == ("torch",))
        for name, bounds in goal.known_bounds.items():
            version = unlimited.version(name)
            if version and version not in bounds:
                return True
        return False

    # Turning findings into constraints

    def _clear_errors(self, attempt: Attempt) -> Candidate | None:
        """Search depth first for an answer with no error, starting with the error that has the fewest ways out."""
        candidate = self._questions.ask(attempt)
        if isinstance(candidate, ConflictError):
            return None
        if not candidate.report.errors:
            return candidate

        ways = {error: ways_out(error, candidate, self._goal) for error in candidate.report.errors}
        hardest = min(ways, key=lambda error: len(ways[error]))
        choices = [[way] for way in ways[hardest]]
        # Errors that leave no real choice are first tried all at once, which saves a solve for each.
        obvious = obvious_ways(ways.values())
        if choices and len(obvious) > 1:
            choices.insert(0, obvious)

        for exclusions in choices:
            if found := self._clear_errors(self._excluding(attempt, exclusions)):
                return found
        self._reporter.detail(f"Objection {hardest.id}: {hardest.title}. No constraint clears it here.")
        if not self._dead_ends:
            self._dead_ends = (hardest,)
        return None

    def _avoid_warnings(self, best: Candidate) -> Candidate:
        """Return `best`, or an answer with fewer warnings that costs next to nothing."""
        database = self._goal.database
        warning_ids = [warning.id for warning in best.report.warnings]
        try:
            for warning_id in warning_ids:
                remaining = {warning.id: warning for warning in best.report.warnings}
                if warning_id in remaining:
                    best = self._avoid_warning(remaining[warning_id], best)
        except OutOfSolvesError:
            pass
        except UnreachableError:
            # A known-good stack needs no index, and its warnings are shown.
            if not matching_stack(database.stacks, best.pins, database.covered):
                raise
        return best

    def _avoid_warning(self, warning: Finding, best: Candidate) -> Candidate:
        anchored = replace(best.attempt, anchor=best.attempt.torch_for_start)
        for way in ways_out(warning, best, self._goal):
            exclusion = promising(way, best, self._goal)
            if exclusion is None:
                continue
            other = self._clear_errors(self._excluding(anchored, [exclusion]))
            if other and is_gain(other, best, self._goal):
                return other
        return best

    def _excluding(self, attempt: Attempt, exclusions: Sequence[Exclusion]) -> Attempt:
        """Return `attempt` with more exclusions, and report the objection that each one answers."""
        for exclusion in exclusions:
            remedy = exclusion.remedy
            kind = "requirement" if remedy.install else "constraint"
            self._reporter.detail(f"Objection {exclusion.rule}: {exclusion.reason}. It becomes the {kind} {remedy}")
        return attempt.excluding(*exclusions)


def _refuse_contradictions(goal: Goal) -> None:
    for name, limit in goal.specifiers.items():
        if limit.is_unsatisfiable():
            pins = " and ".join(f"{name}{clause}" for clause in sorted(limit, key=str))
            raise NoSolutionError(f"the pins contradict each other: no version is both {pins}")


def _objections_to_torch(goal: Goal) -> tuple[Finding, ...]:
    """Return what is wrong with the newest torch that the user allows."""
    allowed = [build for build in goal.torch_builds if build.version in goal.specifier("torch")]
    newest = max(allowed, key=lambda build: (build.is_default, build.version))
    report = evaluate(Environment({"torch": newest.version}), goal.target, goal.database)
    return report.errors or report.warnings


def _refusal(goal: Goal, objections: tuple[Finding, ...]) -> NoSolutionError:
    return NoSolutionError(f"no stack keeps these requirements and works on {goal.target.describe()}", objections)
