"""ftenv completion"""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from ftenv.cli import options as opt
from ftenv.cli.output import Output

_SHELLS = {kind.name: kind for kind in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(_SHELLS))
@opt.as_json
def completion(shell: str, as_json: bool) -> int:
    """Print the script that makes a shell complete commands, flags, GPUs and features.

    \b
    Example: ftenv completion bash >> ~/.bashrc
    """
    root = click.get_current_context().find_root().command
    script = _SHELLS[shell](root, {}, "ftenv", "_FTENV_COMPLETE").source()
    if not as_json:
        Output.result(script)
    Output(as_json=as_json).document({"script": script})
    return 0
