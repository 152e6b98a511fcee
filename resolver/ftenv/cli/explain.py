"""ftenv explain"""

import sys
from pathlib import Path
from typing import Annotated

from ftenv.cli.options import (
    AsJson,
    Features,
    Format,
    Matrices,
    Verbose,
    argument,
    chosen_style,
    new_app,
    option,
    with_target,
)
from ftenv.cli.output import Output
from ftenv.cli.render.explain import render_explanation
from ftenv.commands.explain import ExplainRequest, explain
from ftenv.commands.options import split_names
from ftenv.core.finding import Report
from ftenv.core.target_flags import TargetFlags

app = new_app()


@app.command("explain")
@with_target
def explain_command(
    *,
    file: Annotated[str, argument(metavar="FILE", help="A log, traceback or pasted post; - reads standard input.")],
    python: Annotated[
        Path | None, option(metavar="EXE", help="The interpreter or venv that ran. Default: only what the log says.")
    ] = None,
    features: Features = None,
    flags: TargetFlags,
    style: Format = "text",
    as_json: AsJson = False,
    verbose: Verbose = False,
    matrices: Matrices = None,
) -> int:
    """Name the cause of a failed run from its log, and the fix.

    \b
    Example: torchrun train.py 2>&1 | tee run.log; ftenv explain run.log
    """
    style = chosen_style(style, as_json)
    request = ExplainRequest(
        log=sys.stdin.buffer if file == "-" else Path(file),
        python=python,
        features=split_names(features) or (),
        flags=flags,
        matrices=matrices,
    )
    output = Output(as_json=style == "json", as_markdown=style == "markdown", verbose=verbose)
    result = explain(request, output)
    render_explanation(result, output)
    return 1 if Report(result.causes).errors else 0
