"""`ftenv update` on a database that is cut back, beside the bundled one, which is a full refresh.

Usage: python bench/update.py [--days 60] [--keep FOLDER] [--compare-only]

It needs the package index. The update starts with an empty cache, unless FOLDER has one from an earlier run.
"""

import argparse
import dataclasses
import datetime
import os
import random
import resource
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import tomlkit
from msgspec.structs import replace
from packaging.version import Version

from ftenv.commands.database import open_database
from ftenv.core.environment import Environment
from ftenv.core.reporter import Reporter
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.core.versions import format_specifier
from ftenv.core.writing import write_together
from ftenv.database.database import Database, load_database
from ftenv.database.declared import Declared, format_runs
from ftenv.database.folders import bundled_folder
from ftenv.database.frames.schema import read_scope
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.target import resolve_target
from ftenv.maintain.mine.breakage import Breakage, as_ranges
from ftenv.maintain.mine.link import ReleaseFault, gather
from ftenv.maintain.refresh.contracts import contract_files
from ftenv.maintain.refresh.declared import declared_text
from ftenv.maintain.refresh.frames import frame_files
from ftenv.maintain.refresh.tables import build_tables
from ftenv.maintain.update.builds import in_order, stored_rows
from ftenv.maintain.update.frames import stored_extracts
from ftenv.maintain.update.published import pack_database
from timing import FTENV

# What was learnt by running releases. An update does not bring it, and it would tell of the releases that are cut.
LEFT_OUT = ("stacks", "sweeps", "ledger", "evidence", "releases", "__pycache__")
STACKS = 1000


def cut(full: Database, day: datetime.date, folder: Path) -> None:
    """Write the database as a refresh on `day` would have made it. The rules stay."""
    shutil.copytree(bundled_folder(), folder, ignore=shutil.ignore_patterns(*LEFT_OUT))
    shutil.rmtree(folder / "contracts")
    files = cut_contracts(full, day, folder)
    for package in full.declared_packages:
        files[folder / f"declared/{package}.toml"] = declared_text(cut_declared(full.declared(package), day))

    for package, table in build_tables(full.packages).items():
        path = folder / f"builds/{package}.toml"
        late = released_after(full, package, day)
        rows = {key: row for key, row in stored_rows(path).items() if key[0] not in late}
        files[path] = table.text(package, in_order(rows))
    path = folder / "builds/torch-index.toml"
    index = tomlkit.parse(path.read_text()).unwrap()
    for row in index["builds"]:
        row["versions"] = [each for each in row["versions"] if Version(each) not in released_after(full, "torch", day)]
    index["builds"] = [row for row in index["builds"] if row["versions"]]
    files[path] = tomlkit.dumps(index)

    for package, indexed in read_scope(full).packages.items():
        if late := released_after(full, package, day):
            stored = stored_extracts(package, indexed, full.folders)
            extracts = [stored[version] for version in sorted(stored.keys() - late)]
            mined = full.mined[package]
            listed = sorted(each for each in {*mined.releases, *mined.unread} - late if each <= extracts[-1].version)
            files |= frame_files(package, extracts, listed, indexed, folder)
    write_together(files)


def released_after(database: Database, package: str, day: datetime.date) -> set[Version]:
    declared = database.declared(package)
    days = declared.releases if declared else {}
    return {Version(version) for version, released in days.items() if released > day}


def cut_declared(declared: Declared, day: datetime.date) -> Declared:
    releases = {version: released for version, released in declared.releases.items() if released <= day}

    def cut_rows(rows):
        for row in rows:
            mask = sum(1 << at for at, version in enumerate(releases) if declared.includes(row.releases, version))
            if mask:
                yield replace(row, releases=format_runs(list(releases), mask))

    yanked = tuple(version for version in declared.yanked if version in releases)
    return Declared(day, releases, tuple(cut_rows(declared.files)), tuple(cut_rows(declared.requires)), yanked)


