"""Wheels that hold only metadata, for a package that the solver must not fetch or cannot read."""

from collections.abc import Sequence
from pathlib import Path
from zipfile import ZipFile

from packaging.version import Version


def stand_in(folder: Path, name: str, version: Version, requires: Sequence[str] = ()) -> Path:
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    path = folder / f"{stem}-py3-none-any.whl"
    with ZipFile(path, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(metadata + [f"Requires-Dist: {r}" for r in requires]))
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return path
