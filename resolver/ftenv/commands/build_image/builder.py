"""Building an image, and giving it a name only once it has been seen to train."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import msgspec

from ftenv.commands.build_image.context import temporary_context
from ftenv.commands.build_image.recipe import Recipe
from ftenv.commands.validate_image.result import Validation
from ftenv.commands.validate_image.validator import Demands, Validator
from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.lock import Lock, environment_of
from ftenv.core.record import to_data
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.system.containers.builder import docker_build
from ftenv.system.containers.engine import DockerEngine, DockerImage

_INPUTS_LABEL = "ftenv.inputs.digest"


@dataclass(frozen=True)
class Settings:
    push: bool = False
    pull: bool = False
    no_cache: bool = False
    network: str | None = None
    require_gpus: int = 0
    timeout: float = 600


@dataclass(frozen=True)
class Built:
    image: DockerImage
    validation: Validation
    build_seconds: float
    tags: tuple[str, ...] = ()
    pushed: tuple[str, ...] = ()


def refuse_known_bad(lock: Lock, database: Database) -> None:
    """Validation would find the same, after minutes of building."""
    environment = environment_of(lock.everything, database.features.expand(lock.request.features), lock.request.allow)
    if errors := evaluate(environment, lock.target, database).errors:
        raise FtenvError(f"the lock is known to fail, so nothing was built: {errors[0].title}", errors)


@dataclass(frozen=True)
class Builder:
    engine: DockerEngine
    settings: Settings
    database: Database
    say: Callable[[str], None]

    def inputs(self, recipe: Recipe) -> str:
        """A digest of all that decides the image and its validation. Gets the images that it is built from."""
        if (arch := recipe.lock.target.arch) != self.engine.arch:
            raise FtenvError(
                f"the lock is for {arch}, and the Docker engine runs on {self.engine.arch}, where the image could not "
                f"be validated. Build it on {arch}, or write the context with --dockerfile-only."
            )
        base, *toolkits = recipe.sources
        sources = [self._obtain(base)]
        try:
            sources += map(self._obtain, toolkits)
        except UnreachableError as error:
            ways = "name another with --nvcc-from, or say --no-nvcc"
            raise UnreachableError(f"{error}\nnvcc is taken from that image; {ways}.") from None
        everything = [sources, recipe.files, to_data(recipe.layers), self.settings.require_gpus]
        return hashlib.sha256(msgspec.json.encode(everything, order="sorted")).hexdigest()

    def _obtain(self, image: str) -> str:
        return self.engine.obtain(image, self.say, pull=self.settings.pull).id

    def is_unchanged(self, recipe: Recipe, inputs: str, tag: str) -> bool:
        """Whether `tag` already names a validated image of these inputs: in the registry, if it is to be pushed."""
        if any(not pin.hashes and not str(pin.url).startswith("git+") for pin in recipe.lock.packages):
            return False  # a folder changes without its lock
        if self.settings.push:
            digest = self.engine.published(inputs_tag(tag, inputs))
            return digest is not None and digest == self.engine.published(tag)
        image = self.engine.find(tag)
        return image is not None and image.labels.get(_INPUTS_LABEL) == inputs

    def build(self, recipe: Recipe, inputs: str, tags: Sequence[str]) -> Built:
        settings, started = self.settings, time.monotonic()
        network = "none" if recipe.offline else settings.network
        flags = ["--no-cache"] * settings.no_cache + [f"--network={network}"] * bool(network)
        with temporary_context(recipe.labelled(_INPUTS_LABEL, inputs), self.say) as context:
            self.say(f"Building on {recipe.sources[0]}")
            identifier = docker_build(context, flags, self.say)
        image, seconds = self.engine.find(identifier), time.monotonic() - started
        if image is None:
            raise FtenvError("the builder did not load its image into the engine; unset BUILDX_BUILDER")
        demands = Demands(recipe.lock, gpus=settings.require_gpus, nvcc=recipe.has_nvcc, timeout=settings.timeout)
        built = Built(image, Validator(self.engine, image, self.database, self.say).validate(demands), seconds)
        if built.validation.error:
            return built
        self.engine.tag(image, tags)
        for tag in tags if settings.push else ():
            self.engine.push(tag, self.say)
        return replace(built, tags=tuple(tags), pushed=tuple(tags) if settings.push else ())


def inputs_tag(tag: str, inputs: str) -> str:
    """A second name, which never moves. Through it, a runner with no images learns what a registry's tag holds."""
    return f"{tag}-{inputs[:16]}"


def run_command(lock: Lock, tag: str, *, rootless: bool) -> str:
    """A rootless engine cannot raise a limit, and its root is the user who owns the mounted folder."""
    gpus = ["--gpus all", *["--ulimit memlock=-1"] * (not rootless)] if lock.target.gpus else []
    mount = ["--user 0:0" if rootless else '--user "$(id -u):$(id -g)"', '-v "$PWD":/workspace']
    return " ".join(["docker run --rm -it", *gpus, "--shm-size 8g", *mount, tag])
