"""One set of index options for a lock, from those of a notebook's several installs."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ftenv.core.indexes import Indexes

_A_BUILD_OF_TORCH = re.compile(r"/(?:cu\d+|cpu|xpu|rocm[\d.]+|torch_(?:stable|nightly)\.html)/?\Z")


def is_torch_index(url: str) -> bool:
    """Return whether `url` is the part of PyTorch's index, or of a mirror, that holds one build."""
    return "pytorch" in url and _A_BUILD_OF_TORCH.search(url) is not None


def shared_indexes(of_each_install: Sequence[Indexes]) -> Indexes:
    """Return options under which every install finds its packages.

    An --index-url that only some have becomes an extra index. That is searched first, so a private name still never
    resolves in public. --no-index and --pre count only if all have them.
    """
    shared = Indexes()
    is_one_index = len({indexes.index_url for indexes in of_each_install}) == 1
    for indexes in of_each_install:
        if indexes.index_url and not is_one_index:
            indexes = replace(indexes, index_url=None, extra_index_urls=(*indexes.extra_index_urls, indexes.index_url))
        shared |= indexes
    return replace(
        shared,
        no_index=shared.no_index and all(indexes.no_index for indexes in of_each_install),
        pre=shared.pre and all(indexes.pre for indexes in of_each_install),
        no_binary=_lists_for_all([indexes.no_binary for indexes in of_each_install]),
        only_binary=_lists_for_all([indexes.only_binary for indexes in of_each_install]),
    )


def _lists_for_all(lists: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the packages in any of the lists. `:all:` means one command's own, unless every command has it."""
    names = dict.fromkeys(name for each in lists for name in each)
    if not all(":all:" in each for each in lists):
        names.pop(":all:", None)
    return tuple(names)
