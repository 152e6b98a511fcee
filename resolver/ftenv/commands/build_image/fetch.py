"""Getting a layer's files on this machine, so that the build needs neither an index nor its credentials."""

import hashlib
import re
import shlex
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ftenv.commands.build_image.archives import best_file_url, build_requirements
from ftenv.core.errors import FtenvError
from ftenv.core.pin import Pin
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import scrub
from ftenv.core.solving import Problem
from ftenv.system.download import download
from ftenv.system.solvers.staging import own_python_command
from ftenv.system.solvers.uv import Uv

PlaceFile = Callable[[Path, Path], object]
"""A function that copies or links the file at the first path to the second."""

_ARCHIVE_NAME = re.compile(r"\w[\w.+!-]*", re.ASCII)


def fetch_layer(pins: Sequence[Pin], uv: Uv, folder: Path, place: PlaceFile, reporter: Reporter) -> list[str]:
    """Put the pins' files in `folder`, with the tools that build any sdist. Return a requirement line for each pin."""
    hashed = [pin for pin in pins if pin.hashes]
    files = _download_all(hashed, uv, reporter)
    # What is built against torch finds its tools in the earlier layers.
    sdists = [file for pin, file in zip(hashed, files, strict=True) if file.suffix != ".whl" and not pin.against_torch]
    tool_files = _download_build_tools(sdists, uv, reporter)
    for file in dict.fromkeys([*files, *tool_files]):
        place(file, folder / file.name)

    lines = []
    for pin, file in zip(hashed, files, strict=True):
        lines.append(" ".join([_requirement_line(folder / file.name), *pip_options(pin.config_settings)]))
    for pin in pins:
        if not pin.hashes:
            wheel = _build_wheel(pin, uv, folder, reporter)
            lines.append(_requirement_line(wheel))
    return lines


def pip_options(config_settings: Sequence[str]) -> list[str]:
    """Return a build backend's settings as the options that follow a line in a requirements file."""
    return [shlex.quote(f"--config-settings={setting}") for setting in config_settings]


def _download_all(pins: Sequence[Pin], uv: Uv, reporter: Reporter) -> list[Path]:
    """Return one file for each pin, in the same order."""
    from_an_index = [Pin(pin.name, pin.version) for pin in pins if not pin.url]
    listed = {}
    if from_an_index:
        pylock = uv.pylock(from_an_index, ())
        listed = {package["name"]: package for package in pylock["packages"]}

    indexes = uv.all_indexes
    files = []
    for pin in pins:
        url = pin.url or best_file_url(pin, listed[pin.name], uv.target)
        files.append(download(url, pin.hashes, indexes, reporter))
    return files


def _download_build_tools(sdists: Sequence[Path], uv: Uv, reporter: Reporter) -> list[Path]:
    tools: list[Pin] = []
    for sdist in sdists:
        tools += uv.solve(Problem(build_requirements(sdist)))

    files = []
    # One at a time, since two sdists may need different releases of the same tool.
    for tool in dict.fromkeys(tools):
        files += _download_all([tool], uv, reporter)
    return files


def _build_wheel(pin: Pin, uv: Uv, folder: Path, reporter: Reporter) -> Path:
    """Build a wheel in `folder` from a git URL or a project's folder, which has no file to lock."""
    reporter.progress(f"Building a wheel of {pin.name}")
    with TemporaryDirectory(dir=folder) as scratch:
        requirements = Path(scratch, "source.txt")
        line = " ".join([str(pin.url), *pip_options(pin.config_settings)])
        requirements.write_text("\n".join([*uv.all_indexes.lines(), line]), encoding="utf-8")

        command = [*own_python_command(), "-m", "pip", "wheel", "--quiet", "--no-deps", "--ignore-requires-python"]
        command += [f"--wheel-dir={scratch}", "-r", str(requirements), *uv.indexes.trust_flags()]
        pip = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if pip.returncode != 0:
            complaint = scrub(pip.stderr).strip()[-2000:]
            raise FtenvError(f"no wheel of {pin.name} can be built. pip says: {complaint}")

        (wheel,) = Path(scratch).glob("*.whl")
        return wheel.replace(folder / wheel.name)


def _requirement_line(file: Path) -> str:
    if not _ARCHIVE_NAME.fullmatch(file.name):
        raise FtenvError(f"{file.name!a} is not the name of a wheel or an sdist")
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return f"./{file.name} --hash=sha256:{digest}"
