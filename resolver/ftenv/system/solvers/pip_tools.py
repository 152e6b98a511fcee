"""pip-tools: solving for the interpreter that runs ftenv."""

import platform
import re
import subprocess
import sys
from dataclasses import dataclass

from ftenv.core.errors import FtenvError, InputError, UnreachableError
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.secrets.text import scrub
from ftenv.core.solving import ConflictError, Problem
from ftenv.core.target import Target
from ftenv.core.versions import minor
from ftenv.system.solvers.staging import own_python, read_answer, staged
from ftenv.system.solvers.uv import Uv

_CONFLICT = re.compile(r"ResolutionImpossible|DistributionNotFound|No matching distribution|conflicting dependencies")
_UNREACHABLE = re.compile(r"^.*Could not fetch URL (?!.*\b404 Client Error).*", re.MULTILINE)


@dataclass(frozen=True)
class PipTools:
    target: Target
    indexes: Indexes
    hasher: Uv
    """Reads hashes off the index's pages. Behind a mirror, pip-tools would download every platform's wheels."""

    def __post_init__(self) -> None:
        found = f"Python {minor(platform.python_version())} on {sys.platform} {platform.machine()}"
        wanted = f"Python {self.target.python} on linux {self.target.arch}"
        if found != wanted:
            raise InputError(
                "pip-tools solves only for the interpreter that runs ftenv; use the default resolver.\n"
                f"wanted: {wanted}\nfound: {found}"
            )

    def solve(self, problem: Problem) -> tuple[Pin, ...]:
        with staged(problem, self.indexes) as (arguments, answer):
            # pip takes an index that fails for an empty one, and says so only in its log.
            log = answer.with_name("pip.log")
            command = [*own_python(), "-m", "piptools", "compile", *arguments, *self.indexes.trust_flags()]
            command += ["--no-config", "--no-emit-options", "--allow-unsafe", "--strip-extras", "--no-color"]
            command += ["--pip-args", f"--no-input --retries 2 --log '{log}'"]
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
            if done.returncode == 0:
                return self.hasher.hashed(read_answer(answer, problem.provided), problem)
            fetches = log.read_text(errors="replace") if log.exists() else ""
        if failed := _UNREACHABLE.search(fetches):
            raise UnreachableError(f"the package index cannot be reached. pip says: {scrub(failed[0].strip())}")
        said = done.stderr.partition("Traceback (most recent call last)")[0].strip()
        message = scrub(said or done.stderr.strip().rpartition("\n")[2])
        if _CONFLICT.search(done.stderr):
            causes = re.findall(r"The conflict is caused by:\n((?:\S+ {2,}\S.*\n)+)", fetches)
            detail = "; ".join(line.split(None, 1)[1] for line in causes[-1].splitlines()) if causes else ""
            raise ConflictError(scrub(detail) or message)
        raise FtenvError(f"pip-tools failed: {message}")
