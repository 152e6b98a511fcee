"""The ways to run `ftenv build`, and what each prints."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ftenv import imaging
from ftenv.cli._output import Output, finding_data
from ftenv.cli._stale import stale_report
from ftenv.cli._validation import show_validation, validation_data
from ftenv.containers import Engine, checked_tag
from ftenv.errors import InputError
from ftenv.imaging import Builder, Built, Cell, CellResult, Choices, Recipe, Settings
from ftenv.knowledge import Knowledge
from ftenv.lock import read_lock
from ftenv.model import Report
from ftenv.secrets import scrub_data
from ftenv.writing import refuse_foreign, write_together

_REPORTS = {
    "results.json": r'\A\{\s*"ok": \w+,\s*"images"',
    "junit.xml": r'name="ftenv build"',
    "summary.md": r"\A## Images: ",
}


@dataclass(frozen=True)
class Command:
    output: Output
    knowledge: Knowledge
    choices: Choices
    settings: Settings

    def write(self, path: Path, folder: Path) -> int:
        recipe = self._recipe(path)
        with self.output.waiting("Writing the context"):
            imaging.write_context(recipe, folder, self.output.progress)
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
        with Engine() as engine, output.waiting("Building and validating"):
            builder = Builder(engine, self.settings, self.knowledge, output.progress)
            built = builder.build(recipe, builder.inputs(recipe), tags)
        self._show(built)
        run = imaging.run_command(recipe.lock, tags[0], rootless=engine.is_rootless) if built.tags else None
        if run:
            output.say(f"Run it with:\n  {run}")
        output.document({**_data(built), "base": recipe.sources[0], "lock_digest": recipe.lock_digest, "run": run})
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
        with Engine() as engine:
            builder = Builder(engine, self.settings, self.knowledge, output.progress)
            for number, cell in enumerate(cells, 1):
                output.say(f"\nImage {number} of {len(cells)}: {cell.tag}", "bold")
                with output.waiting(f"Building {cell.name}"):
                    result = imaging.build_cell(cell, folder / "locks" / cell.name, builder, self.choices, force=force)
                results.append(result)
                self._show_cell(result)
                # After each image, so that a job that is cut off still leaves its results so far.
                ok = number == len(cells) and not any(each.error for each in results)
                data = {"ok": ok, "images": list(map(_cell_data, results))}
                write_together(
                    {
                        folder / "results.json": f"{json.dumps(scrub_data(data), indent=2)}\n",
                        folder / "junit.xml": imaging.junit(results),
                        folder / "summary.md": imaging.markdown(results),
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
        imaging.refuse_known_bad(lock, self.knowledge)
        self.output.report(stale_report(lock, path, self.knowledge, force=True))
        return imaging.recipe_for(lock, path.parent, self.choices, self.knowledge)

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


def _data(built: Built) -> dict[str, Any]:
    return {
        "ok": not built.validation.error,
        "error": built.validation.error,
        "image": built.image.id,
        "size": built.image.size,
        "tags": built.tags,
        "pushed": built.pushed,
        "build_seconds": round(built.build_seconds, 1),
        **validation_data(built.validation),
    }


def _cell_data(result: CellResult) -> dict[str, Any]:
    return {
        "name": result.cell.name,
        "tag": result.cell.tag,
        "status": result.status,
        "seconds": round(result.seconds, 1),
        "error": result.error,
        "findings": list(map(finding_data, result.findings)),
        **(_data(result.built) if result.built else {}),
    }
