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
        """From specifiers of which one must hold."""
        spelled = excerpt(" or ".join(alternatives), 80)
        try:
            specifiers = [SpecifierSet(each) for each in alternatives]
            minors = {minor for minor in _MINORS for each in specifiers if _reaches(each, minor)}
        except ValueError:
            raise InputError(f"{origin}: {spelled!a} is not a range of Python versions") from None
        return cls(frozenset(minors), f"{origin} asks for Python {spelled}")

    def allows(self, python: str) -> bool:
        return _minor(python) in self.minors


def _reaches(specifier: SpecifierSet, minor: int) -> bool:
    # `>=3.10a1` and `<3.11` must not let in the series beside them by way of its pre-releases.
    return not (specifier & f">=3.{minor}.0,<=3.{minor}.99").is_unsatisfiable()


def allowed_pythons(limits: Sequence[PythonLimit]) -> list[str]:
    """Those that all of `limits` allow, as X.Y, from the oldest."""
    minors = set(_MINORS).intersection(*(limit.minors for limit in limits))
    if not minors:
        stated = ", and ".join(limit.text for limit in limits)
        raise InputError(f"no Python 3 fits this project: {stated}. Change that, or say --python-version.")
    return [f"3.{minor}" for minor in sorted(minors)]


def nearest_python(python: str, limits: Sequence[PythonLimit]) -> str:
    """`python` if the limits allow it, else the closest that they do."""
    if all(limit.allows(python) for limit in limits):
        return python
    return min(reversed(allowed_pythons(limits)), key=lambda other: abs(_minor(other) - _minor(python)))


def _minor(python: str) -> int:
    found = re.match(r"\s*3\.([0-9]{1,2})", python)
    return int(found[1]) if found else -1
