"""ftenv init"""

from collections.abc import Sequence
from pathlib import Path

import click

from ftenv.cli import options as opt
from ftenv.cli.output import Output
from ftenv.commands.init import starter, starter_text
from ftenv.core.errors import InputError
from ftenv.core.record import to_data
from ftenv.core.target_flags import TargetFlags
from ftenv.core.writing import write_together
from ftenv.database.database import load_database
from ftenv.readers.config import CONFIG_NAME


@click.command()
@click.argument("folder", type=opt.PATH, default=Path(), metavar="[DIR]", help="The project. Default: this folder.")
@opt.with_features
@opt.target
@opt.as_json
@opt.matrices
def init(folder: Path, features: Sequence[str], flags: TargetFlags, as_json: bool, matrices: Path | None) -> int:
    """Write an ftenv.toml for the project's requirements and this machine's GPU, or the one named.

    \b
    Example: ftenv init --with qlora --gpu A100 --driver 550
    """
    output, path = Output(as_json=as_json), folder / CONFIG_NAME
    if path.exists():
        raise InputError(f"{path} already exists; edit it, or delete it first")
    config = starter(folder, opt.features(features) or (), flags, load_database(matrices))
    write_together({path: starter_text(config)})
    output.say(f"Wrote {path}, for: {', '.join(config.files or config.requirements)}", "bold")
    if config.target.names_a_gpu:
        output.say(f"Target: {', '.join(f'{name} {value}' for name, value in to_data(config.target).items())}")
    else:
        output.say("No GPU is visible here: name the one that you train on, under [target].", "yellow")
    output.say("Next: ftenv lock, ftenv sync, ftenv smoke")
    output.document({"files": [str(path)], "config": to_data(config)})
    return 0
