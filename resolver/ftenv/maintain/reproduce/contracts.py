"""A contract's reproduction: a lock that should train, and the same with the provider moved over the boundary.

The user is the package that has the contract. The provider is the package that it needs something of.
"""

import datetime
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.commands.lock.locker import Locker
from ftenv.commands.lock.request import LockRequest
from ftenv.commands.trial import Trial
from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.lock import Lock
from ftenv.core.reporter import Reporter
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.contracts import Contract
from ftenv.database.database import Database
from ftenv.database.reproductions import Reproduction
from ftenv.maintain.reproduce.judgement import Judgement
from ftenv.maintain.reproduce.messages import first_error, shorten
from ftenv.system.smoke.plan import plan_for

_PYTHON = "3.11"  # has wheels for nearly all the covered releases, old and new
_USER_RELEASES_TO_TRY = 3
# It passes if the name is there, and ends with the word "absent" if it is not.
_PROBE = """
import importlib, inspect
def find(name):
    first, *rest = name.split(".")
    found, path = importlib.import_module(first), first
    for part in rest:
        path += "." + part
        found = getattr(found, part) if hasattr(found, part) else importlib.import_module(path)
    return found
name, _, keyword = {name!r}.rstrip("=)").partition("(")
try:
    found = find(name)
    if keyword:
        inspect.signature(found).bind_partial(**{{keyword: None}})
except (TypeError, ModuleNotFoundError) as error:
    is_it = isinstance(error, TypeError) or (name + ".").startswith(error.name + ".")
    raise SystemExit("absent") if is_it else error
"""


class _Boundary(NamedTuple):
    """Two neighbouring releases of the provider."""

    bad: Version
    good: Version


def verify_contract(contract: Contract, database: Database, reporter: Reporter) -> Reproduction:
    """Run both sides. The contract holds if only the bad side fails to train, and it really lacks the name."""
    boundary = _newest_boundary(contract, database)
    with TemporaryDirectory(prefix="ftenv-verify-") as scratch:
        folder = Path(scratch)
        lock = _lock_good_side(contract, boundary, database, folder)
        if lock is None:
            return _reproduction(contract, Judgement("untested", "no lock was found for the good side"))

        pins = {pin.name: pin.requirement for pin in lock.packages}
        others = [pins[package] for package in contract.when if package != contract.needs]
        bad_provider = f"{contract.needs}=={boundary.bad}" if boundary else f"no {contract.needs}"
        bad = (*others, bad_provider)
        good = (*others, pins[contract.needs])
        with Trial(reporter) as trial:
            judgement = _judge(trial, contract, database, lock, folder, bad)
    return _reproduction(contract, judgement, bad=bad, good=good)


def _reproduction(
    contract: Contract, judgement: Judgement, *, bad: tuple[str, ...] = (), good: tuple[str, ...] = ()
) -> Reproduction:
    return Reproduction(
        id=contract.id,
        date=datetime.date.today(),
        outcome=judgement.outcome,
        bad=bad,
        good=good,
        where=f"cpu, Python {_PYTHON}",
        seen=judgement.seen,
        name=contract.name,
    )


def _judge(
    trial: Trial, contract: Contract, database: Database, lock: Lock, folder: Path, bad: Sequence[str]
) -> Judgement:
    """Try the good side, then change the same environment into the bad side and try that."""
    try:
        trial.install_lock(lock, folder, database.packages)
        failure = _import_and_train(trial, contract, database)
        if failure:
            return Judgement("untested", f"the good side fails: {failure}")
        _move_to_bad_side(trial, contract, lock, bad)
    except UnreachableError:
        raise
    except FtenvError as error:
        return Judgement("untested", shorten(f"a side cannot be installed: {error}"))

    failure = _import_and_train(trial, contract, database)
    if not failure:
        return Judgement("refuted", "the bad side passes")
    return _judge_failure(trial, contract, failure)


