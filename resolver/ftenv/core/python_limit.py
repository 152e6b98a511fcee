"""A limit that a project puts on its Python."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from ftenv.core.errors import InputError
from ftenv.core.secrets.text import excerpt

_MINORS = range(6, 40)


@dataclass(frozen=True)
class PythonLimit:
    minors: frozenset[int]
    """Each X for which some Python 3.X is allowed."""
    text: str
    """Where it is stated, and how."""

    @classmethod
    def of(cls, alternatives: Sequence[str], origin: str) -> "PythonLimit":
        """Return the limit that one of the `alternatives` must hold. `origin` says where they are stated."""
        spelled = excerpt(" or ".join(alternatives), 80)
        try:
            minors: set[int] = set()
            for alternative in alternatives:
                minors |= _minors_in(SpecifierSet(alternative))
        except ValueError:
            raise InputError(f"{origin}: {spelled!a} is not a range of Python versions") from None
        return cls(frozenset(minors), f"{origin} asks for Python {spelled}")

    def allows(self, python: str) -> bool:
        return _minor(python) in self.minors


def _minors_in(specifier: SpecifierSet) -> set[int]:
    minors = set()
    for minor in _MINORS:
        # `>=3.10a1` and `<3.11` must not let in the series beside them by way of its pre-releases.
        within_series = specifier & f">=3.{minor}.0,<=3.{minor}.99"
        if not within_series.is_unsatisfiable():
            minors.add(minor)
    return minors


def allowed_pythons(limits: Sequence[PythonLimit]) -> list[str]:
    """Return the versions that all of `limits` allow, as X.Y, from the oldest."""
    minors = set(_MINORS)
    for limit in limits:
        minors &= limit.minors
    if not minors:
        stated = ", and ".join(limit.text for limit in limits)
        raise InputError(f"no Python 3 fits this project: {stated}. Change that, or say --python-version.")
    return [f"3.{minor}" for minor in sorted(minors)]


def nearest_python(python: str, limits: Sequence[PythonLimit]) -> str:
    """Return `python` if the limits allow it, or else the closest that they do. The newer wins a tie."""
    if all(limit.allows(python) for limit in limits):
        return python
    newest_first = reversed(allowed_pythons(limits))
    return min(newest_first, key=lambda other: abs(_minor(other) - _minor(python)))


def _minor(python: str) -> int:
    """Return 11 for 3.11.7, and -1 for anything that is not Python 3."""
    found = re.match(r"\s*3\.([0-9]{1,2})", python)
    return int(found[1]) if found else -1
