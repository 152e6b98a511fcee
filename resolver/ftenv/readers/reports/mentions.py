"""Reads versions that a person has typed. Most sentences that name one ask for it or recall it, so few count."""

import re

from packaging.version import InvalidVersion, Version

from ftenv.core.target import Gpu
from ftenv.readers.reports.gpus import is_gpu
from ftenv.readers.reports.sheet import DRIVER, MAX_LINE, PYTHON, VERSION, Sheet, Trust

TYPED = "typed versions"

# A name and a version.
_PAIR = re.compile(
    r"(?<![\w./-])(?P<name>[A-Za-z][\w-]{1,40})(?:\[[\w,-]{1,60}\]|\.__version__| [Vv]ersion)?"
    rf"(?: ?(?P<pinned>==) ?| ?[:=] ?| is | \| | )(?P<version>{VERSION})(?![\w.]*[*x]\b|\.\*)"
)
_VENDOR = re.compile(r"(?i)\b(?:nvidia|cuda)\b")
# What may stand around the pairs on a line that is only a list of them.
_FILLER = re.compile(r"(?i)(?:[-*•|,;/. ]|\band\b|\bwith\b|^\W*(?:my )?(?:env|environment|versions?|setup|packages):)*")
_STATEMENT = re.compile(
    r"(?i)\b(?:(?:I|we)(?:\W?m|\W?re| am| are)? (?:currently )?(?:using|running|use|have installed)"
    r"|(?:my|our) (?:env|environment|setup|versions) (?:is|are))\b"
)
_HEDGE = re.compile(r"(?i)\b(?:works?|worked|fine|if|when|tried|(?:up|down)grad\w+|instead|before|requires?|not|or)\b")
_INSTALL = re.compile(r"(?:[!%$] ?|RUN )?(?:uv |python3? -m )?pip3? install ")
_GPU = re.compile(
    r"(?i)(?:[-*•] )?GPU(?:s| count and types)? ?(?::|==?) ?(?:one machine with )?"
    r"(?:x?(?P<before>[1-9][0-9]?)(?: ?[x*\u00d7] ?|(?<=x[0-9]) ))?"
    r"(?P<name>[\w -]{2,50}?)(?:(?<=00)s)?(?: ?[x*\u00d7] ?(?P<after>[1-9][0-9]?))?$"
)


def read_mentions(sheet: Sheet) -> None:
    """Claim the GPUs and the versions that a person states."""
    _read_gpus(sheet)
    _read_versions(sheet)


def _read_gpus(sheet: Sheet) -> None:
    for number, found in sheet.matches(_GPU):
        if not is_gpu(found["name"], sheet.database.hardware):
            continue
        gpu = Gpu(found["name"])
        if count := found["before"] or found["after"]:
            sheet.add_machine([gpu] * int(count), Trust.MENTIONED, number)
        else:
            sheet.add_model(gpu, Trust.MENTIONED, number)
        sheet.take(number, TYPED)


def _read_versions(sheet: Sheet) -> None:
    for number, line in list(sheet.lines.items()):
        if len(line) > MAX_LINE or not re.search(r"[0-9]\.[0-9]", line):
            continue
        unquoted = re.sub(r"[`'\"]", "", line)
        for pair in _stated_pairs(unquoted):
            if _add_pair(sheet, number, pair):
                sheet.take(number, TYPED)


def _stated_pairs(line: str) -> list[re.Match[str]]:
    """Return the pairs of a line that holds nothing else, of an install command, or of a plain "I am using"."""
    pairs = list(_PAIR.finditer(line))
    if not pairs:
        return []
    rest = _VENDOR.sub("", _PAIR.sub("", line))
    if _FILLER.fullmatch(rest):
        return pairs
    if _INSTALL.match(line):
        return [pair for pair in pairs if pair["pinned"]]
    stated: list[re.Match[str]] = []
    for sentence in re.split(r"[.!?] ", line):
        if _STATEMENT.search(sentence) and not _HEDGE.search(sentence):
            stated += _PAIR.finditer(sentence)
    return stated


def _add_pair(sheet: Sheet, number: int, pair: re.Match[str]) -> bool:
    """Claim the version of Python, the driver or a covered package. Return whether the pair was one of these."""
    name = sheet.package_name(pair["name"])
    spelled = pair["version"]
    if name == "python" and (python := re.match(PYTHON, spelled)):
        sheet.add_fact("python", python[0], Trust.MENTIONED, number)
    elif name == "driver" and re.fullmatch(DRIVER, spelled):
        sheet.add_fact("driver", spelled, Trust.MENTIONED, number)
    elif name in sheet.database.covered:
        is_exact = pair["pinned"] or _is_exact(name, spelled, sheet)
        sheet.add_package(name, spelled if is_exact else None, Trust.MENTIONED, number)
    else:
        return False
    return True


def _is_exact(name: str, spelled: str, sheet: Sheet) -> bool:
    """Return whether `spelled` names one release. People write 4.46 for 4.46.2, so a series does only if it had one."""
    try:
        numbers = Version(spelled).release
    except InvalidVersion:
        return False
    if len(numbers) > 2:
        return True
    in_the_series = [version.release for version in sheet.database.releases(name) if version.release[:2] == numbers]
    return in_the_series == [(*numbers, 0)]