def _judge_failure(trial: Trial, contract: Contract, failure: str) -> Judgement:
    """Decide whether the bad side failed because of this contract."""
    if contract.kind == "version":
        names_provider = contract.needs.replace("-", "_") in failure.lower().replace("-", "_")
        if names_provider:
            return Judgement("held", failure)
        return Judgement("untested", f"it fails in another way: {failure}")

    probe = trial.run_script(_PROBE.format(name=contract.name))
    if probe.passed:
        return Judgement("refuted", f"the name is there, and it fails in another way: {failure}")
    if probe.timed_out or not probe.output.rstrip().endswith("absent"):
        return Judgement("untested", f"the name cannot be looked for: {first_error(probe)}")
    return Judgement("held", failure)


def _import_and_train(trial: Trial, contract: Contract, database: Database) -> str:
    """Return the error from importing the user's entry points, or else from the smoke train. It is empty if none."""
    lines = []
    for reference in database.coverage.packages[contract.user].imports:
        module, _, name = reference.partition(":")
        # An old release may lack an entry point, which is no failure.
        lines.append(f"import {module}; getattr({module}, {name!r}, None)")
    imports = trial.run_script("\n".join(lines))
    if not imports.passed:
        return first_error(imports)

    result = trial.run_smoke(plan_for(Target(gpus=())))
    if result.log:
        shutil.rmtree(result.log.parent)
    return shorten(result.error or "")


def _move_to_bad_side(trial: Trial, contract: Contract, lock: Lock, bad: Sequence[str]) -> None:
    if contract.kind == "undeclared":
        trial.uninstall(contract.needs)
        return
    requested = [pin.name for pin in lock.packages if not pin.via]
    try:
        trial.install([*bad, *requested])
    except FtenvError:  # the boundary lies outside what the packages declare
        trial.install(bad, dependencies=False)


def _newest_boundary(contract: Contract, database: Database) -> _Boundary | None:
    """Return the newest place where the contract breaks or mends. A provider that is only absent has none."""
    mined = database.mined.get(contract.needs)
    if not mined:
        return None
    bad_ranges = contract.when.get(contract.needs, ())
    newest_first = sorted(set(mined.releases) - set(mined.yanked), reverse=True)
    for newer, older in pairwise(newest_first):
        older_is_bad = _is_within(older, bad_ranges)
        newer_is_bad = _is_within(newer, bad_ranges)
        if older_is_bad and not newer_is_bad:
            return _Boundary(bad=older, good=newer)
        if newer_is_bad and not older_is_bad:
            return _Boundary(bad=newer, good=older)
    return None


def _lock_good_side(contract: Contract, boundary: _Boundary | None, database: Database, folder: Path) -> Lock | None:
    """Lock with the provider at the boundary if that can be, and the user as close to it in time as it comes."""
    if boundary:
        day = database.releases(contract.needs)[boundary.bad]
        providers = [f"{contract.needs}=={boundary.good}", contract.needs]
    else:
        day = database.date or datetime.date.today()
        providers = [contract.needs]
    users = _user_releases_nearest(day, contract, database)[:_USER_RELEASES_TO_TRY]
    third_parties = []
    for package, ranges in contract.when.items():
        if package not in (contract.user, contract.needs):
            third_parties.append(f"{package}{ranges[-1]}")

    for provider in providers:
        for user in users:
            request = LockRequest(
                specs=[f"{contract.user}=={user}", provider, *third_parties, "transformers"],
                features=["ddp"],
                flags=TargetFlags(gpu="cpu", python_version=_PYTHON),
                folder=folder,
                relax=False,
            )
            try:
                return Locker(request, database, Reporter(), advise=False).propose().lock
            except FtenvError:
                continue
    return None


def _user_releases_nearest(day: datetime.date, contract: Contract, database: Database) -> list[Version]:
    """Return the user's releases that have the contract, the nearest to `day` first."""
    dates = database.releases(contract.user)
    affected = [version for version in dates if _is_within(version, contract.when[contract.user])]
    return sorted(affected, key=lambda version: abs(dates[version] - day))


def _is_within(version: Version, ranges: Sequence[SpecifierSet]) -> bool:
    return any(version in specifier for specifier in ranges)
