"""What uv's resolver logs as it solves: the files that it selects, and what each release requires.

uv has no structured output for either. The log can hold credentials, so none of it is ever shown.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.utils import canonicalize_name

from ftenv.core.pin import Pin
from ftenv.system.solvers.ranges import specifier_text

LOG_VARIABLES = {"RUST_LOG": "uv_resolver::resolver=debug"}

_LOG_LINE = re.compile(r"^(?:TRACE|DEBUG|INFO|WARN) .*\n?", re.MULTILINE)
_SELECTION = re.compile(r"^DEBUG Selecting: ([\w.-]+)==(\S+) \[\w+\] \((.*)\)$", re.MULTILINE)
_PACKAGE = r"(?P<name>[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)(?:\[(?P<extra>[^\]]*)\])?(?:\{.*\})?"
_STEP = re.compile(
    r"^DEBUG (?:(?P<search>Searching for a compatible version of)|Adding direct dependency:"
    rf"|Adding transitive dependency for (?P<parent>[\w.-]+)==(?P<version>\S+):) {_PACKAGE}(?P<range>.*)$",
    re.MULTILINE,
)
_CONSTRAINT = re.compile(r"\s*([\w.-]+)\s*(?:\[.*?\])?\s*(.*)")

Requirements = Mapping[str, tuple[tuple[str, str], ...]]
"""For each package, the name and the specifier text of each of its requirements."""

_Node = tuple[str, str]
"""A package and one of its extras, or no extra."""
_REQUEST: _Node = ("", "")


@dataclass(frozen=True)
class _Edge:
    version: str
    """That of the release that has this requirement."""
    needs: _Node
    range: str


def without_log(messages: str) -> str:
    """Return what uv printed for the user, without the lines of its log."""
    return _LOG_LINE.sub("", messages)


@dataclass(frozen=True)
class ResolverLog:
    """The log of one solve. It is parsed only as far as it is asked about."""

    text: str
    constraints: tuple[str, ...] = ()
    """Those of the problem. uv logs them as if they were requirements."""
    has_other_constraints: bool = False
    """Whether uv's own settings may add to them."""

    @cached_property
    def selected(self) -> dict[tuple[str, str], str]:
        """The name of the file to install, for the name and version of each release that uv tried."""
        return {(name, version): file for name, version, file in _SELECTION.findall(self.text)}

    def passed_over(self, pins: Sequence[Pin]) -> set[tuple[str, str]]:
        """Return the releases that uv tried and left out of its answer."""
        return self.selected.keys() - {(pin.name, str(pin.version)) for pin in pins}

    def requirements(self, pins: Sequence[Pin]) -> Requirements:
        """Return what each pin requires, under the extras that the answer asks of it."""
        edges = self._edges()
        versions = {pin.name: pin.version and str(pin.version) for pin in pins}
        found: dict[str, dict[tuple[str, str], None]] = {name: {} for name in versions}
        reached = [_REQUEST, *((name, "") for name in versions)]
        seen = set(reached)
        for node in reached:
            package = node[0]
            version = versions.get(package)
            for edge in edges.get(node, ()):
                name = edge.needs[0]
                if name not in versions or (version and version != edge.version):
                    continue
                if edge.needs not in seen:
                    seen.add(edge.needs)
                    reached.append(edge.needs)
                if package and name != package:
                    found[package][name, specifier_text(edge.range)] = None
        return {name: tuple(requirements) for name, requirements in found.items()}

    def _edges(self) -> dict[_Node, list[_Edge]]:
        """Return the requirements of every release that uv tried. Each is followed by its package's constraints."""
        counts = self._constraint_counts()
        edges: dict[_Node, list[_Edge]] = {}
        searched = _REQUEST
        last_name = ""
        constraints_to_come = 0.0
        for step in _STEP.finditer(self.text):
            name = step["name"]
            node = (name, step["extra"] or "")
            if step["search"]:
                searched = node
                last_name = ""
            elif name == last_name and constraints_to_come and not step["extra"]:
                constraints_to_come -= 1
            else:
                parent = step["parent"] or ""
                owner = searched if searched[0] == parent else (parent, "")
                edges.setdefault(owner, []).append(_Edge(step["version"], node, step["range"]))
                last_name = name
                constraints_to_come = counts.get(name, 0)
        return edges

    def _constraint_counts(self) -> dict[str, float]:
        """Return how many constraints each package has. Where that is not sure, it is taken to be endless."""
        counts: Counter[str] = Counter()
        unsure = set()
        for line in self.constraints:
            constraint = _CONSTRAINT.match(line)
            if not constraint or not constraint[2]:
                continue
            name = canonicalize_name(constraint[1])
            counts[name] += 1
            if ";" in line or "@" in line or self.has_other_constraints:
                unsure.add(name)
        return {name: float("inf") if name in unsure else count for name, count in counts.items()}
