"""ftenv bisect"""

import sys
from pathlib import Path
from typing import Annotated

from ftenv.cli.options import AsJson, Features, Matrices, Verbose, argument, new_app, option
from ftenv.cli.render.bisect import BisectOutput
from ftenv.commands.bisect.command import TIMEOUT, TOLERANCE, bisect
from ftenv.commands.bisect.output import DEFAULT_NAME
from ftenv.commands.bisect.request import BisectRequest
from ftenv.commands.options import split_names

app = new_app()


@app.command("bisect")
def bisect_command(
    *,
    good: Annotated[str, option(metavar="A", help="A lock, environment, freeze or image that works.")],
    bad: Annotated[str, option(metavar="B", help="One that does not.")],
    command: Annotated[
        list[str] | None,
        argument(
            metavar="[-- COMMAND]", help="Exits 0 if good, 125 to skip, 1 to 127 if bad. Default: the smoke train."
        ),
    ] = None,
    scenarios: Annotated[
        list[str] | None, option("--scenario", metavar="NAME", help="Only these scenarios of the smoke train.")
    ] = None,
    features: Features = None,
    cpu: Annotated[bool, option("--cpu", help="Train on 2 CPU ranks even where there is a GPU.")] = False,
    number: Annotated[
        str | None, option(metavar="LABEL", help="Also compare the last number that the command prints after LABEL.")
    ] = None,
    tolerance: Annotated[
        str | None, option(metavar="N[%]", help=f"How far that may be from the good end's. Default: {TOLERANCE}.")
    ] = None,
    timeout: Annotated[float | None, option(metavar="SECONDS", help=f"For one trial. Default: {TIMEOUT}.")] = None,
    python_version: Annotated[
        str | None, option(metavar="X.Y", help="For every trial. Default: the bad end's.")
    ] = None,
    no_rules: Annotated[bool, option("--no-rules", help="Search as if no rule were known.")] = False,
    restart: Annotated[bool, option("--restart", help="Forget the trials of an interrupted search.")] = False,
    output: Annotated[
        Path | None,
        option(
            "--output", "-o", metavar="DIR", help=f"A new folder for the lock and the rule. Default: {DEFAULT_NAME}."
        ),
    ] = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
    matrices: Matrices = None,
) -> int:
    """Find the release that broke a run, and the nearest stack that works.

    \b
    Example: ftenv bisect --good last-month.txt --bad .venv --number train_loss -- python train.py
    """
    request = BisectRequest(
        good=good,
        bad=bad,
        command=command or (),
        stdin=sys.stdin.buffer,
        scenarios=scenarios or (),
        features=split_names(features) or (),
        cpu=cpu,
        number=number,
        tolerance=tolerance,
        timeout=timeout,
        python_version=python_version,
        rules=not no_rules,
        restart=restart,
        output=output,
        matrices=matrices,
    )
    reporter = BisectOutput(as_json=as_json, verbose=verbose)
    result = bisect(request, reporter)
    reporter.render(result)
    return 0 if result.is_exact else 1
