"""A training script, as the calls that matter to a run."""

import ast
import warnings
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.files import read_limited
from ftenv.core.run.script import Script
from ftenv.readers.run.statements import Statements

MAX_KB = 512


def read_script(path: Path) -> Script:
    if path.suffix.lower() == ".ipynb":
        raise InputError(f"{path} is a notebook; export it first, with `jupyter nbconvert --to script`")
    text, reader = read_limited(path, MAX_KB), Statements(str(path))
    try:
        with warnings.catch_warnings(action="ignore"):  # of the script's invalid escapes
            module = ast.parse(text)
        reader.read(module)
    except SyntaxError as error:
        fence = " (a code fence)" if (error.text or "").startswith("```") else ""
        raise InputError(f"{path}, line {error.lineno} cannot be parsed as Python: {error.msg}{fence}") from None
    except (RecursionError, MemoryError):  # the parser raises the latter when its own stack is full
        raise InputError(f"{path} is nested too deeply to be read") from None
    return Script(str(path), tuple(reader.calls), reader.symbols, reader.environ)
