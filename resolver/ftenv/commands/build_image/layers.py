"""Grouping a lock's packages into an image's layers, by how often they change."""

from collections.abc import Sequence

from ftenv.core.errors import InputError
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin
from ftenv.database.database import Database
from ftenv.database.images import LayerMembers

# What is compiled against torch comes early, so that only a change of torch or of its own tools outdates it.
LAYER_ORDER = ("pip", "torch", "nvcc", "build-tools", "compiled", "libraries", "training")


def layers_of(lock: Lock, pins: Sequence[Pin], members: LayerMembers, database: Database) -> dict[str, tuple[Pin, ...]]:
    """Return the pins of each layer, in the layers' order. A layer that would be empty is left out."""
    compiled = _compiled_in_build(lock, pins, database)
    needed_by_torch = _with_dependencies({"torch"}, pins)
    build_tools = _build_tools(compiled, pins, database)

    def layer_of(pin: Pin) -> str:
        if pin.name == "pip":
            return "pip"
        is_cuda_library = pin.name in needed_by_torch and pin.name.startswith(members.cuda_prefixes)
        if pin.name in members.torch or is_cuda_library:
            return "torch"
        if pin in compiled:
            return "compiled"
        if pin.name in build_tools:
            return "build-tools"
        is_from_git_or_folder = not pin.hashes
        if pin.name in members.training or is_from_git_or_folder:
            return "training"
        return "libraries"

    layers: dict[str, list[Pin]] = {name: [] for name in LAYER_ORDER}
    for pin in pins:
        layers[layer_of(pin)].append(pin)
    return {name: tuple(layer) for name, layer in layers.items() if layer}


def _compiled_in_build(lock: Lock, pins: Sequence[Pin], database: Database) -> list[Pin]:
    """Return the pins whose CUDA code is compiled against torch as the image is built."""
    compiled = []
    for pin in pins:
        needs_torch = pin.against_torch or pin.name in database.packages.compiled_on_install
        if not needs_torch or not _is_built_from_source(pin, lock):
            continue
        if not pin.hashes:
            raise InputError(f"an image cannot take {pin.name} from git or a folder; lock a wheel or an sdist of it")
        compiled.append(pin)
    return compiled


def _is_built_from_source(pin: Pin, lock: Lock) -> bool:
    if pin.url:
        return not pin.url.endswith(".whl")
    return pin.name in lock.source_builds


def _build_tools(compiled: Sequence[Pin], pins: Sequence[Pin], database: Database) -> set[str]:
    """Return the packages that must be installed before these pins can be compiled."""
    tools = set()
    for pin in compiled:
        tools.add("torch")
        if pin.against_torch:
            tools.update(pin.against_torch.tools)
        if need := database.features.needs.get(pin.name):
            tools.update(need.packages)
    return _with_dependencies(tools, pins)


def _with_dependencies(names: set[str], pins: Sequence[Pin]) -> set[str]:
    """Return these packages and all that they need, directly or not."""
    found = set(names)
    while True:
        needed = {pin.name for pin in pins if found.intersection(pin.via)}
        if needed <= found:
            return found
        found |= needed
