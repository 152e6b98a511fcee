"""The smoke train as the check. The ends show which scenario broke, and the other trials run only that one."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence

from ftenv.commands.bisect.check import TIMED_OUT, End, WrongEndError
from ftenv.commands.bisect.journal import Observation
from ftenv.commands.trial import Trial
from ftenv.core.errors import FtenvError
from ftenv.core.secrets.text import excerpt
from ftenv.database.launches import FrameworkLaunch
from ftenv.database.scenarios import IN_EVERY_SCENARIO
from ftenv.judge.drafts.draft import Fault
from ftenv.judge.drafts.signature import pattern_for
from ftenv.judge.drafts.smoke import smoke_fault, without_rank
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.scenarios import PRELIMINARY

_LONGEST_DETAIL = 400


class SmokeCheck:
    def __init__(
        self, plan: SmokePlan, scenarios: Sequence[str], launches: Mapping[str, FrameworkLaunch], timeout: float
    ) -> None:
        self.inputs = (plan.describe(), tuple(scenarios), timeout)
        self.where = plan.where
        self._plan = plan
        self._launches = launches
        self._timeout = timeout
        self._scenarios = tuple(scenarios)
        """Those that the next trial runs."""
        self._seen_to_fail = False
        self._error_pattern = ""

    def check_ends(self, observe: Callable[[End], Observation]) -> list[str]:
        bad = observe("bad")
        if bad.verdict != "bad":
            raise WrongEndError("bad", bad)
        self._refuse_a_shared_timeout(bad)
        self._scenarios = tuple(bad.failures)
        self._seen_to_fail = True
        good = observe("good")
        if good.verdict != "good":
            raise WrongEndError("good", good)

        broken, *others = [name for name in bad.failures if name in good.passed]
        self._scenarios = (broken,)
        self._error_pattern = pattern_for(bad.failures[broken])
        notes = []
        if others:
            notes.append(f"The search followed the scenario {broken}. These broke too: {', '.join(others)}.")
        if old := [name for name in bad.failures if name not in good.passed]:
            notes.append(f"These scenarios pass at neither end: {', '.join(old)}.")
        return notes

    def _refuse_a_shared_timeout(self, bad: Observation) -> None:
        """The time is for all scenarios together, so the one in which it ran out may be sound."""
        training = [name for name in self._scenarios if name not in PRELIMINARY]
        for name, error in bad.failures.items():
            if error.startswith(TIMED_OUT) and len(training) > 1:
                raise FtenvError(
                    f"the bad end ran out of time in the scenario {name}. If that hangs, say --scenario {name}; "
                    "and otherwise give a longer --timeout."
                )

    def run(self, trial: Trial) -> Observation:
        if missing := [name for name in IN_EVERY_SCENARIO if name not in trial.interpreter.packages]:
            return Observation("skip", f"the smoke train needs {', '.join(missing)}; give a command after --")
        result = trial.run_smoke(
            self._plan, scenarios=self._scenarios, launches=self._launches, timeout=self._timeout, keep_going=True
        )
        if result.log:
            shutil.rmtree(result.log.parent, ignore_errors=True)
        failures = {
            scenario.name: excerpt(without_rank(scenario.detail), _LONGEST_DETAIL) for scenario in result.failed
        }
        passed = tuple(scenario.name for scenario in result.scenarios if scenario.outcome == "passed")
        flaws = tuple(scenario.name for scenario in result.failed if scenario.flaw)

        # Once the failing scenarios are known, a stack is good if one of them passes.
        is_good = bool(passed) if self._seen_to_fail else not result.error
        if is_good:
            return Observation("good", passed=passed)
        if not failures:
            return Observation("skip", excerpt("; ".join(result.skipped), _LONGEST_DETAIL))
        name, error = next(iter(failures.items()))
        detail = f"{name}: {error}".partition("\n")[0]
        if not re.search(self._error_pattern, " ".join(error.split())):
            return Observation("skip", f"it fails in another way than the bad end: {detail}")
        return Observation("bad", detail, failures=failures, flaws=flaws)

    def fault(self, failure: Observation) -> Fault:
        (name,) = self._scenarios
        return smoke_fault([name], failure.failures[name], is_flaw=name in failure.flaws)
