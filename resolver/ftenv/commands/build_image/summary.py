"""A matrix's results, for CI systems."""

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


def cells_junit(results: Sequence[CellResult]) -> str:
    """An unchanged image is a skipped test: nothing was run on it."""
    return junit("ftenv build", "images", list(map(_case, results)))


def _case(result: CellResult) -> JunitCase:
    advice = (f"{each.title}\n{each.cause}\n{each.fix}" for each in result.findings)
    return JunitCase(
        result.cell.name,
        result.seconds,
        result.error and "\n\n".join([result.error, *advice]),
        "unchanged since it was validated" if result.status == "unchanged" else None,
        "\n".join(map(str, result.built.validation.steps)) if result.built else "",
    )


def cells_markdown(results: Sequence[CellResult]) -> str:
    counts = Counter(result.status for result in results)
    lines = [f"## Images: {', '.join(f'{count} {status}' for status, count in counts.items())}", ""]
    lines += ["| image | result | trained on | size | time | cause |", "|---|---|---|---|---|---|"]
    for result in results:
        built = result.built
        cells = [
            "pushed" if built and built.pushed else result.status,
            (built.validation.trained_on or "") if built else "",
            f"{built.image.size / 1e9:.1f} GB" if built else "",
            f"{result.seconds:.0f} s",
            excerpt(result.error or "", 400),
        ]
        lines.append(f"| `{result.cell.tag}` | {' | '.join(map(_text, cells))} |")
    return "\n".join([*lines, ""])


def _text(text: str) -> str:
    """As one line with no markup."""
    return re.sub(r"([\\`*_\[\]<>|&~@$!])", r"\\\1", " ".join(printable(text).split()))


def built_data(built: Built) -> dict[str, Any]:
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
    return {
        "name": result.cell.name,
        "tag": result.cell.tag,
        "status": result.status,
        "seconds": round(result.seconds, 1),
        "error": result.error,
        "findings": list(map(finding_data, result.findings)),
        **(built_data(result.built) if result.built else {}),
    }
