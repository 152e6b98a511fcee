"""Reading what the ranks of one launch wrote: each scenario's state, and which rank is to blame."""

import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from ftenv.core.record import to_data
from ftenv.core.secrets.text import scrub, scrub_data
from ftenv.system.smoke.launch import LOG_NAME
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.result import Scenario

RANK_FILES = ("rank*.jsonl", "rank*.beat", "rank*.log")
_SILENT_SECONDS = 5
_EXIT = re.compile(r"rank +: (\d+) \(local_rank: \d+\) *\n *exitcode +: (-?\d+)")
_PEER_LOST = re.compile(r"closed by peer|reset by peer|Broken pipe|remote process exited|ncclRemoteError")


class _Event(msgspec.Struct):
    event: Literal["start", "end"]
    scenario: str
    time: float
    outcome: Literal["running", "passed", "failed", "skipped"] = "running"
    detail: str = ""
    proofs: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    losses: tuple[float, ...] = ()
    traceback: str = ""


class _Pulse(msgspec.Struct):
    time: float
    host: str
    at: str
    communicating: bool
    collectives: int


@dataclass(frozen=True)
class Ranks:
    out: Path
    plan: SmokePlan

    def states(self, names: Sequence[str]) -> list[Scenario]:
        events = [(rank, event) for rank in self.plan.own_ranks for event in self._events(rank)]
        events.sort(key=lambda each: each[1].time)
        return [self._state(name, [each for each in events if each[1].scenario == name]) for name in names]

    def _events(self, rank: int) -> list[_Event]:
        path = self.out / f"rank{rank}.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []  # the last may be half written
        return [msgspec.json.decode(line, type=_Event) for line in lines]

    def _state(self, name: str, events: list[tuple[int, _Event]]) -> Scenario:
        """The earliest failure counts, since later ones are usually its echo. A pass takes every rank."""
        ends = [(rank, event) for rank, event in events if event.event == "end"]
        failures = [(rank, event) for rank, event in ends if event.outcome == "failed"]
        if not failures and len(ends) < self.plan.ranks:
            return Scenario(name, "running" if events else "waiting")
        rank, end = failures[0] if failures else min(ends, key=lambda each: (each[1].outcome != "passed", each[0]))
        end = msgspec.convert(scrub_data(to_data(end)), _Event)
        seconds = round(end.time - events[0][1].time, 1)
        state = Scenario(name, end.outcome, end.detail, end.proofs, end.notes, end.losses, seconds)
        return (
            replace(state, detail=f"rank {rank}: {end.detail}", rank=rank, traceback=end.traceback)
            if failures
            else state
        )

    def blamed(self, state: Scenario, status: int | None, timeout: float) -> Scenario:
        """`state`, at which the launch ended, as a failure with its cause."""
        log = scrub((self.out / LOG_NAME).read_text(errors="replace"))
        if death := self._death(log, reported=state.outcome == "failed"):
            return replace(state, outcome="failed", rank=death[0], detail=death[1], traceback="")
        if state.outcome == "failed":
            return self._lost(state) if self.plan.nodes.count > 1 and _PEER_LOST.search(state.detail) else state
        if status is None:
            rank, why = self._hang()
            return replace(state, outcome="failed", rank=rank, detail=f"no result within {timeout:g} s: {why}")
        telling = [line.strip() for line in log.splitlines() if "Error: " in line]
        detail = f"torchrun ended with status {status} and no verdict from every rank. {' '.join(telling[-1:])}"
        return replace(state, outcome="failed", detail=detail.strip())

    def _death(self, log: str, *, reported: bool) -> tuple[int, str] | None:
        """A rank that ended without a word. torchrun lists the first last, and stops the others with SIGTERM."""
        for rank, code in reversed([(int(rank), int(code)) for rank, code in _EXIT.findall(log)]):
            spoke = any(event.outcome == "failed" for event in self._events(rank))
            if not spoke and not (reported and code == -signal.SIGTERM):
                if -code in set(signal.Signals):
                    return rank, f"rank {rank} was killed by {signal.Signals(-code).name}"
                own = self.out / f"rank{rank}.log"
                last = scrub(own.read_text(errors="replace") if own.exists() else "").strip().splitlines()[-1:]
                return rank, " ".join([f"rank {rank} exited with status {code}.", *last])
        return None

    def _lost(self, state: Scenario) -> Scenario:
        others = [rank for rank in range(self.plan.world) if rank not in self.plan.own_ranks]
        named = self._named(others, "or")
        detail = f"{named} failed or was stopped; see that node's output. Here, {state.detail}"
        return replace(state, detail=detail, rank=others[0] if len(others) == 1 else None)

    def _hang(self) -> tuple[int | None, str]:
        pulses, nodes = self._pulses(), self.plan.nodes
        if not pulses:
            meeting = f"the {nodes.count} nodes did not meet at {nodes.host}:{nodes.port}"
            return None, meeting if nodes.count > 1 else "no rank started"
        now, most = max(each.time for each in pulses.values()), max(each.collectives for each in pulses.values())
        some_wait = any(each.communicating for each in pulses.values())
        # From the surest sign to the weakest.
        signs = {
            "never started": [rank for rank in self.plan.own_ranks if rank not in pulses],
            "fell silent": [rank for rank, each in pulses.items() if now - each.time > _SILENT_SECONDS],
            "kept the others waiting": [rank for rank, each in pulses.items() if each.collectives < most]
            or [rank for rank, each in pulses.items() if some_wait and not each.communicating],
        }
        for sign, ranks in signs.items():
            if ranks:
                at = f", in {pulses[ranks[0]].at}" if ranks[0] in pulses else ""
                return ranks[0], f"{self._named(ranks, 'and')} {sign}{at}"
        first = min(pulses)
        return None, f"no rank is behind the others; rank {first} is in {pulses[first].at}"

    def _pulses(self) -> dict[int, _Pulse]:
        paths = {rank: self.out / f"rank{rank}.beat" for rank in range(self.plan.world)}
        return {
            rank: msgspec.json.decode(path.read_bytes(), type=_Pulse) for rank, path in paths.items() if path.exists()
        }

    def _named(self, ranks: Sequence[int], joint: str) -> str:
        hosts = {rank: f" on {each.host}" for rank, each in self._pulses().items() if self.plan.nodes.count > 1}
        names = [f"rank {rank}{hosts.get(rank, '')}" for rank in ranks[:4]]
        return f" {joint} ".join(names + [f"{len(ranks) - 4} more"] * (len(ranks) > 4))
