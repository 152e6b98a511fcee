"""ftenv run"""

from pathlib import Path
from typing import Annotated

from ftenv.cli.options import AsJson, ForceInstall, KeptPython, Matrices, VenvFolder, Verbose, argument, new_app, option
from ftenv.core.errors import InterruptError

app = new_app()


@app.command("run", context_settings={"allow_interspersed_args": False})
def run_command(
    *,
    command: Annotated[list[str], argument(metavar="-- COMMAND...", help="The command and its arguments.")],
    place: Annotated[
        Path | None, option("--lock", metavar="DIR", help="The lock, or its folder. Default: the nearest.")
    ] = None,
    venv: VenvFolder = None,
    no_sync: Annotated[bool, option("--no-sync", help="Use the environment as it is.")] = False,
    force: ForceInstall = False,
    python: KeptPython = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
    matrices: Matrices = None,
) -> int:
    """Run a command in the lock's environment, and explain its failure.

    \b
    Example: ftenv run -- torchrun --nproc-per-node 2 train.py
    """
    # Imported here, since they need a POSIX system and `ftenv --help` does not.
    from ftenv.cli.render.run import RunOutput, render_run
    from ftenv.commands.run.command import RunRequest, run

    request = RunRequest(
        command, place, venv, sync=not no_sync, force=force, python=python, spares_stdout=as_json, matrices=matrices
    )
    output = RunOutput(as_json=as_json, verbose=verbose)
    try:
        result = run(request, output)
    except KeyboardInterrupt:  # before or after the command, whose own status may be the same
        raise InterruptError("interrupted") from None
    render_run(result, output)
    return result.status
