"""ftenv diff"""

import sys
from typing import Annotated

from ftenv.cli.options import AsJson, Features, Matrices, Verbose, argument, new_app, with_target
from ftenv.cli.output import Output
from ftenv.cli.render.diff import comparison_data, show_comparison
from ftenv.commands.diff.command import DiffRequest, diff
from ftenv.commands.options import split_names
from ftenv.core.target_flags import TargetFlags

app = new_app()


@app.command("diff")
@with_target
def diff_command(
    *,
    before: Annotated[
        str, argument(metavar="A", help="A lock or its folder, an environment, a report or freeze, or an image.")
    ],
    after: Annotated[str, argument(metavar="B", help="Another, of any of those kinds; - reads stdin.")],
    features: Features = None,
    flags: TargetFlags,
    as_json: AsJson = False,
    verbose: Verbose = False,
    matrices: Matrices = None,
) -> int:
    """Show what changed between two environments, and which change to suspect first.

    \b
    Example: ftenv diff last-month.txt .venv --with ddp
    """
    request = DiffRequest(before, after, sys.stdin.buffer, split_names(features) or (), flags, matrices)
    output = Output(as_json=as_json, verbose=verbose)
    comparison = diff(request, output)
    if as_json:
        output.document(comparison_data(comparison))
    else:
        show_comparison(comparison, output)
    return 1 if comparison.has_new_errors else 0
