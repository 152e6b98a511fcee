"""A diagnosis as text, JSON and Markdown."""

from typing import Any

from ftenv.cli.markdown import markdown
from ftenv.cli.output import Output, environment_data
from ftenv.commands.doctor.examine import Examination
from ftenv.core.finding_data import finding_data, report_data
from ftenv.core.record import to_data
from ftenv.database.stacks import CORE


def diagnosis_data(diagnosis: Examination) -> dict[str, Any]:
    executable = diagnosis.executable and str(diagnosis.executable)
    facts = environment_data(diagnosis.environment, diagnosis.target) | {"executable": executable}
    suppressions = [
        {
            "expires": None,
            **to_data(each.suppression),
            "state": each.state,
            "findings": list(map(finding_data, each.findings)),
        }
        for each in diagnosis.suppressions
    ]
    return {"environment": facts, **report_data(diagnosis.report), "suppressions": suppressions}


def diagnosis_markdown(diagnosis: Examination) -> str:
    facts, packages = _facts(diagnosis), diagnosis.environment.packages
    involved = {*CORE, *(name for finding in diagnosis.report.findings for name in finding.packages)}
    facts["Packages"] = "\n".join(f"{n}=={v}" if v else n for n, v in packages.items() if n in involved) or "none"
    if diagnosis.suppressions:
        facts["Suppressions"] = "\n".join(map(str, diagnosis.suppressions))
    return markdown("ftenv doctor", facts, diagnosis.report)


def show(diagnosis: Examination, output: Output) -> None:
    report = diagnosis.report
    for name, text in _facts(diagnosis).items():
        output.say(f"{f'{name}:':<10}{text}")
    output.report(report)
    if diagnosis.suppressions:
        output.say()
    for each in diagnosis.suppressions:
        output.say(str(each), "yellow" if each.state == "expired" else "dim")
    hidden = sum(len(each.findings) for each in diagnosis.suppressions if each.state == "active")
    counts = f"{len(report.errors)} error(s), {len(report.warnings)} warning(s), {len(report.not_checked)} not checked"
    counts += f", {hidden} suppressed" * bool(hidden)
    clean = not (report.errors or report.warnings or report.not_checked or hidden)
    output.say(f"\n{'No known problem. `ftenv smoke` shows whether it trains.' if clean else counts}", "bold")


def _facts(diagnosis: Examination) -> dict[str, str]:
    environment, target = diagnosis.environment, diagnosis.target
    packages, about = environment.packages, []
    if host := environment.host:
        about = [host.ram_mb and f"RAM {host.ram_mb} MB", host.shm_mb and f"/dev/shm {host.shm_mb} MB"]
        about += [f"nvcc {host.nvcc}" if host.nvcc else "no nvcc" if diagnosis.executable else None]
        about += [host.container and f"in {host.container}"]
    stack = [f"{name} {packages[name] or '(version unknown)'}" for name in CORE if name in packages]
    machine = [target.describe(), f"driver {target.driver}" if target.gpus is None and target.driver else None]
    if not diagnosis.counted:
        from ftenv.readers.reports.pasted import UNCOUNTED

        machine.append(UNCOUNTED)
    facts = {
        "Python": str(diagnosis.executable or ""),
        "Target": ", ".join(filter(None, machine)),
        "GPU RAM": ", ".join(f"{gpu.memory_mb} MB" for gpu in target.gpus or () if gpu.memory_mb),
        "Host": ", ".join(map(str, filter(None, about))),
        "Packages": ", ".join(stack) or "none of the training stack",
        "Features": ", ".join(sorted(environment.features)),
    }
    return {name: text for name, text in facts.items() if text}
