"""The engine's images: finding, pulling, tagging and pushing them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import docker
from docker.errors import APIError, NotFound

from ftenv.core.errors import UnreachableError
from ftenv.core.secrets.text import scrub
from ftenv.system.containers.failures import explanation, full_disk, translated

Say = Callable[[str], None]
_ARCHES = {"amd64": "x86_64", "arm64": "aarch64"}
_CONNECT_SECONDS, _CALL_SECONDS = 20, 1800


@dataclass(frozen=True)
class DockerImage:
    id: str
    size: int
    labels: Mapping[str, str]

    @property
    def short_id(self) -> str:
        return self.id.removeprefix("sha256:")[:12]


class DockerEngine:
    def __init__(self) -> None:
        with translated():
            self.api = docker.from_env(timeout=_CONNECT_SECONDS, use_ssh_client=True).api
            arch = self.api.version()["Arch"]
            self.is_rootless = "name=rootless" in (self.api.info().get("SecurityOptions") or ())
        self.arch: str = _ARCHES.get(arch, arch)
        self.api.timeout = _CALL_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()

    def find(self, reference: str) -> DockerImage | None:
        with translated():
            try:
                found = self.api.inspect_image(reference)
            except NotFound:
                return None
        return DockerImage(found["Id"], found["Size"], (found.get("Config") or {}).get("Labels") or {})

    def obtain(self, reference: str, say: Say, *, pull: bool = False) -> DockerImage:
        """The engine's own copy, else the registry's."""
        image = None if pull else self.find(reference)
        if image is None:
            say(f"Pulling {reference}")
            problem = f"{reference} {'' if pull else 'is not in the engine, and '}cannot be pulled"
            _follow(lambda: self.api.pull(reference, stream=True, decode=True), problem, say)
            return self.obtain(reference, say)
        return image

    def tag(self, image: DockerImage, tags: Sequence[str]) -> None:
        """All of them or, if one fails or is interrupted, none."""
        before = {tag: self.find(tag) for tag in tags}
        try:
            for tag in tags:
                self._tag(image, tag)
        except BaseException:
            for tag, earlier in before.items():
                if earlier:
                    self._tag(earlier, tag)
                elif self.find(tag):
                    with translated():
                        self.api.remove_image(tag, noprune=True)
            raise

    def _tag(self, image: DockerImage, tag: str) -> None:
        repository, _, name = tag.rpartition(":")
        with translated():
            self.api.tag(image.id, repository, name, force=True)

    def push(self, tag: str, say: Say) -> None:
        say(f"Pushing {tag}")
        problem = f"{tag} is validated and tagged here, but cannot be pushed (is `docker login` needed?)"
        _follow(lambda: self.api.push(tag, stream=True, decode=True), problem, say)

    def published(self, tag: str) -> str | None:
        """The digest that the registry has under `tag`; None if it has none, or does not say."""
        with translated():
            try:
                return str(self.api.inspect_distribution(tag)["Descriptor"]["digest"])
            except APIError:
                return None


def _follow(start: Callable[[], Iterable[dict[str, Any]]], problem: str, say: Say) -> None:
    """Tells of a transfer at each quarter of a layer, and raises if it fails."""
    told, failure = set(), None
    with translated():
        try:
            for event in start():
                failure = event.get("error", failure)
                detail = event.get("progressDetail") or {}
                line = " ".join(filter(None, [event.get("id"), event.get("status")]))
                if (total := detail.get("total", 0)) > 50e6:
                    line += f" {min(4 * detail.get('current', 0) // total, 4) * 25}% of {total / 1e6:.0f} MB"
                if line and line not in told and not line.endswith(("Preparing", "Waiting")):
                    told.add(line)
                    say(f"  {line}")
        except APIError as error:
            failure = explanation(error)
    if failure:
        raise full_disk(failure) or UnreachableError(f"{problem}. Docker says: {scrub(failure)}")
