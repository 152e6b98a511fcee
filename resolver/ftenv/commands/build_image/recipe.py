"""From a lock and the user's choices to everything that decides what an image holds."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path

from jinja2 import StrictUndefined, Template
from packaging.version import Version

from ftenv import __version__
from ftenv.commands.build_image.layers import ORDER, layers_of
from ftenv.commands.build_image.nvcc import nvcc_for
from ftenv.commands.build_image.private import certificates, is_private, trusting, without_addresses
from ftenv.core.errors import InputError
from ftenv.core.lock import LOCK_NAME, REQUIREMENTS_NAME, Lock, environment_of
from ftenv.core.pin import Pin
from ftenv.core.secrets.text import excerpt, scrub
from ftenv.core.secrets.urls import without_login
from ftenv.core.versions import minor
from ftenv.database.database import Database
from ftenv.database.stacks import CORE
from ftenv.judge.evaluator.subject import Subject
from ftenv.readers.lockfile import lock_text, requirements_text
from ftenv.system.containers.names import checked_reference
from ftenv.system.settings.for_lock import indexes_for
from ftenv.system.solvers.uv import Uv

_FLASH_ATTN_WITHOUT_GIT = Version("2.7.4")  # earlier sdists call git, though they hold their submodules


@dataclass(frozen=True)
class Choices:
    base: str | None = None
    offline: bool = False
    nvcc: bool | None = None
    nvcc_from: str | None = None
    ca_bundle: Path | None = None
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    lock: Lock
    sources: tuple[str, ...]
    """The images that it is built from, the base first."""
    files: Mapping[str, str]
    """The context, less its layers."""
    layers: Mapping[str, tuple[Pin, ...]]
    index: Uv | None
    """Where this machine fetches the wheels; None if the build downloads its own."""
    offline: bool
    has_nvcc: bool

    @property
    def lock_digest(self) -> str:
        return _digest(self.lock)

    def labelled(self, key: str, value: str) -> "Recipe":
        """Added to the last instruction: the classic builder can take half a minute over each one more."""
        dockerfile = f"{self.files['Dockerfile'].rstrip()} \\\n    {_label(key, value)}\n"
        return replace(self, files={**self.files, "Dockerfile": dockerfile})


def recipe_for(lock: Lock, folder: Path, choices: Choices, database: Database) -> Recipe:
    if lock.provided and not choices.base:
        raise InputError("the lock keeps an installed torch; name the image that has it with --base")
    target, python = lock.target, minor(str(lock.target.python))
    # With no network, apt cannot add a compiler, so the base must be the one that has it.
    base = checked_reference(choices.base or f"python:{python}-{'' if choices.offline else 'slim-'}bookworm", "--base")
    indexes, (_, pins) = indexes_for(lock, folder), lock.located(folder)
    uv = Uv(target, indexes | trusting(choices.ca_bundle), database.packages)
    layers, private = layers_of(lock, pins, database), is_private(lock, indexes)
    on_host = choices.offline or private
    cuda = Subject(environment_of(lock.everything, frozenset()), target, database).torch_cuda
    toolkit = database.hardware.toolkit(cuda) if cuda else None

    compiles = "compiled" in layers or any(pin.name == "deepspeed" for pin in pins)
    # Whoever supplies torch supplies its compiler.
    implied = choices.nvcc is None and compiles and bool(cuda and target.gpus and not lock.provided)
    nvcc = nvcc_for(lock, cuda, uv, choices.nvcc_from) if implied or choices.nvcc or choices.nvcc_from else None

    files = {name: _template(name) for name in ("system.sh", "install.sh", "link-cuda.sh", "entrypoint.sh")}
    for name, text in {LOCK_NAME: lock_text(lock), REQUIREMENTS_NAME: requirements_text(lock)}.items():
        files[name] = without_addresses(without_login(text), lock) if private else without_login(text)
    if bundle := certificates(choices.ca_bundle):
        files["ca.pem"] = bundle
    labels = {**_labels(lock, base, _digest(lock)), **choices.labels}
    dockerfile = Template(
        _template("Dockerfile.jinja"), trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    files["Dockerfile"] = dockerfile.render(
        base=base,
        offline=choices.offline,
        staged=on_host,
        python=python,
        venv=f"/opt/ftenv/{'overlay' if lock.provided else 'venv'}",  # so that the base may be one of ftenv's
        keeps_torch=bool(lock.provided),
        ca_bundle=bool(bundle),
        needs_git=any((pin.version or Version("0")) < _FLASH_ATTN_WITHOUT_GIT for pin in layers.get("compiled", ())),
        locks_pip="pip" in layers,
        layers=[name for name in ORDER if name != "pip" and (name in layers or (name == "nvcc" and nvcc))],
        nvcc=nvcc,
        families=";".join(f"{major}0" for major in sorted({capability.major for capability in target.models})),
        min_driver=(toolkit.floor if toolkit else "0") if target.gpus else None,
        labels=[_label(key, value) for key, value in labels.items()],
    )
    return Recipe(
        lock,
        (base, *([nvcc.image] if nvcc and nvcc.image else [])),
        files,
        {**layers, **({"nvcc": nvcc.pins} if nvcc and nvcc.pins else {})},
        uv if on_host else None,
        choices.offline,
        has_nvcc=nvcc is not None,
    )


def _labels(lock: Lock, base: str, digest: str) -> dict[str, str]:
    stack = ", ".join(f"{pin.name} {pin.version}" for pin in lock.everything if pin.name in CORE and pin.version)
    return {
        "org.opencontainers.image.title": "Fine-tuning environment",
        "org.opencontainers.image.description": stack,
        "org.opencontainers.image.base.name": base,
        "ftenv.lock.digest": digest,
        "ftenv.target": lock.target.describe(),
        "ftenv.version": __version__,
    }


def _label(key: str, value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._/-]*", key):
        raise InputError(f"the label {excerpt(key, 80)!a} may hold only letters, digits and . _ / -")
    if not value.isprintable() or len(value) > 4096:
        raise InputError(f"the label {key} must be one line of at most 4096 printable characters")
    escaped = re.sub(r'(["$\\])', r"\\\1", scrub(value))
    return f'{key}="{escaped}"'


def _template(name: str) -> str:
    return resources.files("ftenv.system.images.template").joinpath(name).read_text("utf-8")


def _digest(lock: Lock) -> str:
    return f"sha256:{hashlib.sha256(lock_text(lock).encode()).hexdigest()}"
