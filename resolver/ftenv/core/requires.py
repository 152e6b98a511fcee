"""Following packages' Requires-Dist lines."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def reachable_requirements(
    roots: Iterable[tuple[str, str]], lines: Mapping[str, Sequence[str]], markers: Mapping[str, str]
) -> Iterator[tuple[str, Requirement]]:
    """Yield each requirement that is reached from `roots`, with the package that has it.

    A root is a package and one of its extras, or "" for none. `lines` has each package's Requires-Dist lines.
    """
    pending = deque(dict.fromkeys(roots))
    seen = set(pending)
    while pending:
        name, extra = pending.popleft()
        for requirement in _declared(lines.get(name, ()), extra, markers):
            asked = {(requirement.name, asked_extra) for asked_extra in ("", *requirement.extras)}
            pending.extend(sorted(asked - seen))
            seen |= asked
            yield name, requirement


def _declared(lines: Iterable[str], extra: str, markers: Mapping[str, str]) -> Iterator[Requirement]:
    """Yield the requirements that `extra` adds on this platform, or with no extra, the package's own."""
    for line in lines:
        if not _may_belong_to(extra, line):
            continue
        try:
            requirement = Requirement(line)
            applies = requirement.marker is None or requirement.marker.evaluate({**markers, "extra": extra})
        except ValueError:  # from before the standard
            continue
        if applies:
            requirement.name = canonicalize_name(requirement.name)
            yield requirement


def _may_belong_to(extra: str, line: str) -> bool:
    """Judge by the text alone, since most lines are other extras' and parsing is slow."""
    marker = line.partition(";")[2]
    if not extra:
        return "extra" not in marker
    return "extra" in marker and canonicalize_name(extra) in canonicalize_name(marker)
