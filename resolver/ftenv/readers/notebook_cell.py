"""Reads one code cell of a notebook, through its magics."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ftenv.core.secrets.text import excerpt
from ftenv.readers.python_source import parse_quietly

MAX_KB = 512
_PYTHON_CELLS = ("capture", "time", "timeit", "prun", "debug", "memit", "python", "python3", "px", "wandb")
_SHELL_CELLS = ("bash", "sh", "zsh", "shell", "sx", "system", "!")
_FILE_CELLS = ("writefile", "file")
_PROGRAM_OF_MAGIC = {
    "pip": "pip",
    "uv": "uv",
    "conda": "conda",
    "mamba": "mamba",
    "cd": "cd",
    "run": "python",
    "sx": "",
    "system": "",
    "shell": "",
}
_CELL_MAGIC = re.compile(r"\s*%%(?P<name>\S+)(?P<arguments>.*)")
_TIMED_LINE = re.compile(r"^([ \t]*)%time[ \t]+", re.MULTILINE)
# IPython takes these without their %.
_BARE_MAGIC = re.compile(r"^([ \t]*)(?=(?:pip|conda|uv|cd|ls|cat|mkdir|run) +[\w./~-])", re.MULTILINE)


class CellError(Exception):
    """The cell cannot be read."""


@dataclass(frozen=True)
class WrittenFile:
    name: str
    text: str
    appends: bool


@dataclass(frozen=True)
class CodeCell:
    lines: Sequence[str] = ()
    """Plain Python, line for line with the cell."""
    commands: Sequence[tuple[int, str]] = ()
    """Each shell command, after the number of its first line."""
    written: WrittenFile | None = None


def read_cell(text: str) -> CodeCell:
    """Return the cell's Python and its commands. Raises CellError if it does not parse."""
    lines = re.split(r"\r\n|\r|\n", text.removeprefix("\N{BYTE ORDER MARK}"))
    for index, line in enumerate(lines):
        if not line.strip() or line.lstrip().startswith("#"):  # Colab allows comments above a cell magic
            lines[index] = ""
            continue
        magic = _CELL_MAGIC.match(line)
        if magic is None:
            break
        lines[index] = ""
        name = magic["name"]
        arguments = magic["arguments"].strip()
        if name == "script":
            name = arguments.partition(" ")[0].rpartition("/")[2]
        if name in _SHELL_CELLS:
            return _shell_cell(lines)
        if name in _FILE_CELLS:
            return _file_cell(arguments, lines[index + 1 :])
        if name not in _PYTHON_CELLS:  # it is in another language
            return CodeCell()
    return _python_cell(lines)


def _shell_cell(lines: Sequence[str]) -> CodeCell:
    commands = []
    continued: list[str] = []
    for number, line in enumerate([*lines, ""], start=1):  # the empty one ends a continuation at the end
        if line.lstrip().startswith("#"):
            line = ""
        if line.endswith("\\"):
            continued.append(line.removesuffix("\\"))
            continue
        if command := "".join([*continued, line]).strip():
            commands.append((number - len(continued), command))
        continued = []
    return CodeCell([""] * len(lines), commands)


def _file_cell(arguments: str, body: Sequence[str]) -> CodeCell:
    flag, _, rest = arguments.partition(" ")
    appends = flag in ("-a", "--append")
    name = rest if appends else arguments
    text = "\n".join(body).removesuffix("\n") + "\n"
    return CodeCell(written=WrittenFile(name.strip().strip("'\""), text, appends))


def _python_cell(lines: Sequence[str]) -> CodeCell:
    text = "\n".join(lines) + "\n"
    if len(text) > MAX_KB * 1024:
        raise CellError(f"it is larger than the limit of {MAX_KB} KB")
    try:
        python, tree = _parse(text)
    except SyntaxError as error:
        subject = f"line {error.lineno}" if error.lineno else "it"
        raise CellError(f"{subject} cannot be parsed as Python: {excerpt(error.msg, 200)}") from None
    except ValueError:
        raise CellError("it has a character that Python does not allow") from None
    except (RecursionError, MemoryError):  # The parser raises the latter when its own stack is full.
        raise CellError("it is nested too deeply to be read") from None
    except (RuntimeError, IndexError):  # It gives up after 500 magics, and trips over some unfinished lines.
        raise CellError("IPython cannot translate its magics") from None
    commands = _commands_in(tree) if "get_ipython" in python else []
    return CodeCell(python.removesuffix("\n").split("\n"), commands)


def _parse(text: str) -> tuple[str, ast.Module]:
    """Return the cell as plain Python, and its tree."""
    try:
        return text, parse_quietly(text)
    except SyntaxError:
        # Imported here, since it takes longer than all of `ftenv doctor`.
        from ftenv.readers.ipython_syntax import to_python

    text = _TIMED_LINE.sub(r"\1", text)
    try:
        python = to_python(text)
        return python, parse_quietly(python)
    except SyntaxError:
        python = to_python(_BARE_MAGIC.sub(r"\1%", text))
        return python, parse_quietly(python)


def _commands_in(tree: ast.Module) -> list[tuple[int, str]]:
    commands = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and (command := _command_of(node)):
            commands.append((node.lineno, command))
    return sorted(commands)


def _command_of(call: ast.Call) -> str | None:
    """Return the shell command that a call on `get_ipython()` runs, if it runs one."""
    match call.func:
        case ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython")), attr=method):
            pass
        case _:
            return None
    match method, call.args:
        case "system" | "getoutput", [ast.Constant(value=str(command))]:
            return command.strip()
        case "run_line_magic", [ast.Constant(value=str(name)), ast.Constant(value=str(arguments))]:
            if name in _PROGRAM_OF_MAGIC:
                return f"{_PROGRAM_OF_MAGIC[name]} {arguments.strip()}".strip()
    return None
