"""ftenv doctor"""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from ftenv.cli import options as opt
from ftenv.core.errors import InputError
from ftenv.system.interpreters.find import active_python
from ftenv.system.interpreters.probe import Probe


@click.command()
@click.option(
    "--python", type=opt.PATH, metavar="EXE", help="The interpreter or venv to judge. Default: the active one."
)
@click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="FILE",
    help="Judge pasted text instead, such as pip freeze or collect_env; - reads stdin. Repeatable.",
)
@opt.with_features
@opt.target_options
@opt.as_json
@opt.matrices
@click.option(
    "--config",
    "configs",
    multiple=True,
    type=opt.PATH,
    metavar="FILE",
    help="The run's accelerate YAML or DeepSpeed JSON.",
)
@click.option("--script", type=opt.PATH, metavar="FILE", help="The training script. It is read, never run.")
@click.option("--dataset-rows", type=click.IntRange(0), metavar="N", help="The rows in the training set.")
@click.option("--deep", is_flag=True, help="Also import the stack, in a subprocess.")
@click.option(
    "--timeout", type=click.IntRange(1, 86400), default=300, metavar="SECONDS", help="How long --deep may take."
)
@click.option("--fix", is_flag=True, help="Show the smallest change of versions, and offer to make it.")
@click.option("--yes", is_flag=True, help="With --fix, make the change without asking.")
@opt.form
def doctor(python: Path | None, reports: Sequence[str], deep: bool, fix: bool, yes: bool, **given: Any) -> int:
    """Say whether an environment will train, and how to fix it.

    \b
    Example: pip freeze | ftenv doctor --report - --gpu A100 --driver 550.54.14
    """
    if python and reports:
        raise InputError("--python and --report both name the environment; give one of them")
    if deep and reports:
        raise InputError("--deep imports a live environment, so it cannot go with --report")
    if yes and not fix:
        raise InputError("--yes only confirms --fix; give both")
    # The interpreter answers while the rest of ftenv and its database load.
    with nullcontext(reports) if reports else Probe(python or active_python()) as source:
        from ftenv.cli.consultation import consult

        flags = opt.take_flags(given)
        return consult(source, flags, deep=deep, fix=fix, yes=yes, **given)
