"""Printing a smoke train: its scenarios as they end, its JSON and its JUnit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from ftenv.cli.output import Output
from ftenv.cli.printable import printable
from ftenv.core.finding import Finding
from ftenv.core.junit import JunitCase, junit
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.result import Scenario, SmokeResult
from ftenv.system.smoke.run import Watcher

_STYLES = {"waiting": "dim", "running": "cyan", "passed": "green", "failed": "bold red", "skipped": "yellow"}
_FIELDS = ("name", "outcome", "detail", "proofs", "notes", "losses", "seconds", "rank")


@contextmanager
def watching(output: Output) -> Iterator[Watcher]:
    """A live table on a terminal; elsewhere a line for each scenario that ends."""
    if output.people.is_terminal:
        with Live(console=Console(file=output.people.file), auto_refresh=False) as live:
            yield lambda states: live.update(_table(states), refresh=True)
        return
    told = set()

    def tell(states: Sequence[Scenario]) -> None:
        for each in states:
            if each.outcome not in ("waiting", "running") and (each.name, each.outcome) not in told:
                told.add((each.name, each.outcome))
                output.say(f"{each.outcome:8}{each.name:13}{_seconds(each):>7}  {each.summary}", _STYLES[each.outcome])

    yield tell


def _table(states: Sequence[Scenario]) -> Table:
    """While it moves, a line a scenario, so that it fits the screen."""
    moving = any(each.outcome in ("waiting", "running") for each in states)
    last = Column(ratio=1, no_wrap=moving, overflow="ellipsis" if moving else "fold")
    table = Table.grid(Column(), Column(), Column(justify="right"), last, padding=(0, 2), expand=True)
    for each in states:
        summary = Text(printable(" ".join(each.summary.split())), "" if each.detail else "dim")
        table.add_row(Text(each.outcome, _STYLES[each.outcome]), each.name, _seconds(each), summary)
    return table


def _seconds(scenario: Scenario) -> str:
    return f"{scenario.seconds:.1f} s" if scenario.seconds and scenario.outcome != "skipped" else ""


def smoke_data(interpreter: Interpreter, result: SmokeResult) -> dict[str, Any]:
    return {
        "ok": not result.error,
        "python": str(interpreter.executable),
        "where": result.plan.where,
        "device": result.plan.device,
        "ranks": result.plan.world,
        "nodes": result.plan.nodes.count,
        "passed": result.passed,
        "skipped": result.skipped,
        "losses": result.losses,
        "seconds": round(result.seconds, 1),
        "error": result.error,
        "log": result.log and str(result.log),
        "scenarios": [{name: getattr(each, name) for name in _FIELDS} for each in result.scenarios],
    }


def smoke_junit(result: SmokeResult | None, error: str | None, causes: Sequence[Finding]) -> str:
    """A failure that is no scenario's is a test of its own, or the report would look like a pass."""
    advice = [f"{each.title}\n{each.cause}\n{each.fix}" for each in causes]
    cases = [
        JunitCase(
            each.name,
            each.seconds,
            "\n\n".join(filter(None, [each.detail, each.traceback, *advice])) if each.outcome == "failed" else None,
            each.detail if each.outcome == "skipped" else None,
            "\n".join((*each.proofs, *each.notes)),
        )
        for each in (result.scenarios if result else ())
    ]
    if error and not (result and result.failed):
        cases.append(JunitCase("run", 0, "\n\n".join([error, *advice])))
    return junit("ftenv smoke", result.plan.where if result else "smoke", cases)
