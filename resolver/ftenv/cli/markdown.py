"""A report to paste in a public issue."""

import re
from collections.abc import Iterator, Mapping

from ftenv import __version__
from ftenv.cli.homes import anonymous
from ftenv.cli.printable import printable
from ftenv.core.finding import Finding, Report

_IN_BACKTICKS = re.compile(r"(`[^`]+`)")
# An underscore inside a word is no markup.
_MARKUP = re.compile(r"[\\`*\[\]<~&$]|(?<![^\W_])_|_(?![^\W_])")
_MENTION = re.compile(r"(?<!\S)[@#]\w+")


def markdown(title: str, facts: Mapping[str, str], report: Report, note: str = "") -> str:
    """Return the report, without secrets and home folders. `note` stands under the title."""
    return "\n".join(_lines(title, facts, report, note))


def _lines(title: str, facts: Mapping[str, str], report: Report, note: str) -> Iterator[str]:
    yield f"## {_prose(title)}\n"
    if note:
        yield f"**{_prose(note)}**\n"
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
    """Several lines, such as a traceback, keep their shape as an indented block."""
    if "\n" not in text.strip():
        return _prose(text)
    lines = _clean(text).strip("\n").split("\n")
    block = "\n".join(f"      {line}" for line in lines)
    return f"\n\n{block}\n"


def _prose(text: str) -> str:
    """Users' text is never markup, and mentions nobody. Code in backticks stays code."""
    one_line = " ".join(_clean(text).split())
    parts = []
    for position, part in enumerate(_IN_BACKTICKS.split(one_line)):
        is_code = position % 2 == 1
        if not is_code:
            part = _MARKUP.sub(r"\\\g<0>", part)
            part = _MENTION.sub(r"`\g<0>`", part)
        parts.append(part)
    return "".join(parts)


def _code(text: str) -> str:
    return f"`{' '.join(_clean(text).replace('`', ' ').split())}`"
