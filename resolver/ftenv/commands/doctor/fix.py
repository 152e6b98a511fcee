"""`doctor --fix`: the smallest change to an environment, proposed from the database and made by uv."""

from dataclasses import dataclass, replace

from ftenv.commands.doctor.examine import Examination
from ftenv.commands.doctor.installer import Installer
from ftenv.commands.doctor.request import DoctorReporter
from ftenv.core.finding import Finding
from ftenv.core.installation import Origin
from ftenv.database.database import Database
from ftenv.judge.evaluator.requirements import is_declared
from ftenv.judge.fixes.moves import Change
from ftenv.judge.fixes.search import repair
from ftenv.judge.fixes.wording import install_command


@dataclass(frozen=True)
class Fix:
    before: Examination
    change: Change
    """Empty if there is no error, or no known change clears any."""
    clears: tuple[Finding, ...]
    to_rebuild: tuple[str, ...] = ()
    """The packages that were compiled against a torch that the change replaces."""
    is_applied: bool = False

    @property
    def command(self) -> str | None:
        return install_command(self.change, self.before.environment) if self.change else None

    @property
    def replaces(self) -> dict[str, Origin]:
        """The packages in the change that came from a folder, a repository or a file."""
        installation = self.before.environment.installation
        origins = installation.origins if installation else {}
        return {name: origins[name] for name in sorted(self.change) if name in origins}

    @property
    def leaves(self) -> list[Finding]:
        """The errors that it does not clear."""
        cleared = {finding.id for finding in self.clears}
        return [finding for finding in self.before.report.errors if finding.id not in cleared]


def offer_fix(
    before: Examination, database: Database, torch_index: str | None, reporter: DoctorReporter, *, yes: bool
) -> Fix:
    """Find a change for the errors and the stack's unmet requirements, and make it if that is confirmed."""
    unmet = [finding for finding in before.report.warnings if is_declared(finding)]
    change, clears = repair((*before.report.errors, *unmet), before.environment, before.target, database)
    if not change:
        return Fix(before, change, clears)

    installer = None
    if before.executable:
        installer = Installer(before.executable, before.environment, before.target, database, torch_index)
        with reporter.working("Resolving"):
            change = installer.complete(change, clears)
    fix = Fix(before, change, clears, _to_rebuild(change, before, database))
    reporter.fix_found(fix)

    if installer and (yes or reporter.confirm(f"Apply it to {before.executable}?")):
        installer.install(change, reporter.progress)
        return replace(fix, is_applied=True)
    return fix


def _to_rebuild(change: Change, before: Examination, database: Database) -> tuple[str, ...]:
    if "torch" not in change:
        return ()
    staying = before.environment.packages.keys() - change.keys()
    return tuple(name for name in database.packages.compiled_on_install if name in staying)
