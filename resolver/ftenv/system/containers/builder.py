"""`docker build`, with BuildKit or the classic builder: whichever the user's Docker takes."""

import os
import re
import shutil
import signal
import subprocess
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.secrets.text import scrub
from ftenv.system.containers.failures import full_disk

# Docker keeps these build arguments out of the history and the cache's keys.
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_DECORATION = re.compile(r"\x1b\[[0-9;]*m|^(#\d+ )?\d+\.\d+ ")
_NO_NETWORK = re.compile(r"Retrying \(Retry|cannot reach its sources|ReadTimeoutError|Could not fetch URL|ProxyError")
_KEPT_LINES = 400


def docker_build(context: Path, flags: Sequence[str], say: Callable[[str], None]) -> str:
    """The id of the new image, which has no tag."""
    docker = shutil.which("docker")
    if docker is None:
        raise UnreachableError("the docker command is not installed, and building needs it")
    # Named without a value, a build argument is read from the environment, and stays off the command line.
    proxies = [name for name in os.environ if name.upper() in _PROXIES]
    variables = {**os.environ, "BUILDKIT_PROGRESS": "plain"}
    lines: deque[str] = deque(maxlen=_KEPT_LINES)
    with TemporaryDirectory(prefix="ftenv-") as scratch:
        answer = Path(scratch, "id")
        command = [docker, "build", "--force-rm", f"--iidfile={answer}", *flags]
        command += [*(f"--build-arg={name}" for name in proxies), str(context.absolute())]
        with subprocess.Popen(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                for raw in process.stdout or ():
                    line = scrub(_DECORATION.sub("", raw.rstrip()))
                    if line and not line.startswith("Sending build context"):
                        lines.append(line)
                        say(f"  {line}")
                process.wait()
            finally:
                if process.poll() is None:  # the engine cancels a build whose client is gone; buildx is a child
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGTERM)
        if process.returncode:
            raise _failure("\n".join(lines))
        return answer.read_text().strip()


def _failure(log: str) -> FtenvError:
    if error := full_disk(log):
        return error
    # The context's own scripts, then pip, then Docker: each knows less of the cause than the one before.
    causes = (
        re.search(pattern, log, re.MULTILINE)
        for pattern in (r"^ftenv: (.*)", r"^ *(?:ERROR|error): (.*(?:\n(?: |\u00d7|\u2502|\u2570).*){0,30})", r"(.*)\Z")
    )
    cause = next(filter(None, causes))[1]
    if _NO_NETWORK.search(log):
        return UnreachableError(
            f"the build cannot reach what it downloads: {cause}\nSet HTTPS_PROXY, or name your proxy's certificate "
            "with --ca-bundle. --offline downloads the wheels on this machine instead."
        )
    return FtenvError(f"the build failed: {cause}")
