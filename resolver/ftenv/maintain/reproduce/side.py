"""One side of a boundary: a throwaway environment, and a script run in it."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ftenv.core.secrets.text import scrub
from ftenv.system.interpreters.find import venv_python
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.settings.tools import pip_settings, unseen_by, uv_settings
from ftenv.system.smoke.launch import LOG_NAME, launch
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.solvers.uv import run_uv

TIMEOUT = 600
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_RANK = re.compile(r"^\[rank\d+\]: ", re.MULTILINE)
_RAISED = re.compile(r"^(?:\w+\.)*\w*(?:Error|Exception)\b.*(?:\n(?!Traceback|\s).+)*", re.MULTILINE)


@dataclass(frozen=True)
class Ran:
    ok: bool
    output: str

    @property
    def raised(self) -> list[str]:
        """Each exception's message. A warning, or a source line that a traceback quotes, is not one."""
        return _RAISED.findall(_RANK.sub("", _COLOUR.sub("", self.output)))

    @property
    def error(self) -> str:
        return plain(next(iter(self.raised), "it failed without an error message"))


def plain(text: str) -> str:
    """One short line, without this machine's paths or any index's address."""
    return " ".join(re.sub(r"(?<![\w.>])(?:\w+:/)?/[^\s'\")`]+", "…", scrub(text)).split())[:200]


def create(venv: Path, python: str) -> Path:
    own = f"{sys.version_info.major}.{sys.version_info.minor}"
    run_uv(["venv", "--quiet", "--no-project", f"--python={sys.executable if python == own else python}", str(venv)])
    return venv_python(venv)


def add(python: Path, requirements: Sequence[str], *flags: str) -> None:
    indexes = unseen_by(uv_settings(), pip_settings())
    listing = "\n".join([*indexes.lines(), *requirements])
    run_uv(["pip", "install", f"--python={python}", *flags, "-r", "-"], indexes, stdin=listing)


def run(interpreter: Interpreter, source: str, ranks: int = 0) -> Ran:
    with TemporaryDirectory(prefix="ftenv-verify-") as scratch:
        script = Path(scratch, "reproduction.py")
        script.write_text(source, encoding="utf-8")
        status = launch(interpreter, SmokePlan("cpu", ranks), [str(script)], Path(scratch), TIMEOUT)
        output = Path(scratch, LOG_NAME).read_text(errors="replace")
    return Ran(status == 0, output if status is not None else f"TimeoutError: no result within {TIMEOUT} s")
