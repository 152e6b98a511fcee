"""What `bisect` prints."""

import shlex
from collections.abc import Iterable
from typing import Any

from ftenv.cli.output import Output
from ftenv.cli.render.diff import move_data
from ftenv.commands.bisect.request import BisectReporter, BisectResult, Culprit, TrialRecord
from ftenv.core.record import to_data
from ftenv.judge.changes.packages import describe_pin


class BisectOutput(Output, BisectReporter):
    def tried(self, trial: TrialRecord) -> None:
        if trial.is_resumed:
            self.progress(f"Trial {trial.number}, from the earlier run: {trial.stack}")
        detail = f": {trial.detail}" if trial.detail else ""
        self.progress(f"  {trial.verdict} ({trial.seconds:.0f} s){detail}")

    def render(self, result: BisectResult) -> None:
        if self.as_json:
            self.document(_result_data(result))
            return
        if len(result.culprits) > 1:
            self.say(f"\nThe fault takes {len(result.culprits)} packages together.", "bold")
        for culprit in result.culprits:
            self._show_culprit(culprit)
        self.say(f"\nThe failure: {result.failure}")
        seconds = sum(trial.seconds for trial in result.trials)
        self.say(f"It took {len(result.trials)} trials and {seconds:.0f} s.")

        self.say(f"\nThe nearest stack that passed is the bad end with {_listed(result.nearest_good)}.")
        if result.lock:
            self.say(f"  To install it: ftenv sync {shlex.quote(str(result.lock.parent))}")
        if result.requirements:
            self.say(f"  For pip: {result.requirements}")
        if result.rule:
            matrices = shlex.quote(str(result.rule.parents[1]))
            self.say(f"A draft rule is in {result.rule}, with its reproduction beside it.")
            self.say(f"  To run that: ftenv matrix verify {result.rule.stem} --matrices {matrices}")
        for note in result.notes:
            self.say(f"Note: {note}", "yellow")

    def _show_culprit(self, culprit: Culprit) -> None:
        move = culprit.move
        before = describe_pin(move.before)
        after = describe_pin(move.after)
        if culprit.is_exact:
            self.say(f"\nCulprit: {move.name} {after} (last good: {before})", "bold red")
            if culprit.along:
                self.say(f"  These must move with it, and may be at fault instead: {_listed(culprit.along)}")
            return
        self.say(f"\nOnly a range is known: {move.name} {before} passes, and {after} fails.", "bold yellow")
        if culprit.untried:
            self.say(f"  The first bad release may also be {_listed(culprit.untried)}.")
        if culprit.along:
            self.say(f"  The fault may also lie in {_listed(culprit.along)}.")
        if culprit.skipped:
            self.say(f"  Stacks between the two that were skipped: {culprit.skipped}.")
        else:
            self.say("  No stack with a release between the two can work.")


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _result_data(result: BisectResult) -> dict[str, Any]:
    paths = {name: getattr(result, name) for name in ("lock", "requirements", "rule", "reproduction")}
    return {
        "exact": result.is_exact,
        "culprits": [_culprit_data(culprit) for culprit in result.culprits],
        "failure": result.failure,
        "trials": [_trial_data(trial) for trial in result.trials],
        "nearest_good": [move_data(move) for move in result.nearest_good],
        **to_data(paths),
        "notes": result.notes,
    }


def _culprit_data(culprit: Culprit) -> dict[str, Any]:
    return {
        **move_data(culprit.move),
        "along": [move_data(move) for move in culprit.along],
        "untried": to_data(culprit.untried),
        "skipped": culprit.skipped,
    }


def _trial_data(trial: TrialRecord) -> dict[str, Any]:
    return {
        "moves": [move_data(move) for move in trial.moves],
        "verdict": trial.verdict,
        "detail": trial.detail,
        "seconds": trial.seconds,
        "resumed": trial.is_resumed,
    }
