"""The `ftenv` command, and the one place where failures become messages and exit statuses."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import pairwise, takewhile

import click

from ftenv import __version__
from ftenv.cli.streams import emit, open_missing
from ftenv.core.errors import FtenvError, InputError, InterruptError
from ftenv.core.folders import stand_in_for_home

_COMMANDS = ("init", "doctor", "explain", "lock", "sync", "smoke", "build", "matrix", "completion")
_SUBJECTS = ("--python", "--script", "--image", "--model", "--matrix", "--matrices")


class _Commands(click.Group):
    """Importing every command would take longer than most take to run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"ftenv.cli.{cmd_name}"), cmd_name)
        return command


@click.group(
    "ftenv",
    _Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.pass_context
def app(context: click.Context) -> None:
    """Lock, install and check LLM fine-tuning environments that train on your GPU.

    \b
    Example: ftenv lock --with qlora && ftenv sync && ftenv smoke
    """
    if context.invoked_subcommand is None:
        emit(f"{context.get_help()}\n", sys.stdout)
        context.exit(InputError.exit_status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if arguments is None:
        open_missing()
        # So that a scheduler's SIGTERM also stops child processes and removes drafts.
        signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
        gc.set_threshold(100_000)  # the imports and the database are many objects, and no garbage
        atexit.register(gc.freeze)
    try:
        _refuse_repeats(words)
        stand_in_for_home()
        return int(app(words, prog_name="ftenv", standalone_mode=False) or 0)
    except click.Abort:
        failure: FtenvError = InterruptError("interrupted; what was under way has been stopped and cleared away")
    except click.ClickException as usage:
        failure = InputError(f"{usage.format_message()} (see --help)")
    except FtenvError as error:
        failure = error
    except OSError as error:  # a full disk, a folder that may not be read
        failure = FtenvError(str(error))
    except UnicodeEncodeError as error:
        from ftenv.core.writing import not_utf8

        failure = not_utf8(error, "cannot go on")
    from ftenv.cli.output import Output

    as_json = "--json" in words or "--format=json" in words or ("--format", "json") in pairwise(words)
    with suppress(OSError):  # there is nowhere left to say so
        Output(as_json=as_json).failure(failure)
    return failure.exit_status


def _refuse_repeats(words: Sequence[str]) -> None:
    """click keeps the last of a repeated option, and its verdict would seem to hold for the others too."""
    flags = [word.partition("=")[0] for word in takewhile(lambda word: word != "--", words)]
    for flag in _SUBJECTS:
        if flags.count(flag) > 1:
            raise InputError(f"{flag} is given {flags.count(flag)} times, and takes one value")
