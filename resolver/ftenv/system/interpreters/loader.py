"""Which files the dynamic loader picks when torch is imported, worked out without loading any.

It takes a name from the first of: what is already loaded; the RPATH of the library that asks and of
those that loaded it; LD_LIBRARY_PATH; the RUNPATH of the one that asks. A RUNPATH voids the RPATHs.
torch's libraries have an RPATH and most of NVIDIA's a RUNPATH, so the order of loading decides.
"""

import posixpath
import re
from collections import deque
from collections.abc import Iterator

from packaging.version import Version

from ftenv.core.installation import Shadow
from ftenv.system.interpreters.answer import Linking


def shadows(linking: Linking) -> Iterator[Shadow]:
    libraries, loaded = linking.libraries, set[str]()
    paths = {posixpath.basename(path): path for path in libraries}
    starts = ("libtorch_global_deps.so", *linking.preloads, "_C.")
    for root in (name for start in starts for name in paths if name.startswith(start)):
        if root in loaded:
            continue
        loaded.add(root)
        pending = deque[tuple[str, tuple[str, ...]]]([(paths[root], ())])
        while pending:
            path, inherited = pending.popleft()
            library = libraries[path]
            rpath = (*_expanded(library.rpath, path), *inherited)
            # cuDNN opens its parts itself, which is searched for in the same way.
            parts = [name for name in paths if name.startswith("libcudnn_")] if "/libcudnn.so" in path else []
            for name in (*library.needed, *parts):
                if name in loaded or name not in paths:
                    continue
                loaded.add(name)
                is_safe = not library.runpath and any(f"{folder}/{name}" in libraries for folder in rpath)
                if not is_safe and (rival := linking.rivals.get(name)):
                    number = re.search(r"\.so\.(\d+(\.\d+)+)$", rival.file)
                    yield Shadow(name, rival.folder, Version(number[1]) if number else None)
                else:
                    pending.append((paths[name], rpath))


def _expanded(folders: tuple[str, ...], library: str) -> list[str]:
    origin = posixpath.dirname(library)
    return [posixpath.normpath(each.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)) for each in folders]
