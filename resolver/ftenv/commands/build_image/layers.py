"""A lock's packages, grouped by how often they change."""

from collections.abc import Sequence

from ftenv.core.errors import InputError
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin
from ftenv.database.database import Database

ORDER = ("pip", "torch", "nvcc", "build-tools", "compiled", "libraries", "training")
# Not torch's small dependencies: a new datasets moves fsspec, and that must not rebuild 5 GB.
_WITH_TORCH = ("torch", "triton", "pytorch-triton")
_CUDA_WHEELS = ("nvidia-", "cuda-")
_TRAINING = (
    "transformers",
    "tokenizers",
    "huggingface-hub",
    "hf-xet",
    "safetensors",
    "accelerate",
    "peft",
    "trl",
    "datasets",
)


def layers_of(lock: Lock, pins: Sequence[Pin], database: Database) -> dict[str, tuple[Pin, ...]]:
    """In order, without the empty ones. What compiles against torch is outdated only by torch and its own tools."""
    sources = (pin for pin in pins if (not pin.url.endswith(".whl") if pin.url else pin.name in lock.source_builds))
    compiled = next((pin for pin in sources if pin.name == "flash-attn"), None)
    if compiled and not compiled.hashes:
        raise InputError("an image cannot take flash-attn from git or a folder; lock a wheel or an sdist of it")
    of_torch = _needed_by({"torch"}, pins)
    tools = _needed_by({"torch", *database.features.needs["flash-attn"].packages}, pins) if compiled else set()

    def layer(pin: Pin) -> str:
        if pin.name == "pip":
            return "pip"
        if pin.name in _WITH_TORCH or (pin.name in of_torch and pin.name.startswith(_CUDA_WHEELS)):
            return "torch"
        if pin == compiled:
            return "compiled"
        if pin.name in tools:
            return "build-tools"
        return "training" if pin.name in _TRAINING or not pin.hashes else "libraries"

    return {name: members for name in ORDER if (members := tuple(pin for pin in pins if layer(pin) == name))}


def _needed_by(names: set[str], pins: Sequence[Pin]) -> set[str]:
    more = {pin.name for pin in pins if names.intersection(pin.via)} - names
    return _needed_by(names | more, pins) if more else names
