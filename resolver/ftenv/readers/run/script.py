"""Reading a training script into the calls that matter to a run."""

from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.files import read_limited
from ftenv.core.run.script import Script
from ftenv.database.packages import Packages
from ftenv.readers.python_source import parse_quietly
from ftenv.readers.run.statements import Statements

MAX_KB = 512


def read_script(path: Path, packages: Packages) -> Script:
    """Return what the script at `path` calls and sets. It is parsed, and never run."""
    if path.suffix.lower() == ".ipynb":
        raise InputError(f"{path} is a notebook; export it first, with `jupyter nbconvert --to script`")
    text = read_limited(path, MAX_KB)
    reader = Statements(str(path))
    try:
        reader.read(parse_quietly(text))
    except SyntaxError as error:
        message = f"{path}, line {error.lineno} cannot be parsed as Python: {error.msg}"
        if error.text and error.text.startswith("```"):
            message += " (a code fence)"
        raise InputError(message) from None
    except (RecursionError, MemoryError):  # The parser raises the latter when its own stack is full.
        raise InputError(f"{path} is nested too deeply to be read") from None
    return Script(
        file=str(path),
        calls=tuple(reader.calls),
        symbols=reader.symbols,
        environ=reader.environ,
        patchers=tuple(name.replace("-", "_") for name in packages.patchers),
    )
