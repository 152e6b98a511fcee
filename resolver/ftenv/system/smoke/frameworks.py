"""What the ranks are told to do with each framework, given the releases that are installed."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.version import Version

from ftenv.core.record import to_data
from ftenv.database.launches import FrameworkLaunch
from ftenv.database.scenarios import framework_of

_ORDERS_NAME = "frameworks.json"


def write_orders(
    folder: Path,
    scenarios: Sequence[str],
    launches: Mapping[str, FrameworkLaunch],
    packages: Mapping[str, Version | None],
    device: str,
) -> None:
    """Write the file in which the payload's `frameworks.py` looks up each of these scenarios."""
    orders = {}
    for scenario in scenarios:
        if name := framework_of(scenario):
            orders[scenario] = _order(name, launches[name], packages, device)
    (folder / _ORDERS_NAME).write_text(json.dumps(orders), encoding="utf-8")


def _order(name: str, launch: FrameworkLaunch, packages: Mapping[str, Version | None], device: str) -> dict[str, Any]:
    if name not in packages:
        return {"training": None, "why_untrained": f"{name} is not installed", "imports": []}

    fitting = [training for training in launch.trainings if training.fits(packages)]
    usable = [training for training in fitting if training.only_on in (None, device)]
    if launch.why_untrained:
        why_untrained = launch.why_untrained
    elif fitting and device == "cpu":
        why_untrained = "it needs a GPU"
    else:
        place = "a CPU" if device == "cpu" else "a GPU"
        why_untrained = f"no command is known that trains {name} {packages[name]} on {place}"

    variables = dict(launch.variables)
    if device == "cpu":
        variables.update(launch.cpu_variables)
    return {
        "training": to_data(usable[0]) if usable else None,
        "why_untrained": why_untrained,
        "imports": [module for entry in launch.imports if entry.fits(packages) for module in entry.modules],
        "no_gpu": launch.no_gpu,
        "variables": variables,
    }
