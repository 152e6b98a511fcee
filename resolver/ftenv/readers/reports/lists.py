"""Reads pip freeze and pip list, amid lines that only look like theirs."""

import re

from packaging.version import InvalidVersion

from ftenv.readers.reports.sheet import Sheet, Trust
from ftenv.readers.requirements.pins import Listed, parse_pin

# What may stand before an entry: collect_env's tag, or pip's comment on an editable install.
_TAG = re.compile(r"\[pip3?\] |# Editable (?:Git )?install with no [\w ]+ \((?=.*\)$)")
_HEADER = re.compile(r"\|? ?Package (?:\| )?Version\b")
_RULE = re.compile(r"[-|: ]+$|```")
_NAME = r"[\w.-]+(?:\[[\w, .-]*\])?"
_FROZEN = re.compile(rf"{_NAME}(?P<space> ?)===?(?P=space)[^ ]*(?: ?[;#\\].*| --.*)?")
_DIRECT = re.compile(rf"{_NAME} @ [\w+]+:/.*|-e \S+#egg=.*")
_UNPINNED = re.compile(rf"{_NAME} ?[<>~!]=? ?[0-9][\w.,<>=!* ]*")
# pip list may add a build number and a location.
_ROW = re.compile(rf"{_NAME} (?:\| )?v?[0-9][\w.+!-]*(?: [0-9]+)?(?: (?:\| )?(?:[/~]|[A-Z]:\\).*)?")


def read_lists(sheet: Sheet) -> None:
    """Claim each package that a line lists as pip does."""
    in_table = False
    for number, line in list(sheet.lines.items()):
        if _HEADER.match(line) or (in_table and _RULE.match(line)):
            in_table = True
            continue
        listed = parse_pin(_without_tag(line))
        if listed is None:
            in_table = False
            continue
        format_name = _format_of(listed, is_covered=listed.name in sheet.database.covered, in_table=in_table)
        if format_name != "pip list":
            in_table = False
        if format_name:
            _add_entry(sheet, number, listed)
            sheet.take(number, "collect_env" if line.startswith("[pip") else format_name)


def _without_tag(line: str) -> str:
    tag = _TAG.match(line)
    if tag is None:
        return line
    return line[tag.end() :].removesuffix(")")


def _format_of(listed: Listed, *, is_covered: bool, in_table: bool) -> str | None:
    """Return the format of which the line is an entry, or None if it only looks like one."""
    if listed.name in ("python", "cuda"):
        return None
    dots = (listed.spelled or "").count(".")
    if frozen := _FROZEN.fullmatch(listed.text):
        is_comparison = frozen["space"] or dots == 0  # in someone's code
        if is_comparison and not is_covered:
            return None
        return "pip freeze"
    if _DIRECT.fullmatch(listed.text):
        return "pip freeze"
    if is_covered and _UNPINNED.fullmatch(listed.text):
        return "pip freeze"
    # Without the header it may be in a person's words, which often drop the last number.
    is_believable = in_table or (is_covered and dots >= 2)
    if is_believable and _ROW.fullmatch(listed.text):
        return "pip list"
    return None


def _add_entry(sheet: Sheet, number: int, listed: Listed) -> None:
    try:
        listed.version()
    except InvalidVersion:
        if listed.name in sheet.database.covered:
            sheet.faults.append(f"line {number}: {listed.spelled!r} is not a version of {listed.name}")
    sheet.add_package(listed.name, listed.spelled, Trust.LISTED, number)
