"""What `ftenv doctor` prints."""

# This is imported before the probe starts, so it imports little itself.
from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ftenv.cli.output import Output
from ftenv.cli.render.facts import age_data, environment_data, say_if_old
from ftenv.commands.doctor.request import DoctorReporter, DoctorResult
from ftenv.core.finding_data import finding_data, report_data
from ftenv.core.record import to_data

if TYPE_CHECKING:
    from ftenv.commands.doctor.examine import Examination
    from ftenv.commands.doctor.fix import Fix
    from ftenv.commands.doctor.suppress import Applied


class DoctorOutput(Output, DoctorReporter):
    def before_fix(self, result: DoctorResult) -> None:
        self._show(result)

    def fix_found(self, fix: Fix) -> None:
        cleared = dict.fromkeys(finding.id for finding in fix.clears)
        self.say(f"\nThe smallest change found for {', '.join(cleared)}:", "bold")
        for name, version in fix.versions.items():
            self.say(f"  {name}: {fix.before.environment.packages.get(name) or 'none'} -> {version}")
        self.say(f"  {fix.command}", "dim")
        for name, origin in fix.replaces.items():
            self.say(f"This replaces your own install of {name} ({origin}) with the index's release.", "yellow")
        if fix.leaves:
            left = dict.fromkeys(finding.id for finding in fix.leaves)
            self.say(f"It does not clear {', '.join(left)}.", "yellow")
        for name in fix.to_rebuild:
            self.say(f"{name} was compiled against the present torch, so it must then be rebuilt.", "yellow")

    def render(self, result: DoctorResult) -> None:
        if result.fix is None:
            self._show(result)
        elif result.fix.is_applied:
            self.say("\nAfter the change:", "bold")
            self._show(result)
        else:
            self.say(_why_unchanged(result.fix))
        if self.as_json:
            self.document(_result_data(result))
        if self.as_markdown:
            self.whole(_markdown(result))
        say_if_old(result.database.date, self)

    def _show(self, result: DoctorResult) -> None:
        if self.as_json or self.as_markdown:
            return
        examination = result.examination
        for name, text in _facts(result).items():
            self.say(f"{name}:".ljust(10) + text)
        self.findings(examination.report)
        if examination.suppressions:
            self.say()
        for applied in examination.suppressions:
            self.say(str(applied), "yellow" if applied.state == "expired" else "dim")
        self.say(f"\n{_summary(result)}", "bold")
        if result.unknown_releases:
            self.say(_not_judged(result), "bold yellow")


def _why_unchanged(fix: Fix) -> str:
    if not fix.change and fix.before.report.errors:
        return "\nNo known change of versions clears these errors, so nothing was changed."
    if not fix.change:
        return "\nThere is no error to fix, so nothing was changed."
    if fix.before.executable is None:
        return "A pasted environment cannot be changed from here."
    if sys.stdin.isatty():
        return "Nothing was changed."
    return "Nothing was changed. To apply it without a terminal, add --yes."


def _summary(result: DoctorResult) -> str:
    examination = result.examination
    report = examination.report
    hidden = sum(len(applied.findings) for applied in examination.suppressions if applied.state == "active")
    if not (report.errors or report.warnings or report.not_checked or hidden or result.unknown_releases):
        return "No known problem. `ftenv smoke` shows whether it trains."
    counts = f"{len(report.errors)} error(s), {len(report.warnings)} warning(s), {len(report.not_checked)} not checked"
    return f"{counts}, {hidden} suppressed" if hidden else counts


def _not_judged(result: DoctorResult) -> str:
    releases = ", ".join(f"{name} {version}" for name, version in result.unknown_releases.items())
    cause = f"the database does not know {releases}"
    if result.database.folders.origin == "own":
        advice = "Name newer data with --matrices, or leave that out and run `ftenv update`."
    else:
        advice = "Run `ftenv update`, and then `ftenv doctor` again."
    if result.verdict == "errors":
        return f"Partly not judged: {cause}. {advice}"
    return f"Verdict: not judged: {cause}. {advice}"


