"""ftenv completion"""

from typing import Annotated, Literal

from typer.completion import get_completion_script

from ftenv.cli.options import AsJson, argument, new_app
from ftenv.cli.output import Output

app = new_app()


@app.command()
def completion(
    shell: Annotated[Literal["bash", "zsh", "fish"], argument(help="The shell.")], as_json: AsJson = False
) -> int:
    """Print the script that makes a shell complete commands, flags, GPUs and features.

    \b
    Example: ftenv completion bash >> ~/.bashrc
    """
    output = Output(as_json=as_json)
    script = get_completion_script(prog_name="ftenv", complete_var="_FTENV_COMPLETE", shell=shell)
    if as_json:
        output.document({"script": script})
    else:
        output.whole(script)
    return 0