def cut_contracts(full: Database, day: datetime.date, folder: Path) -> dict[Path, str]:
    records = {}
    for package, mined in full.mined.items():
        late = released_after(full, package, day)
        days = {version: released for version, released in mined.releases.items() if version not in late}
        unread = tuple(version for version in mined.unread if version not in late and version < max(days))
        yanked = tuple(version for version in mined.yanked if version in days)
        records[package] = replace(mined, read=day, releases=days, unread=unread, yanked=yanked)
    releases = {package: tuple(mined.releases) for package, mined in records.items()}
    unread = {package: mined.unread for package, mined in records.items()}

    faults = {package: [[] for _ in versions] for package, versions in releases.items()}
    for contracts, blocks in ((full.contracts, True), (full.other_contracts, False)):
        for contract in contracts:
            positions = {name: positions_in(spans, releases[name]) for name, spans in contract.when.items()}
            users = positions.pop(contract.user)
            name = contract.name
            if contract.kind == "version":  # its name gives the accepted releases
                accepted = set(range(len(releases[contract.needs]))) - positions[contract.needs]
                spans = as_ranges(accepted, releases[contract.needs], closed=False)
                name = contract.needs + " or ".join(map(format_specifier, spans))
            if contract.kind != "undeclared" and len(positions[contract.needs]) == len(releases[contract.needs]):
                continue  # the miner passes over a name that no release has
            breakage = Breakage(contract.kind, name, contract.needs, frozenset(positions.items()))
            for position in users:
                faults[contract.user][position].append(ReleaseFault(breakage, contract.at, blocks))

    results = {}
    for package, mined in records.items():
        linked = gather(package, faults[package], releases, unread)
        results[package] = (replace(mined, contracts=tuple(linked.blocking)), linked.for_diagnosis)
    return contract_files(results, folder)


def positions_in(spans, releases) -> frozenset[int]:
    return frozenset(at for at, version in enumerate(releases) if any(version in span for span in spans))


