"""ftenv update"""

from typing import Annotated

from ftenv.cli.options import AsJson, Verbose, new_app, option
from ftenv.cli.output import Output

app = new_app()


@app.command("update")
def update_command(
    *,
    source: Annotated[
        str | None, option("--from", metavar="FILE|URL", help="Take a published database, and mine nothing.")
    ] = None,
    sha256: Annotated[str | None, option("--sha256", metavar="DIGEST", help="The digest that it must have.")] = None,
    allow_older: Annotated[bool, option("--allow-older", help="Take it even if the data in use is newer.")] = False,
    status: Annotated[bool, option("--status", help="Only say which data is in use.")] = False,
    reset: Annotated[bool, option("--reset", help="Remove the updates, and go back to the bundled data.")] = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> int:
    """Bring the database up to today's releases.

    \b
    Example: ftenv update && ftenv doctor
    """
    # `ftenv --help` imports every command's module.
    from ftenv.cli.render.update import render_update
    from ftenv.maintain.update.command import UpdateRequest, update

    output = Output(as_json=as_json, verbose=verbose)
    request = UpdateRequest(source, sha256, allow_older, status, reset)
    render_update(request, update(request, output), output)
    return 0
