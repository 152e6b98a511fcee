"""Getting a layer's files on this machine, so that the build needs neither an index nor its credentials."""

import hashlib
import os
import re
import shlex
import subprocess
import tarfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging import tags
from packaging.utils import parse_wheel_filename

from ftenv.commands.build_image.download import download
from ftenv.core.errors import FtenvError, InputError
from ftenv.core.files import parse_toml
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.secrets.text import scrub
from ftenv.core.solving import Problem
from ftenv.core.target import Target
from ftenv.core.urls import location
from ftenv.system.settings.tools import uv_settings
from ftenv.system.solvers.staging import own_python
from ftenv.system.solvers.uv import Uv, hash_of

Say = Callable[[str], None]
_DEFAULT_BUILD_TOOLS = ("setuptools>=40.8.0", "wheel")  # what pip gives an sdist that names none


def fetch(pins: Sequence[Pin], uv: Uv, folder: Path, place: Callable[[Path, Path], object], say: Say) -> list[str]:
    """Puts the files in `folder`, with the tools that build any sdist. Returns requirement lines for the pins."""
    hashed = [pin for pin in pins if pin.hashes]
    files = _files(hashed, uv, say)
    tools = [pin for file in files if file.suffix != ".whl" for pin in uv.solve(Problem(_build_tools(file)))]
    for file in dict.fromkeys([*files, *(tool for pin in dict.fromkeys(tools) for tool in _files([pin], uv, say))]):
        place(file, folder / file.name)
    chosen = [folder / file.name for file in files] + [_built(pin, uv, folder, say) for pin in pins if not pin.hashes]
    settings = {file.name: pin.config_settings for file, pin in zip(files, hashed, strict=True)}
    return [" ".join([_line(file), *pip_options(settings.get(file.name, ()))]) for file in chosen]


def pip_options(config_settings: Sequence[str]) -> list[str]:
    return [shlex.quote(f"--config-settings={each}") for each in config_settings]


def _files(pins: Sequence[Pin], uv: Uv, say: Say) -> list[Path]:
    indexed = [Pin(pin.name, pin.version) for pin in pins if not pin.url]
    listed = {each["name"]: each for each in uv.pylock(indexed, ())["packages"]} if indexed else {}
    indexes = _all_indexes(uv)
    return [download(pin.url or _best(pin, listed[pin.name], uv.target), pin.hashes, indexes, say) for pin in pins]


def _all_indexes(uv: Uv) -> Indexes:
    """What uv is told, and what it reads for itself."""
    own = uv_settings()
    return Indexes(cert=os.environ.get("SSL_CERT_FILE")) | own | uv.indexes.mapped(own.with_credentials)


def _best(pin: Pin, package: dict[str, Any], target: Target) -> str:
    """The URL of the locked file that pip would choose on the target."""
    python = tuple(map(int, str(target.python).split(".")[:2]))
    platforms = [f"manylinux_2_{minor}" for minor in range(target.glibc.minor if target.glibc else 28, 4, -1)]
    platforms = [
        f"{name}_{target.arch}" for name in (*platforms, "manylinux2014", "manylinux2010", "manylinux1", "linux")
    ]
    interpreter = f"cp{python[0]}{python[1]}"
    usable = [
        *tags.cpython_tags(python, [interpreter], platforms),
        *tags.compatible_tags(python, interpreter, platforms),
    ]

    def address(file: dict[str, Any]) -> str:
        return location(file.get("url") or file["path"], Path())

    locked = [file for file in package.get("wheels", []) if hash_of(file) in pin.hashes]
    wheels = {tag: address(file) for file in locked for tag in parse_wheel_filename(_name(address(file)))[3]}
    if wheel := next((wheels[tag] for tag in usable if tag in wheels), None):
        return wheel
    if "sdist" in package and hash_of(package["sdist"]) in pin.hashes:
        return address(package["sdist"])
    raise FtenvError(f"the index has no file of {pin.requirement} for the target with a hash that is in the lock")


def _name(url: str) -> str:
    return Path(unquote(urlsplit(url).path)).name


def _build_tools(sdist: Path) -> tuple[str, ...]:
    is_project = re.compile(r"[^/]+/pyproject\.toml").fullmatch
    if sdist.suffix == ".zip":
        with zipfile.ZipFile(sdist) as zipped:
            texts = list(map(zipped.read, filter(is_project, zipped.namelist())))
    else:
        with tarfile.open(sdist) as archive:
            texts = [file.read() for each in archive if is_project(each.name) and (file := archive.extractfile(each))]
    try:
        project = parse_toml(texts[0].decode("utf-8-sig", "replace"), "its pyproject.toml") if texts else {}
    except InputError as error:
        raise FtenvError(f"{sdist.name} cannot be built: {error}") from None
    stated = project.get("build-system", {}).get("requires")
    # Older setuptools asks for wheel only once the build has begun.
    return _DEFAULT_BUILD_TOOLS if stated is None else (*stated, *["wheel"] * ("setuptools" in "".join(stated)))


def _built(pin: Pin, uv: Uv, folder: Path, say: Say) -> Path:
    """A git URL or a folder has no file to lock, so it becomes a wheel here."""
    say(f"Building a wheel of {pin.name}")
    with TemporaryDirectory(dir=folder) as scratch:
        listing = Path(scratch, "source.txt")
        line = " ".join([str(pin.url), *pip_options(pin.config_settings)])
        listing.write_text("\n".join([*_all_indexes(uv).lines(), line]), encoding="utf-8")
        command = [*own_python(), "-m", "pip", "wheel", "--quiet", "--no-deps", "--ignore-requires-python"]
        command += [f"--wheel-dir={scratch}", "-r", str(listing), *uv.indexes.trust_flags()]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode:
            raise FtenvError(f"no wheel of {pin.name} can be built. pip says: {scrub(done.stderr).strip()[-2000:]}")
        (wheel,) = Path(scratch).glob("*.whl")
        return wheel.replace(folder / wheel.name)


def _line(file: Path) -> str:
    if not re.fullmatch(r"\w[\w.+!-]*", file.name, re.ASCII):
        raise FtenvError(f"{file.name!a} is not the name of a wheel or an sdist")
    with file.open("rb") as stream:
        return f"./{file.name} --hash=sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"
