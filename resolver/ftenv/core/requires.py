"""Following packages' Requires-Dist lines."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def reached(
    roots: Iterable[tuple[str, str]], lines: Mapping[str, Sequence[str]], markers: Mapping[str, str]
) -> Iterator[tuple[str, Requirement]]:
    """Each requirement that is reached from the (package, extra or "") pairs, with the package that has it."""
    pending = list(dict.fromkeys(roots))
    seen = set(pending)
    for name, extra in pending:
        for requirement in _declared(lines.get(name, ()), extra, markers):
            asked = {(requirement.name, each) for each in ("", *requirement.extras)}
            pending += sorted(asked - seen)
            seen |= asked
            yield name, requirement


def _declared(lines: Iterable[str], extra: str, markers: Mapping[str, str]) -> Iterator[Requirement]:
    for line in lines:
        # Most lines are other extras', and parsing is slow.
        marker = line.partition(";")[2]
        if ("extra" in marker) != bool(extra) or (extra and canonicalize_name(extra) not in canonicalize_name(marker)):
            continue
        try:
            requirement = Requirement(line)
            applies = requirement.marker is None or requirement.marker.evaluate({**markers, "extra": extra})
        except ValueError:  # from before the standard
            continue
        if applies:
            requirement.name = canonicalize_name(requirement.name)
            yield requirement
