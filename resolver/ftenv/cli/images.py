"""The ways to run `ftenv build`, and what each prints."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ftenv.cli.output import Output
from ftenv.cli.validation import show_validation
from ftenv.commands.build_image.builder import Builder, Built, Settings, refuse_known_bad, run_command
from ftenv.commands.build_image.cells import CellResult, build_cell
from ftenv.commands.build_image.context import write_context
from ftenv.commands.build_image.matrix import Cell
from ftenv.commands.build_image.recipe import Choices, Recipe, recipe_for
from ftenv.commands.build_image.summary import built_data, cell_data, cells_junit, cells_markdown
from ftenv.commands.lock.stale import stale_report
from ftenv.core.errors import InputError
from ftenv.core.finding import Report
from ftenv.core.secrets.text import scrub_data
from ftenv.core.writing import refuse_foreign, write_together
from ftenv.database.database import Database
from ftenv.readers.lockfile import read_lock
from ftenv.system.containers.engine import DockerEngine
from ftenv.system.containers.names import checked_tag

_REPORTS = {
    "results.json": r'\A\{\s*"ok": \w+,\s*"images"',
    "junit.xml": r'name="ftenv build"',
    "summary.md": r"\A## Images: ",
}


@dataclass(frozen=True)
class Command:
    output: Output
    database: Database
    choices: Choices
    settings: Settings

    def write(self, path: Path, folder: Path) -> int:
        recipe = self._recipe(path)
        with self.output.working("Writing the context"):
            write_context(recipe, folder, self.output.progress)
        words = ["docker", "build", *["--network=none"] * recipe.offline, "-t", "NAME", str(folder)]
        self.output.say(f"Wrote {folder / 'Dockerfile'} and its context. Build and validate it with:", "bold")
        self.output.say(f"  {shlex.join(words)}\n  ftenv smoke --image NAME")
        self.output.document({"context": str(folder), "base": recipe.sources[0], "lock_digest": recipe.lock_digest})
        return 0

    def build(self, path: Path, names: Sequence[str]) -> int:
        output, tags = self.output, list(dict.fromkeys(checked_tag(name, "--tag") for name in names))
        self._check_pushable(tags or ["ftenv"], "--tag")
        recipe = self._recipe(path)
        tags = tags or [f"ftenv:{recipe.lock_digest.removeprefix('sha256:')[:12]}"]
        with DockerEngine() as engine, output.working("Building and validating"):
            builder = Builder(engine, self.settings, self.database, output.progress)
            built = builder.build(recipe, builder.inputs(recipe), tags)
        self._show(built)
        run = run_command(recipe.lock, tags[0], rootless=engine.is_rootless) if built.tags else None
        if run:
            output.say(f"Run it with:\n  {run}")
        output.document({**built_data(built), "base": recipe.sources[0], "lock_digest": recipe.lock_digest, "run": run})
        return 0 if run else 1

    def list_cells(self, cells: Sequence[Cell]) -> int:
        for cell in cells:
            self.output.say(f"{cell.name}  {cell.tag}")
        self.output.document({"images": [{"name": cell.name, "tag": cell.tag} for cell in cells]})
        return 0

    def build_cells(self, cells: Sequence[Cell], folder: Path, force: bool) -> int:
        output, results = self.output, list[CellResult]()
        self._check_pushable([cell.tag for cell in cells], "--repository")
        for name, mark in _REPORTS.items():
            refuse_foreign(folder / name, mark, "name another folder with -o")
        with DockerEngine() as engine:
            builder = Builder(engine, self.settings, self.database, output.progress)
            for number, cell in enumerate(cells, 1):
                output.say(f"\nImage {number} of {len(cells)}: {cell.tag}", "bold")
                with output.working(f"Building {cell.name}"):
                    result = build_cell(cell, folder / "locks" / cell.name, builder, self.choices, force=force)
                results.append(result)
                self._show_cell(result)
                # After each image, so that a job that is cut off still leaves its results so far.
                ok = number == len(cells) and not any(each.error for each in results)
                data = {"ok": ok, "images": list(map(cell_data, results))}
                write_together(
                    {
                        folder / "results.json": f"{json.dumps(scrub_data(data), indent=2)}\n",
                        folder / "junit.xml": cells_junit(results),
                        folder / "summary.md": cells_markdown(results),
                    }
                )
        output.say()
        for result in results:
            output.say(f"{result.status:9} {result.cell.tag}", "bold red" if result.error else "")
        output.say(f"The locks and reports are in {folder}")
        output.document(data)
        return 0 if ok else 1

    def _recipe(self, path: Path) -> Recipe:
        lock = read_lock(path)
        refuse_known_bad(lock, self.database)
        self.output.report(stale_report(lock, path, self.database, force=True))
        return recipe_for(lock, path.parent, self.choices, self.database)

    def _check_pushable(self, tags: Sequence[str], flag: str) -> None:
        if self.settings.push and any("/" not in tag for tag in tags):
            raise InputError(f"--push needs a name with a registry or a namespace in it: give {flag} HOST/NAME")

    def _show(self, built: Built) -> None:
        output, image = self.output, built.image
        show_validation(built.validation, output)
        if built.validation.error:
            output.say(f"FAILED validation, so nothing was tagged: {built.validation.error}", "bold red")
            output.say(f"To look inside: docker run --rm -it {image.short_id}")
        else:
            done = f"{'Pushed' if built.pushed else 'Tagged'} {', '.join(built.tags)} ({image.size / 1e9:.1f} GB)"
            output.say(f"{done}, validated on {built.validation.trained_on}", "bold green")

    def _show_cell(self, result: CellResult) -> None:
        if result.built:
            self._show(result.built)
        elif result.error:
            self.output.say(f"FAILED: {result.error}", "bold red")
            self.output.report(Report(result.findings))
        else:
            self.output.say("Unchanged since it was validated.")
