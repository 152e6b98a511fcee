"""The scenario framework:NAME, which trains through a framework's own command, or else imports it.

ftenv chose what fits the installed releases, and wrote it to OUT/frameworks.json.
The first rank of each node does the work, in other processes, on one device.
"""

from __future__ import annotations

import json
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import children, workspace
from .packages import NEEDS_A_GPU
from .report import CannotRunError, ChildError, require

if TYPE_CHECKING:
    from .job import Job

_IMPORTED = "ftenv has imported a module"
# torch says these where it is a CPU build, and where the GPUs are hidden from it.
_TORCH_HAS_NO_GPU = "Torch not compiled with CUDA|No CUDA GPUs are available"


def play(job: Job, scenario: str) -> None:
    order = json.loads((job.out / "frameworks.json").read_text(encoding="utf-8"))[scenario]
    require(bool(order["training"] or order["imports"]), order["why_untrained"])
    # ftenv takes a scenario's report from the lowest rank that passed, so these must not pass.
    require(job.local_rank == 0, "the first rank of the node runs it")

    # It is not removed here, since a process that the framework left may still write to it.
    folder = Path(tempfile.mkdtemp(prefix="framework-", dir=job.out))
    child = children.Launcher(job, folder, order["variables"])
    training = order["training"]
    if not training:
        raise _skip(order["why_untrained"], _import(job, child, order))
    if "caveat" in training:
        job.report.notes.append(f"{training['caveat']}; {_import(job, child, order)}")
    _train(job, child, order)


def _train(job: Job, child: children.Launcher, order: dict[str, Any]) -> None:
    training = order["training"]
    workspace.prepare(child.folder, training["examples"], training.get("files", {}))
    name = f"`{children.short_name(training['command'])}`"
    try:
        child.run(name, training["command"], training.get("variables", {}))
    except ChildError as failure:
        if not _only_lacks_gpu(job, failure, order):
            raise
        raise _skip(f"{name} needs a GPU ({failure.error})", _import(job, child, order)) from None
    job.report.proofs.append(f"{name} ran")
    workspace.prove_losses(job.report, child.folder, training["state"])
    workspace.prove_weights(job.report, child.folder, training["weights"])
    if job.model:
        job.report.notes.append("it trained the tiny model, not --model")
    child.forget()


def _import(job: Job, child: children.Launcher, order: dict[str, Any]) -> str:
    """Import the entry modules in one process, and return how far that got, in words."""
    modules = order["imports"]
    lines = [f"import {module}\nprint({_IMPORTED!r}, flush=True)" for module in modules]
    try:
        child.run("the import", ["python", "-c", "\n".join(lines)], {})
    except ChildError as failure:
        if not _only_lacks_gpu(job, failure, order):
            raise
        count = child.output().count(_IMPORTED)
        text = f"could not import {', '.join(modules[count:])} without a GPU ({failure.error})"
        if count:
            text = f"imported {', '.join(modules[:count])}; {text}"
    else:
        text = f"imported {', '.join(modules)}"
    child.forget()
    return text


def _skip(reason: str, imports: str) -> CannotRunError:
    return CannotRunError(f"training was skipped: {reason}; {imports}")


def _only_lacks_gpu(job: Job, failure: ChildError, order: dict[str, Any]) -> bool:
    patterns = [NEEDS_A_GPU.pattern, _TORCH_HAS_NO_GPU, *order["no_gpu"]]
    return job.on_cpu and any(re.search(pattern, failure.error) for pattern in patterns)
