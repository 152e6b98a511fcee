"""Solving with sdists whose build imports torch.

Such an sdist is built inside the environment, after torch, so torch and its build tools must be in the lock. Where a
solver cannot read it, or leaves those out, a stand-in that requires them takes its place.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ftenv.core.pin import AgainstTorch, Pin
from ftenv.core.solving import UnbuildableError
from ftenv.core.target import Target
from ftenv.database.packages import Packages
from ftenv.readers.sdist import Sdist

_LACKS_TORCH = re.compile(r"No module named 'torch'")

ReadSdist = Callable[[Pin], Sdist | None]


@dataclass(frozen=True)
class _Extension:
    build: AgainstTorch
    requires: tuple[str, ...]
    """What it needs to run and to be built."""


@dataclass(frozen=True)
class TorchSdists:
    """What the solves for one target have learned of such sdists."""

    packages: Packages
    target: Target
    stand_ins: dict[Pin, tuple[str, ...]] = field(default_factory=dict)
    """The releases that need a stand-in, each with its requirements."""
    _known: dict[Pin, _Extension | None] = field(default_factory=dict)

    def learn_from_failure(self, error: UnbuildableError, read: ReadSdist) -> bool:
        """Give the sdist a stand-in if it needs torch. Return whether another solve is worth trying."""
        if error.pin in self.stand_ins:
            return False
        extension = self._examine(error.pin, read, lacked_torch=bool(_LACKS_TORCH.search(error.output)))
        if extension is None:
            return False
        self._known[error.pin] = extension
        self.stand_ins[error.pin] = extension.requires
        return True

    def learn_from_answer(self, pins: Sequence[Pin], unbuilt: Collection[str], read: ReadSdist) -> bool:
        """Give a stand-in to each of the `unbuilt` whose tools the answer lacks. Return whether there was one."""
        present = {pin.name for pin in pins}
        count = len(self.stand_ins)
        for pin in pins:
            release = Pin(pin.name, pin.version)
            if pin.name not in unbuilt or release in self.stand_ins:
                continue
            if release not in self._known:
                self._known[release] = self._examine(pin, read, lacked_torch=False)
            extension = self._known[release]
            if extension and not present.issuperset(extension.build.tools):
                self.stand_ins[release] = extension.requires
        return len(self.stand_ins) > count

    def marked(self, pins: Sequence[Pin], unbuilt: Collection[str]) -> tuple[Pin, ...]:
        """Return the pins, each extension among the `unbuilt` with the record of how it is built."""
        marked = []
        for pin in pins:
            extension = self._known.get(Pin(pin.name, pin.version)) if pin.name in unbuilt else None
            marked.append(replace(pin, against_torch=extension.build) if extension else pin)
        return tuple(marked)

    def _examine(self, pin: Pin, read: ReadSdist, *, lacked_torch: bool) -> _Extension | None:
        listed = self.packages.compiled.get(pin.name)
        if listed and listed.when == "first-use" and not lacked_torch:
            return None
        if listed and listed.requires:
            return self._extension(Sdist(listed.requires, listed.tools, has_cuda=True))

        sdist = read(pin) or Sdist(has_cuda=True)
        build_names = {_name(line) for line in sdist.build_requires}
        if not (listed or lacked_torch or "torch" in sdist.setup_imports or "torch" in build_names):
            return None
        if listed:
            sdist = replace(sdist, build_requires=(*sdist.build_requires, *listed.tools), has_cuda=True)
        return self._extension(sdist)

    def _extension(self, sdist: Sdist) -> _Extension:
        tools = ["torch", *self.packages.build_tools]
        tools += [tool for module, tool in self.packages.imported_tools.items() if module in sdist.setup_imports]
        tools += [_unpinned_if_torch(line) for line in sdist.build_requires if _applies(line, self.target.markers)]
        names = tuple(sorted({_name(line) for line in tools}))
        build = AgainstTorch(tools=names, cuda=sdist.has_cuda, requirements_unknown=sdist.requires is None)
        return _Extension(build, tuple(dict.fromkeys([*(sdist.requires or ()), *tools])))


def _name(line: str) -> str:
    return canonicalize_name(Requirement(line).name)


def _applies(line: str, markers: Mapping[str, str]) -> bool:
    marker = Requirement(line).marker
    return marker is None or marker.evaluate(dict(markers))


def _unpinned_if_torch(line: str) -> str:
    """Return a build requirement without its limit on torch, which only chooses one for an isolated build."""
    return "torch" if _name(line) == "torch" else line
