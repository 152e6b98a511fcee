"""How often the name tables are right, in installed releases. Usage: python bench/names.py [--seed N] [--rows N]

A row is a release, and a name or a keyword that the tables say it has or lacks. Only those that one release has and
another lacks are drawn, a quarter of each kind. Each release is installed with the dependencies of its day, beside one
shared torch, and names_probe.py imports or calls each row there. It needs uv, the package index and about 8 GB.
"""

import argparse
import datetime
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from ftenv.database.database import Database, load_database
from ftenv.database.frames.failures import NameTables
from ftenv.database.frames.names import NameTable, Verdicts
from ftenv.database.frames.schema import parse_spans

RELEASES = {"transformers": 10, "trl": 8, "peft": 4, "accelerate": 3, "datasets": 3, "huggingface-hub": 2}
COMPANIONS = {"transformers": ["accelerate"], "trl": ["peft", "rich"]}
SHARED = ("torch", "typing-extensions", "sympy")
KINDS = (("name", "has"), ("name", "lacks"), ("keyword", "has"), ("keyword", "lacks"))
PROBE = Path(__file__).resolve().with_name("names_probe.py")
BAR = 0.99


class Row(NamedTuple):
    package: str
    release: Version
    name: str
    keyword: str
    verdict: str

    @property
    def kind(self) -> tuple[str, str]:
        return "keyword" if self.keyword else "name", self.verdict

    def __str__(self) -> str:
        use = f"{self.name}({self.keyword})" if self.keyword else self.name
        return f"{self.package} {self.release} {self.verdict} {use}"


def questions(table: NameTable) -> Iterator[tuple[str, str, str, Verdicts]]:
    """Yield the group, the name, the keyword and the table's answer. A group is a module or a callable."""
    history = table.history
    for name in " ".join(history.all_modules.values()).split():
        if ".convert_" not in name:  # those are scripts, and some run when they are imported
            yield "<modules>", name, "", table.name(name)
    for module, listed in history.modules.items():
        for spans, words in listed.names.items():
            unconditional = parse_spans(spans, history.releases, Path(module))
            for word in words.split():
                name = f"{module}.{word}" if module else word
                verdicts = table.name(name)
                yield module, name, "", Verdicts(verdicts.having & unconditional, verdicts.lacking)
    for name, signature in history.signatures.items():
        for keyword in " ".join(signature.keywords.values()).split():
            yield name, name, keyword, table.keyword(name, keyword)


def draw(tables: NameTables, count: int, chance: random.Random) -> list[Row]:
    """Draw releases, then for each row a release, a group and a member, so that no large module dominates."""
    pools = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for package, how_many in RELEASES.items():
        releases = chance.sample(tables.releases(package), how_many)
        for group, name, keyword, verdicts in questions(tables.table(package)):
            if not verdicts.having or not verdicts.lacking:
                continue
            for release in releases:
                if release in verdicts.having or release in verdicts.lacking:
                    verdict = "has" if release in verdicts.having else "lacks"
                    row = Row(package, release, f"{package.replace('-', '_')}.{name}", keyword, verdict)
                    pools[row.kind][package, release][group].append(row)

    rows = []
    for kind in KINDS:
        pool = pools[kind]
        for _ in range(count // len(KINDS)):
            if not pool:
                break
            release = chance.choice(list(pool))
            groups = pool[release]
            weights = [len(members) ** 0.5 for members in groups.values()]
            (group,) = chance.choices(list(groups), weights)
            rows.append(groups[group].pop(chance.randrange(len(groups[group]))))
            if not any(groups.values()):
                del pool[release]
    return rows


def install_torch(folder: Path) -> Path:
    python = folder / "bin/python"
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", python, *SHARED], check=True)
    return python


def observe(rows: list[Row], python: Path, database: Database) -> list[str]:
    """Install the release that these rows share, and return what is really so of each."""
    package, release = rows[0].package, rows[0].release
    last_day = database.releases(package).get(release, database.date) + datetime.timedelta(days=2)
    wanted = [f"{package}=={release}", "setuptools", *COMPANIONS.get(package, [])]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "shared.txt").write_text("\n".join(SHARED))
        options = ["--python", python, "--target", "site", "--excludes", "shared.txt", f"--exclude-newer={last_day}"]
        install = ["uv", "pip", "install", "--quiet", *options, *wanted]
        installed = subprocess.run(install, cwd=folder, capture_output=True, text=True)
        if installed.returncode:
            return [f"not installed: {' '.join(installed.stderr.split())[:200]}"] * len(rows)

        settings = {"PYTHONPATH": str(folder / "site"), "HF_HOME": name, "HF_HUB_OFFLINE": "1"}
        settings["PYTHONDONTWRITEBYTECODE"] = ""  # so that torch is compiled only once
        ran = subprocess.run(
            [python, "-P", PROBE, "verdicts.json"],
            input=json.dumps([(row.name, row.keyword) for row in rows]),
            cwd=folder,
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        if not (folder / "verdicts.json").exists():
            return [f"the probe ended with status {ran.returncode}"] * len(rows)
        return json.loads((folder / "verdicts.json").read_text())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rows", type=int, default=200)
    arguments = parser.parse_args()
    start = time.monotonic()
    database = load_database()
    by_release = defaultdict(list)
    for row in draw(NameTables(database), arguments.rows, random.Random(arguments.seed)):
        by_release[row.package, row.release].append(row)

    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        python = install_torch(Path(folder))
        for _, rows in sorted(by_release.items()):
            for row, observed in zip(rows, observe(rows, python, database), strict=True):
                if observed == row.verdict:
                    outcome = "right"
                else:
                    outcome = "wrong" if observed in ("has", "lacks") else "unjudged"
                    print(f"{outcome}: {row}: {observed}", flush=True)
                counts[row.kind, outcome] += 1
                counts[outcome] += 1

    print("\n| the tables say | right | wrong | unjudged |\n|---|---|---|---|")
    for kind in KINDS:
        figures = [str(counts[kind, outcome]) for outcome in ("right", "wrong", "unjudged")]
        print(f"| {kind[1]} the {kind[0]} | {' | '.join(figures)} |")
    judged = counts["right"] + counts["wrong"]
    print(f"\n{counts['right']} of {judged} judged rows are right, and {counts['unjudged']} more are unjudged.")
    print(f"{len(by_release)} releases took {time.monotonic() - start:.0f} s.")
    return 0 if judged and counts["right"] >= BAR * judged else 1


if __name__ == "__main__":
    sys.exit(main())
