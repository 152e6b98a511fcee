import re
import shlex

import click

from ftenv.cli.app import app


def parse(text):
    """Gives each `ftenv …` in the text to the real parser, which raises if it is wrong. Returns their words."""
    found = [
        shlex.split(line, comments=True)
        for line in re.findall(r"(?:^|\s)ftenv ([^|;&>\n']*(?:'.*?'[^|;&>\n']*)*)", text)
    ]
    for words in found:
        command, rest = app, list(words)
        while isinstance(command, click.Group):
            command = command.get_command(None, rest.pop(0))
        command.make_context("ftenv", rest)
    return found