def _facts(result: DoctorResult) -> dict[str, str]:
    examination = result.examination
    packages = examination.environment.packages
    core = [name for name in result.database.packages.core if name in packages]
    stack = [f"{name} {packages[name] or '(version unknown)'}" for name in core]
    memories = [f"{gpu.memory_mb} MB" for gpu in examination.target.gpus or () if gpu.memory_mb]
    facts = {
        "Python": str(examination.executable or ""),
        "Target": _target_line(examination),
        "GPU RAM": ", ".join(memories),
        "Host": _host_line(examination),
        "Packages": ", ".join(stack) or "none of the training stack",
        "Features": ", ".join(sorted(examination.environment.features)),
    }
    return {name: text for name, text in facts.items() if text}


def _target_line(examination: Examination) -> str:
    target = examination.target
    parts = [target.describe()]
    if target.gpus is None and target.driver:
        parts.append(f"driver {target.driver}")
    if not examination.counted:
        from ftenv.readers.reports.pasted import UNCOUNTED

        parts.append(UNCOUNTED)
    return ", ".join(parts)


def _host_line(examination: Examination) -> str:
    host = examination.environment.host
    if host is None:
        return ""
    parts = []
    if host.ram_mb:
        parts.append(f"RAM {host.ram_mb} MB")
    if host.shm_mb:
        parts.append(f"/dev/shm {host.shm_mb} MB")
    if host.nvcc:
        parts.append(f"nvcc {host.nvcc}")
    elif examination.executable:  # pasted text that names no nvcc does not say that there is none
        parts.append("no nvcc")
    if host.container:
        parts.append(f"in {host.container}")
    return ", ".join(parts)


def _markdown(result: DoctorResult) -> str:
    from ftenv.cli.markdown import markdown

    examination = result.examination
    involved = set(result.database.packages.core)
    for finding in examination.report.findings:
        involved.update(finding.packages)
    pins = []
    for name, version in examination.environment.packages.items():
        if name in involved:
            pins.append(f"{name}=={version}" if version else name)

    facts = _facts(result)
    facts["Packages"] = "\n".join(pins) or "none"
    if examination.suppressions:
        facts["Suppressions"] = "\n".join(map(str, examination.suppressions))
    note = _not_judged(result) if result.unknown_releases else ""
    return markdown("ftenv doctor", facts, examination.report, note)


def _result_data(result: DoctorResult) -> dict[str, Any]:
    examination = result.examination
    data = {
        "environment": {
            **environment_data(examination.environment, examination.target),
            "executable": str(examination.executable) if examination.executable else None,
        },
        **report_data(examination.report),
        "suppressions": [_suppression_data(applied) for applied in examination.suppressions],
        "database": {**age_data(result.database.date), "origin": result.database.folders.origin},
        "verdict": result.verdict,
        "not_judged": _not_judged_data(result),
    }
    if result.fix:
        data["fix"] = _fix_data(result.fix)
    return data


def _not_judged_data(result: DoctorResult) -> dict[str, Any] | None:
    if not result.unknown_releases:
        return None
    return {"releases": to_data(result.unknown_releases), "command": "ftenv update"}


def _suppression_data(applied: Applied) -> dict[str, Any]:
    return {
        "expires": None,
        **to_data(applied.suppression),
        "state": applied.state,
        "findings": [finding_data(finding) for finding in applied.findings],
    }


def _fix_data(fix: Fix) -> dict[str, Any]:
    installed = fix.before.environment.packages
    changes = {name: {"from": installed.get(name), "to": version} for name, version in fix.versions.items()}
    return {
        "changes": to_data(changes),
        "replaces": to_data(fix.replaces),
        "clears": [finding.id for finding in fix.clears],
        "command": fix.command,
        "applied": fix.is_applied,
    }