def time_update() -> None:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.monotonic()
    subprocess.run([*FTENV, "update"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    cache = sum(path.stat().st_size for path in Path(os.environ["XDG_CACHE_HOME"]).rglob("*") if path.is_file())
    print(f"\nupdate: {time.monotonic() - start:.0f} s, {cpu:.0f} s of CPU, load {os.getloadavg()[1]:.1f}")
    print(f"the largest process took {after.ru_maxrss // 2**10} MB, and the cache holds {cache // 2**20} MB")


def compare_files(full: Database, updated: Database) -> None:
    """Releases since the full refresh make a difference too."""
    ours = updated.folders.all_files()
    for part in ("declared", "builds", "frames"):
        theirs = {name: path for name, path in full.folders.all_files().items() if name.startswith(f"{part}/")}
        differing = [name for name, path in theirs.items() if facts_in(path) != facts_in(ours.get(name))]
        print(f"{part}: {len(theirs) - len(differing)} of {len(theirs)} files are the same", *sorted(differing))


def facts_in(path: Path | None) -> list[str]:
    lines = path.read_text().splitlines() if path else []
    return [line for line in lines if not line.startswith(("read =", "#"))]


def broken_pairs(contracts, full: Database) -> dict[tuple[str, Version, str, Version], set[str]]:
    """Return the names that are missing, for every pair of releases that a contract names."""
    pairs = {}
    for contract in contracts:
        chosen = {}
        for name, spans in contract.when.items():
            chosen[name] = [version for version in full.releases(name) if any(version in span for span in spans)]
        for version in chosen[contract.user]:
            for other in chosen.get(contract.needs) or full.releases(contract.needs) or [Version("0")]:
                pairs.setdefault((contract.user, version, contract.needs, other), set()).add(contract.name)
    return pairs


def compare_contracts(full: Database, cut_back: Database, updated: Database, late: dict[str, set[Version]]) -> None:
    """Compare every pair of releases, by whether a contract between the two is broken."""
    for label, attribute in (("blocking", "contracts"), ("for diagnosis", "other_contracts")):
        theirs, before, ours = (broken_pairs(getattr(each, attribute), full) for each in (full, cut_back, updated))
        new = {pair for pair in (*theirs, *ours) if pair[1] in late[pair[0]] or pair[3] in late.get(pair[2], ())}
        missed = theirs.keys() - ours.keys()
        added = ours.keys() - theirs.keys()
        print(f"\n{label}: a full refresh breaks {len(new & theirs.keys())} pairs with a new release")
        print(f"  the update misses {len(new & missed)} and adds {len(new & added)}")
        print(f"  without it, {len(new & (theirs.keys() - before.keys()))} are missed")
        print(f"  of the pairs of old releases, it misses {len(missed - new)} and adds {len(added - new)}")
        if attribute == "contracts":
            for word, pairs, names in (("misses", missed, theirs), ("adds", added, ours)):
                counts = Counter(f"{pair[0]} {pair[1]}: {min(names[pair])}" for pair in pairs)
                for text, count in sorted(counts.items()):
                    print(f"    {word} {count}: {text}")


def new_contracts(cut_back: Database, updated: Database, late: dict[str, set[Version]]) -> None:
    """These need no rule: combinations that a solver installs, and that broke with a new release."""
    before = broken_pairs(cut_back.contracts, updated)
    broken = {}
    for pair, names in broken_pairs(updated.contracts, updated).items():
        user, version, provider, other = pair
        if other in late.get(provider, ()) and version not in late[user] and pair not in before:
            broken.setdefault((provider, user, min(names)), set()).add((other, version))
    print("\nold releases that a new one breaks, by the update's contracts:")
    for (provider, user, name), pairs in sorted(broken.items()):
        versions = sorted({version for _, version in pairs})
        print(f"  {provider} {min(pairs)[0]} lacks {name}: {len(versions)} of {user}, {versions[0]} to {versions[-1]}")


def verdict(packages: dict[str, Version], target: Target, database: Database, features=()) -> set[str]:
    environment = Environment(packages, features=frozenset(features))
    report = evaluate(environment, target, database)
    findings = {f"{finding.severity} {finding.id}" for finding in report.findings}
    return findings | {f"not checked {each.subject}" for each in report.not_checked}


def compare_stacks(full: Database, cut_back: Database, updated: Database, late: dict[str, set[Version]]) -> None:
    """Each stack has a new release. Its others are mostly recent, and some are of any age."""
    chance = random.Random(1)
    releases = {name: [Version(each) for each in full.declared(name).releases] for name in late}
    flags = [TargetFlags(gpu=gpu, driver=driver) for gpu in ("T4", "A100", "B200") for driver in ("535", "580")]
    targets = [resolve_target(each, Target(python="3.12", arch="x86_64"), full.hardware) for each in flags]
    new_releases = sorted((name, version) for name, versions in late.items() for version in versions)
    differences = Counter()
    same = same_without = 0
    for _ in range(STACKS):
        names = sorted({"torch", "transformers", *chance.sample(sorted(releases), 8)})
        packages = {name: chance.choice(releases[name][-chance.choice((3, 10, 1000)) :]) for name in names}
        packages.update([chance.choice(new_releases)])
        target = chance.choice(targets)
        theirs, before, ours = (verdict(packages, target, each) for each in (full, cut_back, updated))
        same += ours == theirs
        same_without += before == theirs
        differences.update([f"misses {each}" for each in theirs - ours] + [f"adds {each}" for each in ours - theirs])
    print(f"\nstacks: {same} of {STACKS} have the same findings; without the update, {same_without}")
    for text, count in differences.most_common():
        print(f"  {count}: {text}")


def breakages_without_rules(full: Database, updated: Database, late: dict[str, set[Version]]) -> None:
    """Judge each rule's newest combination, with the first bad release and with the one before it."""
    target = resolve_target(TargetFlags(gpu="A100", driver="580"), Target(python="3.12", arch="x86_64"), full.hardware)
    no_rules = dataclasses.replace(updated, rules=())
    print("\nrules whose bad range begins with a new release, and what the update says with no rule:")
    for rule in full.rules:
        ranges = {name: spans for name, spans in rule.when.packages.items() if name in late}
        releases = {name: [Version(each) for each in full.declared(name).releases] for name in ranges}
        bad = {name: positions_in(spans, releases[name]) for name, spans in ranges.items()}
        if not all(bad.values()):
            continue
        newest = {name: releases[name][max(positions)] for name, positions in bad.items()}
        for name, positions in bad.items():
            for at in sorted(positions):
                version = releases[name][at]
                if version not in late[name] or at - 1 in positions:
                    continue
                found = verdict({**newest, name: version}, target, no_rules, rule.when.features)
                found -= verdict({**newest, name: releases[name][at - 1]}, target, no_rules, rule.when.features)
                signs = sorted(each for each in found if each.startswith(("error", "warning")))
                if str(version) in updated.declared(name).yanked:
                    signs.append("yanked")
                print(f"  {rule.id} ({name} {version}, {rule.effect}): {', '.join(signs) or 'nothing'}")


def main(folder: Path, days: int, *, compare_only: bool) -> None:
    os.environ["FTENV_DATA"] = str(folder / "data/ftenv")
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    os.environ.pop("FTENV_MATRICES", None)
    full = load_database()
    day = full.date - datetime.timedelta(days)
    if not (folder / "cut.zip").exists():
        shutil.rmtree(folder / "cut", ignore_errors=True)
        cut(full, day, folder / "cut")
        pack_database(folder / "cut", folder / "cut.zip", Reporter())
    if not compare_only:
        subprocess.run([*FTENV, "update", "--from", folder / "cut.zip", "--allow-older"], check=True)
        time_update()

    # All three have today's rules, so that only what is mined can differ.
    cut_back = dataclasses.replace(load_database(folder / "cut"), rules=full.rules)
    updated = dataclasses.replace(open_database(None), rules=full.rules)
    late = {package: released_after(full, package, day) for package in sorted(cut_back.declared_packages)}
    compare_files(full, updated)
    compare_contracts(full, cut_back, updated, late)
    compare_stacks(full, cut_back, updated, late)
    breakages_without_rules(full, updated, late)
    new_contracts(cut_back, updated, late)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=60)
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave it there")
    parser.add_argument("--compare-only", action="store_true", help="use the update that the folder has")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main((options.keep or Path(scratch)).absolute(), options.days, compare_only=options.compare_only)
