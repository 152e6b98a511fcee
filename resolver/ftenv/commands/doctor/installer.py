"""Completing a change of versions with what uv would add to it, and making it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ftenv.core.environment import Environment
from ftenv.core.errors import NoSolutionError
from ftenv.core.finding import Finding
from ftenv.core.indexes import Indexes
from ftenv.core.solving import ConflictError
from ftenv.core.target import Target
from ftenv.core.versions import is_vendors, variant_of
from ftenv.database.database import Database
from ftenv.judge.fixes.moves import Change, changed, rebuilt
from ftenv.judge.fixes.search import new_problems, smallest_change
from ftenv.system.settings.tools import pip_settings, unseen_by, uv_settings
from ftenv.system.venvs.changes import PlannedChanges, install_changes, planned_changes

_ROUNDS = 5


@dataclass(frozen=True)
class Installer:
    python: Path
    environment: Environment
    target: Target
    database: Database
    torch_index: str | None = None

    def complete(self, change: Change, clears: Sequence[Finding]) -> Change:
        """Return `change` with all else that uv would install for it, judged in turn. Nothing is changed."""
        for _ in range(_ROUNDS):
            planned = self._plan(change)
            after = changed(self.environment, planned, self.target, self.database)
            problems = new_problems(self.environment, after, self.target, self.database)
            if not problems:
                return planned
            further = smallest_change([*clears, *problems], self.environment, self.target, self.database, planned)
            if further is None:
                break
            change = change | {name: version for name, version in further.items() if planned.get(name) != version}
        raise NoSolutionError(
            "each change that was tried brings in packages that fail in turn, so nothing was changed. "
            "`ftenv lock` chooses a whole stack.",
            problems,
        )

    def install(self, change: Change, echo: Callable[[str], None]) -> None:
        indexes, flags = self._sources(change)
        install_changes(self.python, _pins(change), indexes, flags, echo)

    def _plan(self, change: Change) -> Change:
        indexes, flags = self._sources(change)
        try:
            planned = planned_changes(self.python, _pins(change), indexes, flags)
        except ConflictError as error:
            pins = ", ".join(f"{name} {version}" for name, version in change.items())
            raise NoSolutionError(f"{pins} cannot be installed, so nothing was changed. uv says: {error}") from None
        self._refuse_to_hide_torch(planned)
        return change | planned.installed

    def _refuse_to_hide_torch(self, planned: PlannedChanges) -> None:
        torch = self.environment.packages.get("torch")
        if torch is None or "torch" not in planned.installed:
            return
        # uv does not see a torch that the environment borrows from another, so it does not plan to remove it.
        if is_vendors(torch) or "torch" not in planned.removed:
            raise NoSolutionError(
                f"the change would put torch {planned.installed['torch']} in place of this environment's {torch}, "
                "which uv did not install, so nothing was changed. `ftenv lock --keep torch` chooses a stack around it."
            )

    def _sources(self, change: Change) -> tuple[Indexes, list[str]]:
        """Return the indexes and the flags with which uv finds the builds that `change` names."""
        indexes = unseen_by(uv_settings(), pip_settings())
        flags = []
        variants = {}
        for name, version in change.items():
            if variant := variant_of(version):
                variants[name] = variant
        if variants and self.torch_index:
            base = self.torch_index.rstrip("/")
            indexes |= Indexes(find_links=tuple(f"{base}/{variant}/{name}/" for name, variant in variants.items()))
        elif variants:
            flags.append(f"--torch-backend={min(variants.values())}")
        flags += [f"--reinstall-package={name}" for name in rebuilt(change, self.environment)]
        return indexes, flags


def _pins(change: Change) -> list[str]:
    return [f"{name}=={version}" for name, version in change.items()]
