"""pip freeze and pip list, amid lines that only look like theirs."""

import re

from packaging.version import InvalidVersion

from ftenv.readers.reports.sheet import Sheet, Trust
from ftenv.readers.requirements.pins import Listed, parse_pin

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
    in_table = False
    for number, line in list(sheet.lines.items()):
        if _HEADER.match(line) or (in_table and _RULE.match(line)):
            in_table = True
            continue
        tag = _TAG.match(line)
        listed = parse_pin(line[tag.end() :].removesuffix(")") if tag else line)
        form = listed and _form(listed, listed.name in sheet.database.covered, in_table)
        in_table = in_table and form == "pip list"
        if listed and form:
            _entry(sheet, number, listed, "collect_env" if line.startswith("[pip") else form)


def _form(listed: Listed, covered: bool, in_table: bool) -> str | None:
    if listed.name in ("python", "cuda"):
        return None
    if frozen := _FROZEN.fullmatch(listed.text):
        is_comparison = frozen["space"] or "." not in (listed.spelled or "")  # in someone's code
        return "pip freeze" if covered or not is_comparison else None
    if _DIRECT.fullmatch(listed.text) or (covered and _UNPINNED.fullmatch(listed.text)):
        return "pip freeze"
    # Without the header it may be in a person's words, which often drop the last number.
    is_whole = covered and (listed.spelled or "").count(".") >= 2
    return "pip list" if (in_table or is_whole) and _ROW.fullmatch(listed.text) else None


def _entry(sheet: Sheet, number: int, listed: Listed, form: str) -> None:
    try:
        listed.version()
    except InvalidVersion:
        if listed.name in sheet.database.covered:
            sheet.faults.append(f"line {number}: {listed.spelled!r} is not a version of {listed.name}")
    sheet.package(listed.name, listed.spelled, Trust.LISTED, number)
    sheet.take(number, form)
