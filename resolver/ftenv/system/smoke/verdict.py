"""From the scenarios' outcomes to the result of the whole run."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.result import Scenario, SmokeResult
from ftenv.system.smoke.scenarios import PRELIMINARY


def smoke_result(
    scenarios: Sequence[Scenario], plan: SmokePlan, seconds: float, log: Path | None, *, has_peft: bool
) -> SmokeResult:
    """Return the result of a run in which every scenario has ended."""
    passed = [scenario for scenario in scenarios if scenario.outcome == "passed"]
    failed = [scenario for scenario in scenarios if scenario.outcome == "failed" and not scenario.excused]
    plainest, alias = _plainest_training(plan, has_peft=has_peft)
    return SmokeResult(
        plan=replace(plan, simulated=any(scenario.simulated for scenario in scenarios)),
        seconds=seconds,
        passed=_passed_names(passed, plainest, alias),
        skipped=_skip_reasons(scenarios),
        losses=_losses(passed, plainest),
        error=_failures_text(failed) or _nothing_proved(scenarios),
        log=log,
        traceback=failed[0].traceback if failed else "",
        scenarios=tuple(scenarios),
    )


def excuse(scenarios: Sequence[Scenario], unasked: Collection[str]) -> list[Scenario]:
    """Return the scenarios, with the failures among `unasked` excused if DDP trained."""
    ddp_trained = any(scenario.name == "ddp" and scenario.outcome == "passed" for scenario in scenarios)
    judged = []
    for scenario in scenarios:
        is_excused = ddp_trained and scenario.outcome == "failed" and scenario.name in unasked
        judged.append(msgspec.structs.replace(scenario, excused=is_excused))
    return judged


def failure_kind(detail: str) -> str:
    """Return why a scenario failed, without the figures and so the rank. Failures of one kind are the same error."""
    return re.sub(r"[\d.]+", "", detail)


def _plainest_training(plan: SmokePlan, *, has_peft: bool) -> tuple[str, str]:
    """Return the scenario that is the plainest training, and a second name for it, by its weights and wrapper."""
    is_distributed = plan.world > 1
    if has_peft:
        return "lora", "lora-ddp" if is_distributed else "lora"
    if is_distributed:
        return "ddp", "full-ddp"
    return "single", "full"


def _passed_names(passed: Sequence[Scenario], plainest: str, alias: str) -> tuple[str, ...]:
    """Return the names of what passed. Each import is named by itself, and the plainest training by its alias too."""
    names: list[str] = []
    for scenario in passed:
        if scenario.name == "imports":
            names += scenario.proofs
        else:
            names.append(scenario.name)
        if scenario.name == plainest:
            names.append(alias)
    return tuple(dict.fromkeys(names))


def _skip_reasons(scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    """Return a line for each import that was skipped, and then one for each scenario."""
    skipped_imports: list[str] = []
    skipped_scenarios = []
    for scenario in scenarios:
        if scenario.name == "imports" and scenario.outcome == "passed":
            skipped_imports += scenario.notes
        elif scenario.outcome == "skipped":
            skipped_scenarios.append(f"{scenario.name}: {scenario.detail}")
    return (*skipped_imports, *skipped_scenarios)


def _losses(passed: Sequence[Scenario], plainest: str) -> tuple[float, ...]:
    """Return the losses of the plainest training, or else those of the first scenario that has any."""
    trained = [scenario for scenario in passed if scenario.losses]
    for scenario in trained:
        if scenario.name == plainest:
            return scenario.losses
    return trained[0].losses if trained else ()


def _failures_text(failed: Sequence[Scenario]) -> str:
    """Return the failures in one line. Scenarios that failed with the same error are listed together."""
    groups: dict[str, list[Scenario]] = {}
    for scenario in failed:
        groups.setdefault(failure_kind(scenario.detail), []).append(scenario)

    parts = []
    for group in groups.values():
        names = ", ".join(scenario.name for scenario in group)
        parts.append(f"{names}: {group[0].detail}")
    return "; ".join(parts)


def _nothing_proved(scenarios: Sequence[Scenario]) -> str | None:
    """Return an error unless something passed. A preliminary scenario counts only if no other was asked for."""
    training = [scenario for scenario in scenarios if scenario.name not in PRELIMINARY]
    if any(scenario.outcome == "passed" for scenario in training or scenarios):
        return None
    return "nothing was proved, as every scenario was skipped"
