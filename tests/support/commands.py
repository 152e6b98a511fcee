import re
import shlex

import typer
from typer.core import TyperGroup

from ftenv.cli.app import app

ROOT_COMMAND = typer.main.get_command(app)
COMMAND_LINE = re.compile(r"(?:^|\s)ftenv ([^|;&>\n']*(?:'.*?'[^|;&>\n']*)*)")


def parse(text):
    """Gives each `ftenv …` in the text to the real parser, which raises if it is wrong. Returns their words."""
    found = [shlex.split(line, comments=True) for line in COMMAND_LINE.findall(text)]
    for words in found:
        command = ROOT_COMMAND
        rest = list(words)
        while isinstance(command, TyperGroup):
            command = command.get_command(None, rest.pop(0))
        command.make_context("ftenv", rest)
    return found
