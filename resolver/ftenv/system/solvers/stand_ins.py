"""Wheels that hold only metadata, for a package that the solver must not fetch or cannot read."""

import re
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZipFile

from packaging.version import Version


def write_stand_in(folder: Path, name: str, version: Version, requires: Sequence[str] = ()) -> Path:
    """Write such a wheel into `folder`, and return its path."""
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    extras = set(re.findall(r'extra == "([^"]+)"', " ".join(requires)))
    metadata += [f"Provides-Extra: {extra}" for extra in sorted(extras)]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]

    stem = f"{name.replace('-', '_')}-{version}"
    path = folder / f"{stem}-py3-none-any.whl"
    with ZipFile(path, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(metadata))
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return path
