"""Packages that rewrite the source of others as they are imported. `packages.toml` names them."""

from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Hypothesis, from_traceback


def patcher_of(package: str | None, case: Case) -> str | None:
    """Return the patcher that `package` is, or is a helper of. Return None for any other package."""
    for name, patcher in case.database.packages.patchers.items():
        if package == name or package in patcher.helpers:
            return name
    return None


def unpatched_name(name: str, case: Case) -> str:
    """Return the name that a class had before a patcher rewrote it. Any other name is returned as it is."""
    for patcher in case.database.packages.patchers.values():
        for prefix in (patcher.class_prefix, f"_{patcher.class_prefix}"):
            if patcher.class_prefix and name.startswith(prefix):
                return name.removeprefix(prefix)
    return name


def out_of_step(name: str, sign: str, case: Case) -> Hypothesis:
    """Return the hypothesis that the patcher `name` was made for other releases. `sign` says how that shows."""
    patcher = case.database.packages.patchers[name]
    packages = (name, *patcher.helpers)
    cause = (
        f"{name} rewrites the source of transformers, trl and peft as it is imported, so it works only with the "
        "releases that it was made for"
    )
    upgrade = f"Upgrade {name}"
    if patcher.helpers:
        cause += f", and with the matching {' and '.join(patcher.helpers)}"
        upgrade = f"Upgrade {' and '.join(packages)} together"
    return from_traceback(
        finding_id=f"{name}-out-of-step",
        title=f"{case.named(name)} has a bug, or does not fit the installed libraries: {sign}",
        cause=f"{cause}.",
        fix=(
            f"{upgrade} (pip install -U {' '.join(packages)}), delete {patcher.generated_folder} and restart. "
            "If it is already the newest, downgrade transformers and trl to releases before it."
        ),
        packages=packages,
        confidence="possible",
    )
