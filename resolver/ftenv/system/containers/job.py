"""Running one command in a container of its own, which is gone afterwards."""

import io
import tarfile
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from docker.errors import APIError, NotFound
from docker.types import DeviceRequest, LogConfig, Ulimit

from ftenv.core.errors import FtenvError
from ftenv.system.containers.engine import DockerEngine, DockerImage
from ftenv.system.containers.failures import explanation, full_disk_error, translating_errors

SCRATCH = "/tmp/ftenv"
_SHM_SIZE = "8g"  # a limit, not a reservation
_POLL_SECONDS = 0.1


class RefusedError(FtenvError):
    """The container could not start: there is no such program, or the engine has no GPUs to give."""


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    timeout: float
    variables: Mapping[str, str] = field(default_factory=dict)
    gpus: bool = False
    """Whether the container gets all of the engine's GPUs."""
    results: tuple[str, ...] = ()
    """Patterns for the files to bring back."""


@dataclass(frozen=True)
class JobResult:
    status: int | None
    """The exit status, or None if it ran out of time."""
    output: bytes


def run_job(engine: DockerEngine, image: DockerImage, job: Job, folder: Path) -> JobResult:
    """Run the job in the image, and bring its results back to `folder`.

    It starts in SCRATCH, a copy of `folder`, as the image's user, with no network and not through the entrypoint.
    Files are copied rather than mounted, so that the engine may be on another machine.
    """
    # Ctrl-C and SIGTERM interrupt only the main thread. There, one that came while the engine was creating the
    # container, or just before its removal, would leave it behind. So another thread sees to the container.
    stop = threading.Event()
    with ThreadPoolExecutor(max_workers=1) as pool:
        try:
            future = pool.submit(copy_context().run, _run_and_remove, engine, image, job, folder, stop)
            return future.result()
        finally:
            stop.set()


def _run_and_remove(
    engine: DockerEngine, image: DockerImage, job: Job, folder: Path, stop: threading.Event
) -> JobResult:
    name = f"ftenv-{uuid.uuid4().hex[:12]}"
    with translating_errors():
        try:
            _create(engine, image, job, name)
            engine.api.put_archive(name, str(PurePosixPath(SCRATCH).parent), _packed(folder))
            _start(engine, name)
            status = _wait(engine, name, job.timeout, stop)
            if stop.is_set():
                return JobResult(None, b"")
            if job.results:
                chunks, _ = engine.api.get_archive(name, SCRATCH)
                _unpack(b"".join(chunks), job.results, folder)
            return JobResult(status, engine.api.logs(name))
        finally:
            with suppress(NotFound):
                engine.api.remove_container(name, v=True, force=True)


def _create(engine: DockerEngine, image: DockerImage, job: Job, name: str) -> None:
    all_gpus = DeviceRequest(count=-1, capabilities=[["gpu"]])
    program, *arguments = job.command
    host_config = engine.api.create_host_config(
        network_mode="none",
        shm_size=_SHM_SIZE,
        log_config=LogConfig(type="json-file"),
        device_requests=[all_gpus] if job.gpus else None,
        ulimits=[Ulimit(name="core", soft=0, hard=0)],
    )
    engine.api.create_container(
        image.id,
        arguments,
        entrypoint=[program],
        name=name,
        hostname="localhost",
        environment=dict(job.variables),
        working_dir=SCRATCH,
        host_config=host_config,
        use_config_proxy=False,
    )


def _start(engine: DockerEngine, name: str) -> None:
    try:
        engine.api.start(name)
    except APIError as error:
        message = explanation(error)
        raise full_disk_error(message) or RefusedError(message) from None


def _wait(engine: DockerEngine, name: str, timeout: float, stop: threading.Event) -> int | None:
    """Return the container's exit status, or None if it still runs when the time is up or `stop` is set."""
    deadline = time.monotonic() + timeout
    while True:
        state = engine.api.inspect_container(name)["State"]
        if not state["Running"]:
            return int(state["ExitCode"])
        if time.monotonic() >= deadline or stop.wait(_POLL_SECONDS):
            return None


def _packed(folder: Path) -> bytes:
    """Return a tar archive of the folder, under SCRATCH's name. The image's user can write there, whoever that is."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.add(folder, PurePosixPath(SCRATCH).name, filter=_open_to_all)
    return data.getvalue()


def _open_to_all(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.mode = 0o777
    entry.uid = 0
    entry.gid = 0
    return entry


def _unpack(data: bytes, patterns: Sequence[str], folder: Path) -> None:
    """Write to `folder` each plain file that lies directly in the archive's SCRATCH and matches a pattern."""
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for entry in archive:
            path = PurePosixPath(entry.name)
            if not entry.isfile() or len(path.parts) != 2:
                continue
            if not any(path.match(pattern) for pattern in patterns):
                continue
            if content := archive.extractfile(entry):
                (folder / path.name).write_bytes(content.read())
