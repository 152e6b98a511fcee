"""The trials of one search: each is installed and run once, or taken from the journal."""

import time
from collections.abc import Sequence

from ftenv.commands.bisect.check import End, StackCheck
from ftenv.commands.bisect.ends import Pins, with_build_of
from ftenv.commands.bisect.installer import StackInstaller
from ftenv.commands.bisect.journal import Journal, JournalEntry, Observation, stack_key
from ftenv.commands.bisect.request import BisectReporter, TrialRecord
from ftenv.core.errors import FtenvError, NotFoundError, UnreachableError
from ftenv.core.pin import Pin
from ftenv.core.secrets.text import excerpt
from ftenv.judge.bisection.lines import Point
from ftenv.judge.bisection.needs import Demand, unmet_demands
from ftenv.judge.bisection.search import TrialVerdict
from ftenv.judge.bisection.space import StackSpace
from ftenv.judge.changes.packages import PackageMove, describe_pin, moves_between
from ftenv.judge.planner.goal import BUILT_PER_VARIANT
from ftenv.judge.planner.lessons import Needs

_MOST_FILLS = 3
_MOST_NAMED = 3
_LONGEST_DETAIL = 400


class TrialRunner:
    def __init__(
        self,
        space: StackSpace,
        installer: StackInstaller,
        check: StackCheck,
        journal: Journal,
        reporter: BisectReporter,
    ) -> None:
        self.records: list[TrialRecord] = []
        self._space = space
        self._installer = installer
        self._check = check
        self._journal = journal
        self._reporter = reporter
        self._recorded: set[str] = set()
        self._unmet_at_the_ends: set[Demand] = set()

    def observe_end(self, end: End) -> Observation:
        """An end is installed as it is, even if it breaks its own requirements."""
        point = self._space.good if end == "good" else self._space.bad
        entry = self._try(point, f"the {end} end")
        self._unmet_at_the_ends |= unmet_demands(point, entry.needs)
        return entry.observation

    def judge(self, point: Point) -> TrialVerdict:
        return self._try(point, _in_words(self._moves_to(point))).observation.verdict

    def entry_of(self, point: Point) -> JournalEntry:
        entry = self._journal.entry_for(self._planned(point).values())
        assert entry, "the stack has been tried"
        return entry

    def installed(self, point: Point) -> Pins:
        """Return all that was in the environment when the stack was tried."""
        return {**self._planned(point), **{pin.name: pin for pin in self.entry_of(point).filled}}

    def _try(self, point: Point, words: str) -> JournalEntry:
        pins = self._planned(point)
        entry = self._journal.entry_for(pins.values())
        is_resumed = entry is not None
        if entry is None:
            self._reporter.progress(f"Trial {len(self.records) + 1}: {words}")
            with self._reporter.working("Installing and running"):
                entry = self._run(point, pins)
            self._journal.add(pins.values(), entry)
        else:
            self._learn(point, entry.needs, entry.filled)

        observation = entry.observation
        key = stack_key(pins.values())
        if observation.verdict == "unfit" and not is_resumed:
            self._reporter.progress(f"  not run, since {observation.detail}")
        if observation.verdict != "unfit" and key not in self._recorded:
            self._recorded.add(key)
            record = TrialRecord(
                number=len(self.records) + 1,
                stack=words,
                moves=tuple(self._moves_to(point)),
                verdict=observation.verdict,
                detail=observation.detail,
                seconds=entry.seconds,
                is_resumed=is_resumed,
            )
            self.records.append(record)
            self._reporter.tried(record)
        return entry

    def _run(self, point: Point, pins: Pins) -> JournalEntry:
        started = time.monotonic()
        needs: dict[str, Needs] = {}
        filled: dict[str, Pin] = {}
        try:
            observation = self._install(point, pins, needs, filled)
        except FtenvError as error:
            if isinstance(error, UnreachableError) and not isinstance(error, NotFoundError):
                raise
            reason = excerpt(" ".join(str(error).split()), _LONGEST_DETAIL)
            observation = Observation("skip", f"it cannot be installed: {reason}")
        observation = observation or self._check.run(self._installer.trial)
        return JournalEntry(observation, round(time.monotonic() - started, 1), needs, tuple(filled.values()))

    def _install(self, point: Point, pins: Pins, needs: dict[str, Needs], filled: dict[str, Pin]) -> Observation | None:
        """Install the stack, and put in `filled` what it requires beyond that. Return why it is not to be run."""
        needs.update(self._installer.install(pins))
        self._learn(point, needs, ())
        if point in (self._space.good, self._space.bad):
            return None
        if objection := self._space.objection(point):
            return Observation("unfit", objection)

        for _ in range(_MOST_FILLS):
            stack = {**pins, **filled}
            unmet = unmet_demands(stack, needs) - self._unmet_at_the_ends
            if not unmet:
                return None
            if any(demand.name in self._space.held and demand.name in pins for demand in unmet):
                break
            filled.update({pin.name: pin for pin in self._installer.fillers(unmet, stack, needs)})
            needs.update(self._installer.install({**pins, **filled}))
        parent, name, specifier = min(unmet)
        return Observation("skip", f"{parent} requires {name}{specifier}, which does not fit the rest")

    def _learn(self, point: Point, needs: dict[str, Needs], filled: Sequence[Pin]) -> None:
        replaced = {pin.name for pin in filled}
        self._space.learn(point, {name: own for name, own in needs.items() if name not in replaced})

    def _planned(self, point: Point) -> Pins:
        """Return the stack's pins. torch's companions follow its build, unless an end has them as they are."""
        pins = {name: step for name, step in point.items() if step}
        torch = pins.get("torch")
        if torch is None or torch.version is None:
            return pins
        ends_with_this_torch = [end for end in (self._space.good, self._space.bad) if end["torch"] == torch]
        for name in pins.keys() & set(BUILT_PER_VARIANT) - {"torch"}:
            pin = pins[name]
            if pin.version and not pin.url and not any(end[name] == pin for end in ends_with_this_torch):
                pins[name] = Pin(name, with_build_of(torch.version, pin.version))
        return pins

    def _moves_to(self, point: Point) -> list[PackageMove]:
        """Return the moves from the good end, the most suspect first."""
        order = list(self._space.lines)
        return sorted(moves_between(self._space.good, point), key=lambda move: order.index(move.name))


def _in_words(moves: Sequence[PackageMove]) -> str:
    named = [f"{move.name} {describe_pin(move.after)}" for move in moves[:_MOST_NAMED]]
    words = f"the good end with {', '.join(named)}"
    if len(moves) > _MOST_NAMED:
        words += f" and {len(moves) - _MOST_NAMED} more"
    return words
