"""How often frames give the right releases. Usage: python bench/frames.py [CACHE]

The frames are calls in the compiled code of released wheels, so they owe nothing to the way the index is made.
Each traceback is also put to an index that lacks its release's whole minor series, as a newer release or a
development build would be; an answer is then wrong unless it borders on the missing series.
Tracebacks from releases that thinning has left out of the index are counted apart.
"""

import dis
import random
import statistics
import sys
import time
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from ftenv.core.folders import cache_folder
from ftenv.core.frame import Frame
from ftenv.database.database import load_database
from ftenv.database.frames.schema import Lines, paths, read, top_module
from ftenv.judge.diagnosis.inference import infer_releases
from ftenv.maintain.mine.archive import Archive, published
from ftenv.maintain.refresh.index import open_index
from ftenv.system.settings.tools import pip_settings, uv_settings

RELEASES = 12
FILES = 3
TRACEBACKS = 20
SIZES = (1, 2, 3, 6)


class Result(NamedTuple):
    is_right: bool
    releases: int
    """How many the answer names."""
    is_wrong_if_not_indexed: bool


def calls(code: CodeType, lines: list[str]):
    for instruction in dis.get_instructions(code):
        line = instruction.positions.lineno
        if line and instruction.opname.startswith(("CALL", "RAISE", "IMPORT_NAME")):
            yield Frame(code.co_filename, line, code.co_name, lines[line - 1])
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from calls(inner, lines)


def sampled(package, files, index, cache, database, chance):
    """Yield some of the package's releases, each with the frames of some of its files."""
    releases = published(index, package, database.coverage.packages[package].since)
    indexed = [f"{top_module(package, database)}/{file}" for file in files]
    for release in chance.sample(releases, min(RELEASES, len(releases))):
        archive = Archive(release, cache)
        present = [path for path in indexed if path in archive.files]
        frames = []
        for path in chance.sample(present, min(FILES, len(present))):
            source = archive.read(path).decode()
            with warnings.catch_warnings(action="ignore"):
                code = compile(source, f"/env/site-packages/{path}", "exec")
            frames += dict.fromkeys(calls(code, source.split("\n")))
        archive.close()
        yield release.version, frames


def judge(found, version, releases) -> Result:
    """Judge the releases that were `found` for a traceback from `version`."""
    series = [position for position, release in enumerate(releases) if release.release[:2] == version.release[:2]]
    start = series[0]
    end = series[-1] + 1
    hidden = set(releases[start:end])
    borders = set(releases[max(0, start - 1) : end + 1]) - hidden
    is_astray = bool(found - hidden) and found.isdisjoint(borders)
    return Result(is_right=version in found, releases=len(found), is_wrong_if_not_indexed=is_astray)


def time_first_read(package, database) -> None:
    file = "trainer.py" if package == "transformers" else "__init__.py"
    started = time.process_time()
    infer_releases([Frame(f"site-packages/{top_module(package, database)}/{file}", 1, "<module>")], database)
    print(f"{package}: read in {(time.process_time() - started) * 1000:.0f} ms")


def print_row(is_skipped: bool, has_code: bool, size: int, results: list[Result]) -> None:
    total = len(results)
    right = sum(result.is_right for result in results)
    counts = [result.releases for result in results if result.releases]
    unknown = total - len(counts)
    wrong = total - right - unknown
    shares = " | ".join(f"{part / total:.1%}" for part in (right, unknown, wrong))
    median = statistics.median(counts or [0])
    astray = statistics.mean(result.is_wrong_if_not_indexed for result in results)
    print(f"| {is_skipped} | {has_code} | {size} | {total} | {shares} | {median:g} | {astray:.1%} |")


def main() -> None:
    cache = Path(sys.argv[1]) if sys.argv[1:] else cache_folder() / "contracts"
    database = load_database()
    chance = random.Random(0)
    results = defaultdict(list)
    with open_index((pip_settings() | uv_settings()).index_url, "the indexed packages") as index:
        for package, path in paths(Lines, database).items():
            time_first_read(package, database)
            known = read(path, Lines)
            releases = sorted([*known.releases, *known.skipped])
            for version, frames in sampled(package, known.files, index, cache, database, chance):
                if version not in releases:  # it came out after the index was made
                    continue
                for size in SIZES * TRACEBACKS:
                    if size > len(frames):
                        continue
                    with_code = chance.sample(frames, size)
                    without_code = [replace(frame, code="") for frame in with_code]
                    for has_code, shown in ((True, with_code), (False, without_code)):
                        found = set(infer_releases(shown, database).get(package, ()))
                        results[version in known.skipped, has_code, size].append(judge(found, version, releases))

    print("| skipped | code | frames | tracebacks | right | unknown | wrong | median releases | wrong if not indexed |")
    for key in sorted(results):
        print_row(*key, results[key])


if __name__ == "__main__":
    main()
