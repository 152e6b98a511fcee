"""Asks another interpreter where its packages' source is."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

import msgspec

_TIMEOUT_SECONDS = 30


def find_sources(executable: Path, packages: Iterable[str]) -> dict[str, tuple[Path, ...]]:
    """Return the folder or the file of each top module, by package. One that cannot be found is left out."""
    script = Path(__file__).with_name("sources_script.py").read_text(encoding="utf-8")
    try:
        ran = subprocess.run(
            [executable, "-c", script, *packages],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
        answer = msgspec.json.decode(ran.stdout.splitlines()[-1], type=dict[str, list[str]])
    except (OSError, subprocess.SubprocessError, IndexError, msgspec.DecodeError):
        return {}
    return {name: tuple(map(Path, paths)) for name, paths in answer.items() if paths}
