"""Findings that a project has decided to live with."""

import datetime
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from msgspec import Struct

from ftenv.core.finding import Finding, Report
from ftenv.core.suppression import Suppression


class Applied(Struct, frozen=True):
    suppression: Suppression
    state: Literal["active", "expired", "unused"]
    findings: tuple[Finding, ...]
    """Those that have its id. They are out of the report only while it is active."""

    def __str__(self) -> str:
        name, reason, last = self.suppression.id, self.suppression.reason, self.suppression.expires
        if self.state == "active":
            titles = "; ".join(finding.title for finding in self.findings)
            return f"suppressed{f' through {last}' if last else ''}: {titles}  [{name}]: {reason}"
        state = f"expired after {last}" if self.state == "expired" else "matches no finding"
        return f"the suppression of {name} {state}: {reason}"


def suppress(
    report: Report, suppressions: Iterable[Suppression], today: datetime.date
) -> tuple[Report, tuple[Applied, ...]]:
    applied = []
    for each in suppressions:
        findings = tuple(finding for finding in report.findings if finding.id == each.id)
        has_expired = each.expires is not None and each.expires < today
        applied.append(Applied(each, "expired" if has_expired else "active" if findings else "unused", findings))
    hidden = {each.suppression.id for each in applied if each.state == "active"}
    return replace(report, findings=tuple(each for each in report.findings if each.id not in hidden)), tuple(applied)
