"""What `ftenv matrix sweep` prints."""

from collections.abc import Sequence

from ftenv.cli.output import Output
from ftenv.commands.bisect.request import TrialRecord
from ftenv.core.record import to_data
from ftenv.database.sweeps import SweptStack
from ftenv.maintain.sweep.request import FoundBoundary, SweepReporter, SweepResult


class SweepOutput(Output, SweepReporter):
    def swept(self, stack: SweptStack) -> None:
        line = f"{stack.release}: passed {len(stack.passed.split())} scenario(s)"
        if stack.failed:
            line += f", failed {', '.join(stack.failed)}"
        self.say(line, "yellow" if stack.failed else "green")

    def tried(self, trial: TrialRecord) -> None:
        self.progress(f"  {trial.verdict}: {trial.stack}")

    def bisected(self, found: FoundBoundary) -> None:
        boundary = found.boundary
        sides = f"passes with {boundary.good or 'none of them'} and fails with {boundary.bad or 'none of them'}"
        self.say(f"{boundary.scenario} {sides}", "bold")
        if not boundary.exact:
            self.say("  Some releases between the two could not be tried.")
        if found.known:
            self.say(f"  Known: {', '.join(found.known)}")
        else:
            self.say("  No rule has this boundary.", "red")
        if found.reproduction:
            self.say(f"  The reproduction of {found.reproduction.id}: {found.reproduction.outcome}")


def render_sweep(result: SweepResult, output: Output) -> None:
    lacking = [f"{name} {', '.join(releases)}" for name, releases in result.not_in_the_ledger.items()]
    _say_list("Could not be done", result.problems, output)
    _say_list("Failures that no rule accounts for", result.unexplained, output)
    _say_list("Releases left to train", result.releases_left, output)
    _say_list("Changes left to bisect", result.changes_left, output)
    _say_list("Not in the ledger", lacking, output)

    new = sum(not found.known for found in result.boundaries)
    summary = f"Trained {len(result.stacks)} stack(s), and found {len(result.boundaries)} boundary(ies)"
    output.say(f"\n{summary}, of which no rule knew {new}", "bold")
    output.document({"ok": result.ok, **to_data(result)})


def _say_list(heading: str, lines: Sequence[str], output: Output) -> None:
    if lines:
        output.say(f"\n{heading}", "bold")
    for line in lines:
        output.say(f"  {line}")
