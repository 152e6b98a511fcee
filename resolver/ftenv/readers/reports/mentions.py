"""Versions that a person has typed. Most sentences that name a version ask for it or recall it, so few count."""

import re

from packaging.version import InvalidVersion, Version

from ftenv.core.target import Gpu
from ftenv.readers.reports.gpus import is_gpu
from ftenv.readers.reports.sheet import DRIVER, MAX_LINE, PYTHON, VERSION, Claim, Sheet, Trust, package_name

TYPED = "typed versions"

_PAIR = re.compile(
    r"(?<![\w./-])(?P<name>[A-Za-z][\w-]{1,40})(?:\.__version__| [Vv]ersion)?"
    rf"(?: ?(?P<pinned>==) ?| ?[:=] ?| is | \| | )(?P<version>{VERSION})(?![\w.]*[*x]\b|\.\*)"
)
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
    for number, found in sheet.matches(_GPU):
        if is_gpu(found["name"], sheet.database.hardware):
            if count := found["before"] or found["after"]:
                sheet.machines.append(Claim((Gpu(found["name"]),) * int(count), Trust.MENTIONED, number))
            else:
                sheet.models.append(Claim(Gpu(found["name"]), Trust.MENTIONED, number))
            sheet.take(number, TYPED)
    for number, line in list(sheet.lines.items()):
        if len(line) <= MAX_LINE and re.search(r"[0-9]\.[0-9]", line):
            for pair in _stated(re.sub(r"[`'\"]", "", line)):
                if _read(sheet, number, pair):
                    sheet.take(number, TYPED)


def _stated(line: str) -> list[re.Match[str]]:
    """The pairs of a line that holds nothing else, of an install command, or of a plain "I am using"."""
    pairs = list(_PAIR.finditer(line))
    if not pairs or _FILLER.fullmatch(re.sub(r"(?i)\b(?:nvidia|cuda)\b", "", _PAIR.sub("", line))):
        return pairs
    if _INSTALL.match(line):
        return [pair for pair in pairs if pair["pinned"]]
    sentences = (part for part in re.split(r"[.!?] ", line) if _STATEMENT.search(part) and not _HEDGE.search(part))
    return [pair for sentence in sentences for pair in _PAIR.finditer(sentence)]


def _read(sheet: Sheet, number: int, pair: re.Match[str]) -> bool:
    name, spelled = package_name(pair["name"]), pair["version"]
    if name == "python" and (python := re.match(PYTHON, spelled)):
        sheet.fact("python", python[0], Trust.MENTIONED, number)
    elif name == "driver" and re.fullmatch(DRIVER, spelled):
        sheet.fact("driver", spelled, Trust.MENTIONED, number)
    elif name in sheet.database.covered:
        exact = pair["pinned"] or _is_exact(name, spelled, sheet)
        sheet.package(name, spelled if exact else None, Trust.MENTIONED, number)
    else:
        return False
    return True


def _is_exact(name: str, spelled: str, sheet: Sheet) -> bool:
    """People write 4.46 for 4.46.2, so a series is a version only if it had one release."""
    try:
        given = Version(spelled).release
    except InvalidVersion:
        return False
    series = [each.release for each in sheet.database.releases(name) if each.release[:2] == given]
    return len(given) > 2 or series == [(*given, 0)]
