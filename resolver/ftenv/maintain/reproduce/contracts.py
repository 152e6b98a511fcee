"""A contract's reproduction: a lock that should train, and the same with the provider moved over the boundary."""

import datetime
import shutil
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from packaging.version import Version

from ftenv.commands.lock.locker import Locker
from ftenv.commands.lock.request import LockRequest
from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.lock import Lock
from ftenv.core.reporter import Reporter
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.contracts import Contract
from ftenv.database.database import Database
from ftenv.database.reproductions import Reproduction
from ftenv.maintain.reproduce import side
from ftenv.system.interpreters.interpreter import Interpreter, inspect_interpreter
from ftenv.system.smoke.plan import plan_for
from ftenv.system.smoke.run import run_smoke
from ftenv.system.solvers.uv import run_uv
from ftenv.system.venvs.install import install_lock

_PYTHON = "3.11"  # has wheels for nearly all the covered releases, old and new
_TRIES = 3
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


def verify_contract(contract: Contract, database: Database) -> Reproduction:
    """It holds if the name is really absent on the bad side, training fails there, and passes on the good side."""
    bad: tuple[str, ...] = ()
    good: tuple[str, ...] = ()

    def result(outcome: Literal["held", "refuted", "untested"], seen: str) -> Reproduction:
        where = f"cpu, Python {_PYTHON}"
        return Reproduction(contract.id, datetime.date.today(), outcome, bad, good, where, seen, contract.name)

    needs, edge = contract.needs, _edge(contract, database)
    with TemporaryDirectory(prefix="ftenv-verify-") as scratch:
        lock = next(_good_locks(contract, edge, database, Path(scratch)), None)
        if lock is None:
            return result("untested", "no lock was found for the good side")
        pins = {pin.name: pin.requirement for pin in lock.packages}
        others = tuple(pins[name] for name in contract.when if name != needs)
        good, bad = (*others, pins[needs]), (*others, f"{needs}=={edge[0]}" if edge else f"no {needs}")
        try:
            python = install_lock(
                lock, Path(scratch), Path(scratch, "venv"), database.packages, recreate=False, echo=lambda _: None
            )
            passing = _exercise(contract, database, inspect_interpreter(python))
            if passing:
                return result("untested", f"the good side fails: {passing}")
            _cross(python, contract, bad, lock)
        except UnreachableError:
            raise
        except FtenvError as error:
            return result("untested", side.plain(f"a side cannot be installed: {error}"))
        interpreter = inspect_interpreter(python)
        failure = _exercise(contract, database, interpreter)
        if not failure:
            return result("refuted", "the bad side passes")
        if contract.kind == "version":
            is_named = needs.replace("-", "_") in failure.lower().replace("-", "_")
            return result("held", failure) if is_named else result("untested", f"it fails in another way: {failure}")
        probe = side.run(interpreter, _PROBE.format(name=contract.name))
    if probe.ok:
        return result("refuted", f"the name is there, and it fails in another way: {failure}")
    if not probe.output.rstrip().endswith("absent"):
        return result("untested", f"the name cannot be looked for: {probe.error}")
    return result("held", failure)


def _edge(contract: Contract, database: Database) -> tuple[Version, Version] | None:
    """Neighbouring releases of the provider: the bad one and the good one."""
    spans, mined = contract.when.get(contract.needs, ()), database.mined.get(contract.needs)
    releases = sorted(set(mined.releases) - set(mined.yanked)) if mined else []
    for older, newer in reversed(list(pairwise(releases))):
        old_is_bad, new_is_bad = (any(each in span for span in spans) for each in (older, newer))
        if old_is_bad != new_is_bad:
            return (older, newer) if old_is_bad else (newer, older)
    return None


def _good_locks(
    contract: Contract, edge: tuple[Version, Version] | None, database: Database, folder: Path
) -> Iterator[Lock]:
    """With the provider at the boundary if that can be, and the other releases as close to it in time as they come."""
    day = database.releases(contract.needs)[edge[0]] if edge else database.date or datetime.date.today()

    def nearest(package: str) -> list[str]:
        dates = database.releases(package)
        within = [each for each in dates if any(each in span for span in contract.when[package])]
        return [f"{package}=={each}" for each in sorted(within, key=lambda each: abs(dates[each] - day))]

    third = [f"{name}{contract.when[name][-1]}" for name in list(contract.when)[1:] if name != contract.needs]
    for provider in ([f"{contract.needs}=={edge[1]}"] if edge else []) + [contract.needs]:
        for user in islice(nearest(contract.user), _TRIES):
            flags = TargetFlags(gpu="cpu", python_version=_PYTHON)
            options = LockRequest(
                [user, provider, *third, "transformers"], (), ["ddp"], flags, folder=folder, relax=False
            )
            try:
                yield Locker(options, database, Reporter(), advise=False).propose().lock
            except FtenvError:
                continue


def _cross(python: Path, contract: Contract, bad: tuple[str, ...], lock: Lock) -> None:
    if contract.kind == "undeclared":
        run_uv(["pip", "uninstall", f"--python={python}", contract.needs])
        return
    try:
        side.add(python, [*bad, *(pin.name for pin in lock.packages if not pin.via)])
    except FtenvError:  # the boundary lies outside what the packages declare
        side.add(python, bad, "--no-deps")


def _exercise(contract: Contract, database: Database, interpreter: Interpreter) -> str:
    """The error from importing the entry points, or else from the smoke train. Empty if there is none."""
    entries = (reference.partition(":") for reference in database.coverage.packages[contract.user].imports)
    # An old release may lack an entry point, which is no failure.
    lines = (f"import {module}; getattr({module}, {name!r}, None)" for module, _, name in entries)
    ran = side.run(interpreter, "\n".join(lines))
    if not ran.ok:
        return ran.error
    result = run_smoke(interpreter, plan_for(Target(gpus=())), side.TIMEOUT)
    if result.log:
        shutil.rmtree(result.log.parent)
    return side.plain(result.error or "")
