"""The results of builds as JSON, JUnit XML and Markdown, for CI systems."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ftenv.commands.build_image.builder import Built
from ftenv.commands.build_image.cells import CellResult
from ftenv.commands.validate_image.result import validation_data
from ftenv.core.finding_data import finding_data
from ftenv.core.junit import JunitCase, junit, printable
from ftenv.core.secrets.text import excerpt

_MARKUP = re.compile(r"([\\`*_\[\]<>|&~@$!])")


def built_data(built: Built) -> dict[str, Any]:
    """Return the JSON of one build."""
    return {
        "ok": not built.validation.error,
        "error": built.validation.error,
        "image": built.image.id,
        "size": built.image.size,
        "tags": built.tags,
        "pushed": built.pushed,
        "build_seconds": round(built.build_seconds, 1),
        **validation_data(built.validation),
    }


def cell_data(result: CellResult) -> dict[str, Any]:
    """Return the JSON of one image of a matrix."""
    data = {
        "name": result.cell.name,
        "tag": result.cell.tag,
        "status": result.status,
        "seconds": round(result.seconds, 1),
        "error": result.error,
        "findings": [finding_data(finding) for finding in result.findings],
    }
    if result.built:
        data |= built_data(result.built)
    return data


def cells_junit(results: Sequence[CellResult]) -> str:
    """Return JUnit XML with a test for each image."""
    return junit("ftenv build", "images", [_junit_case(result) for result in results])


def _junit_case(result: CellResult) -> JunitCase:
    failure = None
    if result.error:
        advice = [f"{finding.title}\n{finding.cause}\n{finding.fix}" for finding in result.findings]
        failure = "\n\n".join([result.error, *advice])
    # An unchanged image is a skipped test, since nothing was run on it.
    skipped = "unchanged since it was validated" if result.status == "unchanged" else None
    steps = result.built.validation.steps if result.built else ()
    return JunitCase(
        name=result.cell.name,
        seconds=result.seconds,
        failure=failure,
        skipped=skipped,
        output="\n".join(str(step) for step in steps),
    )


def cells_markdown(results: Sequence[CellResult]) -> str:
    """Return a heading with the counts, and a table with a row for each image."""
    counts = Counter(result.status for result in results)
    totals = ", ".join(f"{count} {status}" for status, count in counts.items())
    lines = [
        f"## Images: {totals}",
        "",
        "| image | result | trained on | size | time | cause |",
        "|---|---|---|---|---|---|",
    ]
    lines += [_markdown_row(result) for result in results]
    return "\n".join(lines) + "\n"


def _markdown_row(result: CellResult) -> str:
    status: str = result.status
    trained_on = ""
    size = ""
    if result.built:
        trained_on = result.built.validation.trained_on or ""
        size = f"{result.built.image.size / 1e9:.1f} GB"
        if result.built.pushed:
            status = "pushed"
    columns = [status, trained_on, size, f"{result.seconds:.0f} s", excerpt(result.error or "", 400)]
    row = " | ".join(_plain_text(column) for column in columns)
    return f"| `{result.cell.tag}` | {row} |"


def _plain_text(text: str) -> str:
    """Return the text as one line in which nothing is taken for markup."""
    one_line = " ".join(printable(text).split())
    return _MARKUP.sub(r"\\\1", one_line)
