"""The engine's images: finding, pulling, tagging and pushing them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import docker
from docker.errors import APIError, NotFound

from ftenv.core.errors import UnreachableError
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import scrub
from ftenv.system.containers.failures import explanation, full_disk_error, translating_errors

_ARCHES = {"amd64": "x86_64", "arm64": "aarch64"}
_CONNECT_SECONDS = 20
_CALL_SECONDS = 1800
_LARGE_LAYER_BYTES = 50e6

_Event = dict[str, Any]
"""One message of the engine about a pull or a push."""


@dataclass(frozen=True)
class DockerImage:
    id: str
    size: int
    labels: Mapping[str, str]

    @property
    def short_id(self) -> str:
        return self.id.removeprefix("sha256:")[:12]


class DockerEngine:
    """A connection to the engine that the user's environment names. Use it in a `with` statement."""

    def __init__(self) -> None:
        with translating_errors():
            self.api = docker.from_env(timeout=_CONNECT_SECONDS, use_ssh_client=True).api
            arch = self.api.version()["Arch"]
            security_options = self.api.info().get("SecurityOptions") or ()
        self.arch: str = _ARCHES.get(arch, arch)
        self.is_rootless = "name=rootless" in security_options
        self.api.timeout = _CALL_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()

    def find(self, reference: str) -> DockerImage | None:
        """Return the engine's own copy of the image, or None if it has none."""
        with translating_errors():
            try:
                found = self.api.inspect_image(reference)
            except NotFound:
                return None
        config = found.get("Config") or {}
        return DockerImage(id=found["Id"], size=found["Size"], labels=config.get("Labels") or {})

    def obtain(self, reference: str, reporter: Reporter, *, pull: bool = False) -> DockerImage:
        """Return the engine's copy of the image. It is pulled first if there is none, or if `pull` is set."""
        if pull:
            problem = f"{reference} cannot be pulled"
        elif image := self.find(reference):
            return image
        else:
            problem = f"{reference} is not in the engine, and cannot be pulled"

        reporter.progress(f"Pulling {reference}")
        _transfer(lambda: self.api.pull(reference, stream=True, decode=True), problem, reporter)
        return self.obtain(reference, reporter)

    def tag(self, image: DockerImage, tags: Sequence[str]) -> None:
        """Give the image all of the tags. If one fails or is interrupted, all go back to where they were."""
        earlier_images = {tag: self.find(tag) for tag in tags}
        try:
            for tag in tags:
                self._tag(image, tag)
        except BaseException:
            for tag, earlier in earlier_images.items():
                self._restore_tag(tag, earlier)
            raise

    def _tag(self, image: DockerImage, tag: str) -> None:
        repository, _, name = tag.rpartition(":")
        with translating_errors():
            self.api.tag(image.id, repository, name, force=True)

    def _restore_tag(self, tag: str, earlier: DockerImage | None) -> None:
        if earlier:
            self._tag(earlier, tag)
        elif self.find(tag):
            with translating_errors():
                self.api.remove_image(tag, noprune=True)

    def push(self, tag: str, reporter: Reporter) -> None:
        reporter.progress(f"Pushing {tag}")
        problem = f"{tag} is validated and tagged here, but cannot be pushed (is `docker login` needed?)"
        _transfer(lambda: self.api.push(tag, stream=True, decode=True), problem, reporter)

    def published_digest(self, tag: str) -> str | None:
        """Return the digest that the registry has under `tag`, or None if it has none or does not say."""
        with translating_errors():
            try:
                distribution = self.api.inspect_distribution(tag)
            except APIError:
                return None
        return str(distribution["Descriptor"]["digest"])


def _transfer(start: Callable[[], Iterable[_Event]], problem: str, reporter: Reporter) -> None:
    """Run a pull or a push, and report its progress. If it fails, raise an error that starts with `problem`."""
    reported_lines = set()
    failure = None
    with translating_errors():
        try:
            for event in start():
                failure = event.get("error", failure)
                line = _progress_line(event)
                if line and line not in reported_lines and not line.endswith(("Preparing", "Waiting")):
                    reported_lines.add(line)
                    reporter.progress(f"  {line}")
        except APIError as error:
            failure = explanation(error)
    if failure:
        raise full_disk_error(failure) or UnreachableError(f"{problem}. Docker says: {scrub(failure)}")


def _progress_line(event: _Event) -> str:
    """Return the event as text. For a large layer, the text changes at each quarter of the way."""
    words = [event[key] for key in ("id", "status") if event.get(key)]
    line = " ".join(words)
    detail = event.get("progressDetail") or {}
    total = detail.get("total", 0)
    if total > _LARGE_LAYER_BYTES:
        quarters = min(4 * detail.get("current", 0) // total, 4)
        line += f" {quarters * 25}% of {total / 1e6:.0f} MB"
    return line
