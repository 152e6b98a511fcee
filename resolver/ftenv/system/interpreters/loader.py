"""Works out which files the dynamic loader picks when torch is imported, without loading any.

It takes a name from the first of: what is already loaded; the RPATH of the library that asks and of
those that loaded it; LD_LIBRARY_PATH; the RUNPATH of the one that asks. A RUNPATH voids the RPATHs.
torch's libraries have an RPATH and most of NVIDIA's a RUNPATH, so the order of loading decides.
"""

import posixpath
import re
from collections import deque

from packaging.version import Version

from ftenv.core.installation import Shadow
from ftenv.system.interpreters.answer import Linking


def shadowed_libraries(linking: Linking) -> tuple[Shadow, ...]:
    """Return the libraries that torch would take from LD_LIBRARY_PATH in place of a wheel's."""
    loader = _Loader(linking)
    # torch loads these by path, in this order.
    for start in ("libtorch_global_deps.so", *linking.preloads, "_C."):
        for name in loader.paths:
            if name.startswith(start):
                loader.load(name)
    return tuple(loader.shadows)


class _Loader:
    """A model of the dynamic loader, which knows only the wheels' libraries and their rivals."""

    def __init__(self, linking: Linking) -> None:
        self.linking = linking
        self.paths = {posixpath.basename(path): path for path in linking.libraries}
        """The path of each of the wheels' libraries, by name."""
        self.loaded: set[str] = set()
        self.shadows: list[Shadow] = []

    def load(self, root: str) -> None:
        """Load a wheel's library by its path, and then all that it needs, breadth first."""
        if root in self.loaded:
            return
        self.loaded.add(root)
        pending: deque[tuple[str, list[str]]] = deque()  # a library's path, and the RPATH that it inherits
        pending.append((self.paths[root], []))
        while pending:
            path, inherited_rpath = pending.popleft()
            library = self.linking.libraries[path]
            rpath = _expand_origin(library.rpath, path) + inherited_rpath
            searched_first = [] if library.runpath else rpath
            for name in self._needed_by(path):
                if name in self.loaded or name not in self.paths:
                    continue
                self.loaded.add(name)
                if shadow := self._shadow(name, searched_first):
                    self.shadows.append(shadow)
                else:
                    pending.append((self.paths[name], rpath))

    def _needed_by(self, path: str) -> list[str]:
        names = list(self.linking.libraries[path].needed)
        if "/libcudnn.so" in path:
            # cuDNN opens its parts itself, and they are searched for in the same way.
            names += [name for name in self.paths if name.startswith("libcudnn_")]
        return names

    def _shadow(self, name: str, searched_first: list[str]) -> Shadow | None:
        """Return the rival that is loaded, unless a folder that comes before LD_LIBRARY_PATH has the wheel's file."""
        rival = self.linking.rivals.get(name)
        if rival is None:
            return None
        if any(f"{folder}/{name}" in self.linking.libraries for folder in searched_first):
            return None
        number = re.search(r"\.so\.(\d+(\.\d+)+)$", rival.file)
        return Shadow(name=name, folder=rival.folder, version=Version(number[1]) if number else None)


def _expand_origin(folders: tuple[str, ...], library: str) -> list[str]:
    """Return the folders with $ORIGIN replaced by the library's own folder."""
    origin = posixpath.dirname(library)
    expanded = [folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin) for folder in folders]
    return [posixpath.normpath(folder) for folder in expanded]
