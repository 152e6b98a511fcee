"""References: the miner's way to name a thing, as `module:attribute.attribute`. `module:` is the module itself."""

from collections.abc import Sequence


def module_of(reference: str) -> str:
    return reference.partition(":")[0]


def top_module_of(reference: str) -> str:
    """Return "torch" for "torch.nn:Linear". It takes a plain module name too."""
    return module_of(reference).partition(".")[0]


def with_attributes(reference: str, attributes: Sequence[str]) -> str:
    """Return the reference to these attributes of `reference`, each of the one before."""
    if not attributes:
        return reference
    separator = "" if reference.endswith(":") else "."
    return reference + separator + ".".join(attributes)
