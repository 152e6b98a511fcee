"""Looks into a Python environment from outside it."""

import json
import re
from pathlib import Path

import msgspec
from msgspec import Struct
from packaging.version import InvalidVersion, Version

from ftenv.core.environment import Environment
from ftenv.core.installation import Installation
from ftenv.core.versions import variant_for, variant_of
from ftenv.system.interpreters.answer import Answer, FoundPackage
from ftenv.system.interpreters.installation import copies_by_name, installation_from
from ftenv.system.interpreters.probe import Probe, no_answer

# An assignment in torch's version.py, such as `cuda: Optional[str] = '12.4'`.
_STAMP_FIELD = re.compile(r"^(__version__|cuda|hip)\b[^=\n]*= *['\"]?([\w.+-]+)", re.MULTILINE)


class Interpreter(Struct, frozen=True):
    """Another Python, and what it has installed."""

    executable: Path
    python: str
    """Its version."""
    packages: dict[str, Version | None]
    variants: dict[str, str]
    """The builds of packages, such as cu124."""
    torch_site: Path | None = None
    """The folder that holds torch."""
    installation: Installation | None = None

    @property
    def environment(self) -> Environment:
        return Environment(self.packages, complete=True, variants=self.variants, installation=self.installation)


def inspect_interpreter(python: Path) -> Interpreter:
    """Run the probe and return its answer. `python` is an interpreter, a command on PATH or an environment's folder."""
    with Probe(python) as probe:
        return interpreter_from(probe.executable, probe.output())


def interpreter_from(executable: Path, output: bytes) -> Interpreter:
    """Read what the probe printed under `executable`, which need not be on this machine."""
    try:
        last_line = output.splitlines()[-1]  # a start-up hook may have printed others
        answer = msgspec.convert(json.loads(last_line), Answer)
    except (ValueError, LookupError, msgspec.ValidationError):
        raise no_answer(executable) from None

    packages: dict[str, Version | None] = {}
    variants: dict[str, str] = {}
    for name, copies in copies_by_name(answer).items():
        version, variant = _version_and_variant(copies[0])
        packages[name] = version
        if variant:
            variants[name] = variant
    return Interpreter(
        executable=executable,
        python=re.sub(r"[^0-9.].*", "", answer.python),  # 3.13.0rc1 becomes 3.13.0
        packages=packages,
        variants=variants,
        torch_site=_torch_site(answer),
        installation=installation_from(answer),
    )


def _torch_site(answer: Answer) -> Path | None:
    for package in answer.packages:
        if package.name == "torch":
            return Path(package.site)
    return None


def _version_and_variant(package: FoundPackage) -> tuple[Version | None, str | None]:
    """Return the version and the build. A default wheel's metadata omits the build, but its version.py has it."""
    stamp = dict(_STAMP_FIELD.findall(package.stamp))
    version = _parse_version(stamp.get("__version__", "")) or _parse_version(package.version)
    if version and variant_of(version):
        return version, variant_of(version)
    if "cuda" not in stamp:
        return version, None
    if stamp.get("hip", "None") != "None":
        return version, "rocm"
    return version, variant_for(_parse_version(stamp["cuda"]))


def _parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None
