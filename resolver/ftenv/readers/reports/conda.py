"""conda list, its exports, and the [conda] lines of collect_env."""

import re

from ftenv.database.builds import COMPANIONS
from ftenv.readers.reports.sheet import PYTHON, Claim, Sheet, Trust, package_name

_NAME = r"(?P<name>\w[\w.-]{0,99})"
_VERSION = r"(?P<version>[0-9][\w.+!]{0,79})"
_ROW = re.compile(
    r"(?P<header>#? ?Name Version Build Channel)"
    rf"|(?P<tag>\[conda\] )?{_NAME} {_VERSION} (?P<build>[\w.+]{{1,80}})(?: (?P<channel>\S+))?$"
)
_EXPORT = re.compile(rf"(?:- )?(?:[\w-]+::)?{_NAME}={_VERSION}=(?P<build>[\w.+]{{1,80}})$")
# Outside a table, as after `| grep torch`, only the build string tells a row from prose.
_BUILD = re.compile(r"(?:pypi|dev|py[\w.]*|h[0-9a-f]{7}|(?:cuda|cpu|gpu)[\w.]*)_\w+")


def read_conda(sheet: Sheet) -> None:
    last = None
    for number, found in sheet.matches(_ROW):
        in_table = last is not None and number - last <= 2
        if found["header"] or found["tag"] or in_table or _BUILD.fullmatch(found["build"]):
            last = number
            if found["name"]:
                # collect_env asks whichever conda is on the path, which may list its base environment.
                _row(sheet, number, found, Trust.INDIRECT if found["tag"] else Trust.LISTED)
                sheet.take(number, "collect_env" if found["tag"] else "conda list")
    for number, found in sheet.matches(_EXPORT):
        _row(sheet, number, found, Trust.LISTED)
        sheet.take(number, "conda export")


def _row(sheet: Sheet, number: int, found: re.Match[str], trust: Trust) -> None:
    name = package_name(found["name"])
    if name == "python":
        if python := re.match(PYTHON, found["version"]):
            sheet.fact("python", python[0], trust, number)
    elif not name.startswith("-"):
        # conda's pytorch stays listed after pip has put its own torch over it.
        trust = Trust.INDIRECT if found["name"] == "pytorch" else trust
        sheet.package(name, found["version"], trust, number)
    if name in ("torch", *COMPANIONS) and (variant := _variant(found["build"])):
        sheet.variants[name].append(Claim(variant, trust, number))


def _variant(build: str) -> str | None:
    """The channels spell CUDA 12.1 as cuda12.1, cuda121 or cu121."""
    if cuda := re.search(r"(?:^|_)cu(?:da)?([0-9]{2})\.?([0-9])(?![0-9])", build):
        return f"cu{cuda[1]}{cuda[2]}"
    return "cpu" if "cpu" in build.split("_") else None
