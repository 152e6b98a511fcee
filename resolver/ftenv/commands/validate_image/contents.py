"""Asking an image what it holds, and what GPUs the engine gives it."""

import json
import shutil
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

import pynvml
from packaging.version import Version

from ftenv.core.errors import FtenvError, InputError
from ftenv.core.lock import LOCK_NAME, Lock
from ftenv.core.record import Record, from_data
from ftenv.core.secrets.text import scrub
from ftenv.core.target import Gpu
from ftenv.database.builds import Kernels
from ftenv.readers.lockfile import read_lock
from ftenv.system import fatbin
from ftenv.system.containers.engine import DockerEngine, DockerImage
from ftenv.system.containers.job import Job, RefusedError, run_job
from ftenv.system.interpreters.interpreter import Interpreter, interpreter_from
from ftenv.system.interpreters.probe import probe_source

_TIMEOUT = 600


class Facts(Record, frozen=True):
    """The answer of images/validate/facts.py."""

    executable: str
    arch: str
    glibc: Version | None
    cc_error: str
    gpus: tuple[Gpu, ...] = ()
    driver: str | None = None
    nvml_error: str = ""
    torch: Kernels | None = None
    torch_error: str = ""
    bitsandbytes: tuple[Kernels, ...] = ()
    bitsandbytes_falls_back: bool = False
    nvcc: Version | None = None
    nvcc_error: str = ""


@dataclass(frozen=True)
class Contents:
    interpreter: Interpreter
    facts: Facts
    lock: Lock | None
    no_gpus_because: str | None
    """Why the engine would not start a container with GPUs."""


def contents_of(engine: DockerEngine, image: DockerImage, python: str | None) -> Contents:
    with TemporaryDirectory(prefix="ftenv-") as scratch:
        folder = Path(scratch)
        python, listing = _probed(engine, image, [python] if python else ["python", "python3"], folder)
        for source in (resources.files("ftenv.system.images.validate") / "facts.py", fatbin.__file__, pynvml.__file__):
            shutil.copy(str(source), folder)
        command, results, refusal = [python, "facts.py"], ("facts.json", LOCK_NAME), None
        try:
            ran = run_job(engine, image, Job(command, _TIMEOUT, gpus=True, results=results), folder)
        except RefusedError as error:
            ran, refusal = run_job(engine, image, Job(command, _TIMEOUT, results=results), folder), str(error)
        if ran.status != 0:
            ending = f"ended with status {ran.status}" if ran.status else f"gave no answer in {_TIMEOUT} s"
            last = scrub(ran.output.decode(errors="replace")).strip()[-500:]
            raise FtenvError(f"importing torch in image {image.short_id} {ending}. {last}".strip())
        facts = from_data(json.loads((folder / "facts.json").read_bytes()), Facts)
        lock = read_lock(folder / LOCK_NAME) if (folder / LOCK_NAME).exists() else None
    return Contents(interpreter_from(Path(facts.executable), listing), facts, lock, refusal)


def _probed(engine: DockerEngine, image: DockerImage, names: list[str], folder: Path) -> tuple[str, bytes]:
    """The first of these interpreters that answers, and its list of packages."""
    for name in names:
        try:
            ran = run_job(engine, image, Job([name, "-W", "ignore", "-c", probe_source()], _TIMEOUT), folder)
        except RefusedError as error:
            why = str(error)
            continue
        if ran.status == 0:
            return name, ran.output
        why = scrub(ran.output.decode(errors="replace")).strip()[-300:]
    raise InputError(
        f"the image has no {' or '.join(names)} of version 3.8 or newer; name its interpreter with --python.\n{why}"
    )
