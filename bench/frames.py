"""How often frames give the right releases. Usage: python bench/frames.py [CACHE]

The frames are calls in the compiled code of released wheels, so they owe nothing to the way the index is made.
Each traceback is also put to an index that lacks its release's whole minor series, as a newer release or a
development build would be; an answer is then wrong unless it borders on the missing series.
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

from ftenv.core.frame import Frame
from ftenv.database.database import load_database
from ftenv.database.frames.schema import Lines, paths, read
from ftenv.judge.diagnosis.inference import infer_releases
from ftenv.maintain.mine.archive import Archive, published
from ftenv.maintain.refresh.index import open_index
from ftenv.system.settings.tools import pip_settings, uv_settings

RELEASES, FILES, TRACEBACKS, SIZES = 12, 3, 20, (1, 2, 3, 6)


def calls(code: CodeType, lines: list[str]):
    for each in dis.get_instructions(code):
        if each.opname.startswith(("CALL", "RAISE", "IMPORT_NAME")) and each.positions.lineno:
            line = each.positions.lineno
            yield Frame(code.co_filename, line, code.co_name, lines[line - 1])
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from calls(inner, lines)


def sampled(package, files, index, cache, database, choice):
    for release in choice.sample(published(index, package, database.coverage.packages[package].since), RELEASES):
        archive, frames = Archive(release, cache), []
        present = [path for file in files if (path := f"{package}/{file}") in archive.files]
        for path in choice.sample(present, min(FILES, len(present))):
            source = archive.read(path).decode()
            with warnings.catch_warnings(action="ignore"):
                code = compile(source, f"/env/site-packages/{path}", "exec")
            frames += dict.fromkeys(calls(code, source.split("\n")))
        archive.close()
        yield release.version, frames


def main() -> None:
    cache = Path(sys.argv[1]) if sys.argv[1:] else Path.home() / ".cache/ftenv/contracts"
    database, choice, rows = load_database(), random.Random(0), defaultdict(list)
    with open_index((pip_settings() | uv_settings()).index_url, "the indexed packages") as index:
        for package, path in paths(Lines, database).items():
            file = "trainer.py" if package == "transformers" else "__init__.py"
            started = time.process_time()
            infer_releases([Frame(f"site-packages/{package}/{file}", 1, "<module>")], database)
            print(f"{package}: read in {(time.process_time() - started) * 1000:.0f} ms")
            known = read(path, Lines)
            for version, frames in sampled(package, known.files, index, cache, database, choice):
                series = [at for at, each in enumerate(known.releases) if each.release[:2] == version.release[:2]]
                hidden = set(known.releases[series[0] : series[-1] + 1])
                borders = set(known.releases[max(0, series[0] - 1) : series[-1] + 2]) - hidden
                for size in (size for size in SIZES * TRACEBACKS if size <= len(frames)):
                    shown = choice.sample(frames, size)
                    for has_code, given in ((True, shown), (False, [replace(each, code="") for each in shown])):
                        found = set(infer_releases(given, database).get(package, ()))
                        astray = bool(found - hidden) and not found & borders
                        rows[has_code, size].append((version in found, len(found), astray))
    print("| code shown | frames | tracebacks | right | unknown | wrong | median releases | wrong if not indexed |")
    for (has_code, size), results in sorted(rows.items(), key=lambda row: (not row[0][0], row[0][1])):
        right, counts, astray = zip(*results, strict=True)
        parts = (sum(right), counts.count(0), len(results) - sum(right) - counts.count(0))
        shares = " | ".join(f"{part / len(results):.1%}" for part in parts)
        median = statistics.median([count for count in counts if count] or [0])
        print(f"| {has_code} | {size} | {len(results)} | {shares} | {median:g} | {statistics.mean(astray):.1%} |")


if __name__ == "__main__":
    main()
