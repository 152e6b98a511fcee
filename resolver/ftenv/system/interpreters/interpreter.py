"""Looking into a Python environment from outside it."""

import json
import re
from pathlib import Path

import msgspec
from msgspec import Struct
from packaging.version import InvalidVersion, Version

from ftenv.core.environment import Environment
from ftenv.core.installation import Installation
from ftenv.core.versions import variant_for, variant_of
from ftenv.system.interpreters.answer import Answer
from ftenv.system.interpreters.installation import by_name, installation
from ftenv.system.interpreters.probe import Probe, no_answer


class Interpreter(Struct, frozen=True):
    executable: Path
    python: str
    packages: dict[str, Version | None]
    variants: dict[str, str]
    torch_site: Path | None = None
    """The folder that holds torch."""
    installation: Installation | None = None

    @property
    def environment(self) -> Environment:
        return Environment(self.packages, complete=True, variants=self.variants, installation=self.installation)


def inspect_interpreter(python: Path) -> Interpreter:
    """`python` is an interpreter, a command on PATH or an environment's folder."""
    with Probe(python) as probe:
        return interpreter_from(probe.executable, probe.output())


def interpreter_from(executable: Path, output: bytes) -> Interpreter:
    """What the probe printed under `executable`, which need not be on this machine."""
    try:
        answer = msgspec.convert(json.loads(output.splitlines()[-1]), Answer)
    except (ValueError, LookupError, msgspec.ValidationError):
        raise no_answer(executable) from None
    packages: dict[str, Version | None] = {}
    variants: dict[str, str] = {}
    for name, (found, *_) in by_name(answer).items():
        packages[name], variant = _identify(_parse(found.version), found.stamp)
        if variant:
            variants[name] = variant
    site = next((Path(found.site) for found in answer.packages if found.name == "torch"), None)
    python = re.sub(r"[^0-9.].*", "", answer.python)
    return Interpreter(executable, python, packages, variants, site, installation(answer))


def _identify(version: Version | None, stamp: str) -> tuple[Version | None, str | None]:
    """The version and build. A default wheel's metadata omits the build, but its version.py has it."""
    fields = dict(re.findall(r"^(__version__|cuda|hip)\b[^=\n]*= *['\"]?([\w.+-]+)", stamp, re.MULTILINE))
    version = _parse(fields.get("__version__", "")) or version
    tagged = variant_of(version) if version else None
    if tagged or "cuda" not in fields:
        return version, tagged
    return version, "rocm" if fields.get("hip", "None") != "None" else variant_for(_parse(fields["cuda"]))


def _parse(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None
