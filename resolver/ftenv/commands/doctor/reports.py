"""Reading the reports of one environment, and saying where they give too little or too much to judge."""

from collections.abc import Iterator, Mapping

from ftenv.core.errors import InputError
from ftenv.core.finding import Finding, derived
from ftenv.database.database import Database
from ftenv.readers.reports.pasted import Pasted
from ftenv.readers.reports.read import read_required_report

_EVIDENCE = (derived("the pasted text"),)


def read_together(texts: Mapping[str, str], database: Database) -> tuple[Pasted, list[Finding]]:
    """Each is read alone first, so that one which says nothing cannot hide behind another."""
    readings = {origin: read_required_report(text, origin, database) for origin, text in texts.items()}
    for origin, pasted in readings.items():
        if len(texts) > 1 and not pasted.formats:
            raise InputError(f"{origin} is no report that ftenv reads; give the output of `pip freeze` or `nvidia-smi`")
    origin = " and ".join(texts)
    whole = readings[origin] if len(texts) == 1 else read_required_report("\n".join(texts.values()), origin, database)
    return whole, list(_remarks(whole, origin, database))


def _remarks(pasted: Pasted, origin: str, database: Database) -> Iterator[Finding]:
    if not (pasted.repeated or any(pasted.packages.get(name) for name in database.covered)):
        yield Finding(
            "no-packages",
            "error",
            "config",
            "no version of any training package was read, so nothing was judged",
            f"The versions of torch, transformers and the like were not found in {origin}.",
            "Add the output of `pip freeze`, as in `(nvidia-smi; pip freeze) | ftenv doctor --report -`. For a uv "
            "or Poetry lock, give what `uv export` or `poetry export` prints.",
            evidence=_EVIDENCE,
        )
    for name, versions in pasted.repeated.items():
        yield Finding(
            f"duplicate-{name}",
            "warning",
            "version",
            f"{name} is listed as {' and as '.join(map(str, versions))}, so each was judged",
            "An install that was cut short leaves the metadata of two releases; or the text has two environments.",
            f"If it is one environment, repeat `pip uninstall {name}` until none is left, then install one.",
            (name,),
            _EVIDENCE,
        )
