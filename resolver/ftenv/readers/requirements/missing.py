"""Local packages that are not there, as in the output of `pip freeze` in a conda environment."""

import re
from collections.abc import Mapping, Sequence

from packaging.markers import Marker

from ftenv.core.errors import InputError
from ftenv.core.requirements import MissingPath, Requirements
from ftenv.core.secrets.text import excerpt

_MAX_SHOWN = 3
# conda builds in NAME_TIMESTAMP/work, and its channels' machines keep that under a few well-known roots.
_CONDA_BUILD = re.compile(r"_\d{10,13}/work(/|\Z)|/(croot|conda-bld|feedstock_root)/")

_CONDA_ADVICE = (
    "In the conda environment, run `pip list --format=freeze > requirements.txt`, which gives versions instead. "
    "Or run `conda env export > environment.yml`, and then `ftenv lock -r environment.yml`."
)
_GENERAL_ADVICE = "Correct each such path, or name a version in its place, as in NAME==VERSION."


def refuse_missing_paths(wanted: Requirements, markers: Mapping[str, str]) -> None:
    """Raise one InputError for all the missing paths that are asked for where markers have these values."""
    if not wanted.missing:
        return
    urls = _urls_that_apply(wanted, markers)
    missing = [each for each in wanted.missing if each.url in urls]
    if missing:
        raise InputError("\n".join([*_listing(missing), *_advice(missing)]))


def _urls_that_apply(wanted: Requirements, markers: Mapping[str, str]) -> set[str]:
    urls = set()
    for requirement in wanted.requirements + wanted.constraints:
        if requirement.url and (requirement.marker is None or requirement.marker.evaluate(markers)):
            urls.add(requirement.url)
    for source in wanted.sources:
        if not source.marker or Marker(source.marker).evaluate(markers):
            urls.add(source.url)
    return urls


def _listing(missing: Sequence[MissingPath]) -> list[str]:
    shown = [f"{each.where}: {excerpt(each.path, 200)}" for each in missing[:_MAX_SHOWN]]
    if len(missing) == 1:
        return [f"{shown[0]} does not exist"]
    if len(missing) > _MAX_SHOWN:
        shown.append(f"and {len(missing) - _MAX_SHOWN} more")
    return [f"{len(missing)} lines name local paths that do not exist here:", *(f"  {line}" for line in shown)]


def _advice(missing: Sequence[MissingPath]) -> list[str]:
    others = [each for each in missing if not _is_a_conda_build(each.path)]
    from_conda = len(missing) - len(others)
    if from_conda == 0:
        return [_GENERAL_ADVICE]

    if len(missing) == 1:
        origin = "This is the folder where conda built the package"
    elif not others:
        origin = "These are the folders where conda built the packages"
    elif from_conda == 1:
        origin = "One of them is the folder where conda built the package"
    else:
        origin = f"{from_conda} of them are the folders where conda built the packages"
    lines = [f"{origin}, which `pip freeze` prints in place of a version.", _CONDA_ADVICE]
    if others:
        first = others[0]
        lines.append(f"Not every path is conda's ({first.where}: {excerpt(first.path, 200)}). {_GENERAL_ADVICE}")
    return lines


def _is_a_conda_build(path: str) -> bool:
    return bool(_CONDA_BUILD.search(path.replace("\\", "/")))
