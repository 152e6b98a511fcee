"""`doctor --fix`: the smallest change to an environment, proposed from the database and made by uv."""

from dataclasses import dataclass, replace

from ftenv.commands.address import address_of
from ftenv.commands.doctor.examine import Examination
from ftenv.commands.doctor.installer import Installer
from ftenv.commands.doctor.request import DoctorReporter
from ftenv.core.finding import Finding
from ftenv.core.installation import Origin
from ftenv.core.versions import format_specifier
from ftenv.database.database import Database
from ftenv.judge.fixes.change import Change
from ftenv.judge.fixes.commands import install_command
from ftenv.judge.fixes.problems import faults
from ftenv.judge.fixes.repair import Repairer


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
        if not self.change:
            return None
        command = install_command(self.change, self.before.environment)
        if self.before.executable is None:
            return command
        return address_of(self.before.executable, self.before.environment).put_in(command)

    @property
    def versions(self) -> dict[str, str]:
        """What each package changes to: a version, or a range if no installer has chosen one."""
        pins = {name: str(version) for name, version in self.change.pins.items()}
        ranges = {name: format_specifier(span) or "any" for name, span in self.change.ranges.items()}
        return dict(sorted((pins | ranges).items()))

    @property
    def replaces(self) -> dict[str, Origin]:
        """The packages in the change that came from a folder, a repository or a file."""
        installation = self.before.environment.installation
        origins = installation.origins if installation else {}
        return {name: origins[name] for name in self.versions if name in origins}

    @property
    def leaves(self) -> list[Finding]:
        """The errors that it does not clear."""
        cleared = {finding.id for finding in self.clears}
        return [finding for finding in self.before.report.errors if finding.id not in cleared]


def offer_fix(
    before: Examination, database: Database, torch_index: str | None, reporter: DoctorReporter, *, yes: bool
) -> Fix:
    """Find a change for the errors and the stack's unmet requirements, and make it if that is confirmed."""
    wanted = faults(before.report.findings)
    if not wanted:
        return Fix(before, Change(), ())
    repairer = Repairer(before.environment, before.target, database, wanted)
    change, clears = repairer.repair(wanted)
    if not change:
        return Fix(before, change, clears)

    installer = None
    if before.executable:
        installer = Installer(before.executable, before.environment, before.target, database, torch_index)
        with reporter.working("Resolving"):
            change = installer.complete(change, clears, repairer)
    fix = Fix(before, change, clears, _to_rebuild(change, before, database))
    reporter.fix_found(fix)

    if installer and (yes or reporter.confirm(f"Apply it to {before.executable}?")):
        installer.install(change, reporter.progress)
        return replace(fix, is_applied=True)
    return fix


def _to_rebuild(change: Change, before: Examination, database: Database) -> tuple[str, ...]:
    if "torch" not in change.pins:
        return ()
    staying = before.environment.packages.keys() - change.pins.keys()
    return tuple(name for name in database.packages.compiled_on_install if name in staying)
