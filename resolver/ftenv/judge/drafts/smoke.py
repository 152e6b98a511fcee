"""A failure of the smoke train, as the fault of a draft rule.

fault = smoke_fault(["ddp"], result.error)
draft = draft_rule([BadReleases("transformers", first, last)], fault, sides)
write_together(draft.files(folder))
"""

import json
import re
from collections.abc import Sequence

from ftenv.database.scenarios import scenario_uses
from ftenv.judge.drafts.draft import Fault
from ftenv.judge.drafts.signature import is_exception, pattern_for, summary_of

_WRONG_RESULT = "ProofError: "
_CODE = """\
import json
import subprocess
import sys

scenarios = {scenarios}
command = ["ftenv", "smoke", "--python", sys.executable, "--cpu", "--json", "--scenario", ",".join(scenarios)]
result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
assert not result["error"], " ".join(result["error"].split())
"""


def smoke_fault(scenarios: Sequence[str], message: str, *, is_flaw: bool = False) -> Fault:
    """Return the fault of the scenarios that failed. `message` is the run's error, or the detail of the first of them.

    A flaw is a wrong result whose message does not say that it is one.
    """
    message = without_rank(_first_failure(scenarios, message))
    is_wrong_result = is_flaw or message.startswith(_WRONG_RESULT)
    pattern = pattern_for(message)
    noun = "scenario" if len(scenarios) == 1 else "scenarios"
    return Fault(
        slug=f"fails {scenarios[0]}",
        what=f"the smoke train fails in the {noun} {', '.join(scenarios)}",
        message=summary_of(message.removeprefix(_WRONG_RESULT)),
        effect="wrong-result" if is_wrong_result else "crash",
        code=_CODE.format(scenarios=json.dumps(list(scenarios))),
        fails_with=pattern,
        features=_shared_features(scenarios),
        signatures=(pattern,) if is_exception(message) and not is_wrong_result else (),
    )


def without_rank(detail: str) -> str:
    """Return a scenario's error without the rank that happened to report it first."""
    return re.sub(r"\Arank \d+: ", "", detail)


def _first_failure(scenarios: Sequence[str], message: str) -> str:
    """A run's error is of the form "ddp, lora: one error; sft: another"."""
    name = "|".join(map(re.escape, scenarios))
    heading = rf"(?:^|; )(?:{name})(?:, (?:{name}))*: "
    return next((part for part in re.split(heading, message) if part), message)


def _shared_features(scenarios: Sequence[str]) -> tuple[str, ...]:
    first, *others = [scenario_uses(name).features for name in scenarios]
    return tuple(feature for feature in first if all(feature in features for features in others))
