"""The smallest change to an environment: proposed from the database, completed and made by uv."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name
from packaging.version import Version

from ftenv.commands.doctor.examine import Examination
from ftenv.core.errors import NoSolutionError
from ftenv.core.finding import Finding
from ftenv.core.indexes import Indexes
from ftenv.core.solving import ConflictError
from ftenv.core.versions import is_vendors, variant_of
from ftenv.database.database import Database
from ftenv.judge.evaluator.requirements import is_declared
from ftenv.judge.fixes.moves import Change, changed, rebuilt
from ftenv.judge.fixes.search import new_problems, repair, smallest_change
from ftenv.system.settings.tools import pip_settings, unseen_by, uv_settings
from ftenv.system.solvers.uv import run_uv

_ROUNDS = 5


@dataclass(frozen=True)
class Mend:
    change: Change
    clears: tuple[Finding, ...]


def propose(diagnosis: Examination, database: Database) -> Mend:
    """For the errors, and the requirements of the training stack that are not met."""
    report = diagnosis.report
    wanted = (*report.errors, *filter(is_declared, report.warnings))
    return Mend(*repair(wanted, diagnosis.environment, diagnosis.target, database))


@dataclass(frozen=True)
class Installer:
    python: Path
    diagnosis: Examination
    database: Database
    torch_index: str | None = None

    def complete(self, mend: Mend) -> Mend:
        """With all else that uv would install for it, judged in turn. Nothing is changed."""
        environment, target, change = self.diagnosis.environment, self.diagnosis.target, mend.change
        for _ in range(_ROUNDS):
            plan = self._plan(change)
            after = changed(environment, plan, target, self.database)
            problems = new_problems(environment, after, target, self.database)
            if not problems:
                return replace(mend, change=plan)
            further = smallest_change([*mend.clears, *problems], environment, target, self.database, plan)
            if further is None:
                break
            change = change | {name: version for name, version in further.items() if plan.get(name) != version}
        raise NoSolutionError(
            "each change that was tried brings in packages that fail in turn, so nothing was changed. "
            "`ftenv lock` chooses a whole stack.",
            problems,
        )

    def install(self, mend: Mend, echo: Callable[[str], None]) -> None:
        self._uv(mend.change, echo, "--no-deps")

    def _plan(self, change: Change) -> Change:
        lines: list[str] = []
        try:
            self._uv(change, lines.append, "--dry-run")
        except ConflictError as error:
            pins = ", ".join(f"{name} {version}" for name, version in change.items())
            raise NoSolutionError(f"{pins} cannot be installed, so nothing was changed. uv says: {error}") from None
        steps = re.findall(r"^ ([+-]) ([\w.-]+)==(\S+)", "\n".join(lines), re.MULTILINE)
        plan: Change = {canonicalize_name(name): Version(number) for sign, name, number in steps if sign == "+"}
        torch, removed = self.diagnosis.environment.packages.get("torch"), {step[1] for step in steps if step[0] == "-"}
        # uv does not see a torch that the environment borrows from another.
        if torch and "torch" in plan and (is_vendors(torch) or "torch" not in removed):
            raise NoSolutionError(
                f"the change would put torch {plan['torch']} in place of this environment's {torch}, which uv did "
                "not install, so nothing was changed. `ftenv lock --keep torch` chooses a stack around it."
            )
        return change | plan

    def _uv(self, change: Change, echo: Callable[[str], None], *flags: str) -> None:
        indexes = unseen_by(uv_settings(), pip_settings())
        tags = {name: variant for name, version in change.items() if (variant := variant_of(version))}
        if tags and self.torch_index:
            indexes |= Indexes(find_links=tuple(f"{self.torch_index.rstrip('/')}/{v}/{n}/" for n, v in tags.items()))
        elif tags:
            flags += (f"--torch-backend={min(tags.values())}",)
        flags += tuple(f"--reinstall-package={name}" for name in rebuilt(change, self.diagnosis.environment))
        with TemporaryDirectory(prefix="ftenv-") as scratch:
            listing = Path(scratch, "change.txt")
            pins = (f"{name}=={version}" for name, version in change.items())
            listing.write_text("\n".join([*indexes.lines(), *pins]), encoding="utf-8")
            command = ["pip", "install", "-r", str(listing), f"--python={self.python}"]
            run_uv([*command, *flags], indexes, echo=echo)
