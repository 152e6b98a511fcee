"""A report to paste in a public issue."""

import re
from collections.abc import Iterator, Mapping

from ftenv import __version__
from ftenv.cli.homes import anonymous
from ftenv.cli.printable import printable
from ftenv.core.finding import Finding, Report


def markdown(title: str, facts: Mapping[str, str], report: Report) -> str:
    """Without secrets and home folders."""
    return "\n".join(_lines(title, facts, report))


def _lines(title: str, facts: Mapping[str, str], report: Report) -> Iterator[str]:
    yield f"## {_prose(title)}\n"
    yield from (f"- **{_prose(name)}:** {_value(text)}" for name, text in facts.items())
    yield f"- **ftenv:** {__version__}\n"
    for finding in report.findings:
        yield from _finding(finding)
    if not report.findings:
        yield "No findings.\n"
    if report.not_checked:
        yield "### Not checked\n"
        yield from (f"- {_prose(each.subject)}: {_prose(each.reason)}" for each in report.not_checked)


def _finding(finding: Finding) -> Iterator[str]:
    yield f"### {finding.severity.capitalize()}: {_prose(finding.title)}\n"
    yield f"- **Cause:** {_value(finding.cause)}"
    yield f"- **Fix:** {_value(finding.fix)}"
    for evidence in finding.evidence:
        # As code, a link to an upstream issue does not notify that issue of every report.
        yield f"- **{evidence.kind.capitalize()}:** {_code(evidence.source)}"
    yield f"- **Id:** {_code(finding.id)}\n"


def _clean(text: str) -> str:
    return anonymous(printable(text.expandtabs()))


def _value(text: str) -> str:
    """Several lines, such as a traceback, keep their shape."""
    if "\n" not in text.strip():
        return _prose(text)
    return "\n" + "".join(f"\n      {line}" for line in _clean(text).strip("\n").split("\n")) + "\n"


def _prose(text: str) -> str:
    """Users' text is never markup, and mentions nobody. Code in backticks stays code."""
    parts = re.split(r"(`[^`]+`)", " ".join(_clean(text).split()))
    parts[::2] = [re.sub(r"[\\`*\[\]<~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", part) for part in parts[::2]]
    parts[::2] = [re.sub(r"(?<!\S)[@#]\w+", r"`\g<0>`", part) for part in parts[::2]]
    return "".join(parts)


def _code(text: str) -> str:
    return f"`{' '.join(_clean(text).replace('`', ' ').split())}`"
