"""Starting a script in the environment under test, and making sure that it ends."""

import os
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from packaging.version import Version

from ftenv.core.errors import FtenvError
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.leftovers import Leftovers
from ftenv.system.smoke.nodes import Nodes
from ftenv.system.smoke.plan import SmokePlan

LOG_NAME = "output.log"
_POLL_SECONDS = 0.5


def launch(interpreter: Interpreter, plan: SmokePlan, script: Sequence[str], out: Path, timeout: float) -> int | None:
    """Runs a script with its arguments in `out`, under torchrun unless the plan has no ranks.

    Returns its exit status, or None if it ran out of time.
    """
    leftovers, deadline = Leftovers(), time.monotonic() + timeout
    with (out / LOG_NAME).open("wb") as log:
        # In a session of its own, so that Ctrl-C reaches only ftenv, which then clears up.
        process = subprocess.Popen(
            command_for(interpreter, plan, script, _port(plan.nodes)),
            cwd=out,
            env=_variables(interpreter, plan, out, downloads="--model" in script) | leftovers.mark,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        while (left := deadline - time.monotonic()) > 0:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(min(left, _POLL_SECONDS))
            leftovers.notice()
        return None
    finally:
        leftovers.remove()
        process.kill()
        process.wait()


def command_for(interpreter: Interpreter, plan: SmokePlan, script: Sequence[str], port: int) -> list[str]:
    nodes = plan.nodes
    torchrun = ["-m", "torch.distributed.run", f"--nnodes={nodes.count}", f"--node_rank={nodes.rank}"]
    torchrun += [f"--nproc_per_node={plan.ranks}", "--rdzv_backend=static", f"--rdzv_endpoint={nodes.host}:{port}"]
    torchrun += ["--monitor_interval=0.2"]  # 5 s before torch 2.4
    return [str(interpreter.executable), *(torchrun if plan.ranks else ()), *script]


def _variables(interpreter: Interpreter, plan: SmokePlan, out: Path, *, downloads: bool) -> dict[str, str]:
    # A launcher's settings in the caller's shell would change what is tested.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ACCELERATE_", "PET_"))}
    path = f"{interpreter.executable.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    own = settings_for(interpreter, plan, str(out))
    if downloads:  # with the user's cache and token
        del own["HF_HOME"], own["HF_HUB_OFFLINE"]
    return {"OMP_NUM_THREADS": "1", **inherited, "PATH": path, **own}


def settings_for(interpreter: Interpreter, plan: SmokePlan, scratch: str) -> dict[str, str]:
    variables = {"HF_HOME": scratch, "HF_HUB_OFFLINE": "1", "TMPDIR": scratch}
    variables["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or importing DeepSpeed starts a pool of workers
    if plan.device == "cpu":
        variables["CUDA_VISIBLE_DEVICES"] = ""
        # Earlier releases cannot import their CPU back end without Intel's extension.
        if (interpreter.packages.get("deepspeed") or Version("0")) >= Version("0.14.1"):
            variables["DS_ACCELERATOR"] = "cpu"
    return variables


def _port(nodes: Nodes) -> int:
    """Node 0 listens on it. Were it taken, some releases of torch would talk to whoever has it."""
    if nodes.rank and nodes.port:
        return nodes.port
    try:
        with socket.create_server(("" if nodes.port else nodes.host, nodes.port or 0)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise FtenvError(
            f"node 0 cannot listen on port {nodes.port}: {reason}. Give --rdzv-endpoint another."
        ) from None
