"""Running the scenarios: as many as can in one launch, and after a failure the rest in another."""

import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from importlib import resources
from pathlib import Path

from ftenv.core.errors import FtenvError
from ftenv.core.secrets.text import scrub
from ftenv.database.launches import FrameworkLaunch
from ftenv.database.scenarios import IN_EVERY_SCENARIO, is_particular
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.blame import as_failure
from ftenv.system.smoke.frameworks import write_orders
from ftenv.system.smoke.launch import LOG_NAME, launch, patience
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.rank_files import RankFiles
from ftenv.system.smoke.result import Scenario, SmokeResult
from ftenv.system.smoke.scenarios import BASIC, PRELIMINARY
from ftenv.system.smoke.states import scenario_states
from ftenv.system.smoke.turns import Turn, in_turns, next_turn
from ftenv.system.smoke.verdict import excuse, failure_kind, smoke_result

Launcher = Callable[[Interpreter, SmokePlan, Sequence[str], Path, float], int | None]
"""A function that does what `launch` does, perhaps in another place."""

Watcher = Callable[[Sequence[Scenario]], None]
"""A function that is shown the state of every scenario, again and again, and from another thread too."""

_PAYLOAD = "ftenv_smoke"
_REFRESH_SECONDS = 0.25
_MOST_REPEATS = 3


def run_smoke(
    interpreter: Interpreter,
    plan: SmokePlan,
    timeout: float,
    launcher: Launcher = launch,
    *,
    scenarios: Sequence[str] = BASIC,
    model: str | None = None,
    launches: Mapping[str, FrameworkLaunch] | None = None,
    keep_going: bool = False,
    unasked: Collection[str] = (),
    watcher: Watcher = lambda _: None,
) -> SmokeResult:
    """Run the scenarios in the interpreter's environment, and return what became of them.

    `timeout` is for the whole run. With `keep_going`, the scenarios after a failure run in a new launch.
    Those after a flaw always run, in the same launch. `launches` must have each framework among the scenarios.
    A failure among `unasked` is no error of the run, if DDP trains and the failure keeps nothing else from running.
    Any thread may call this, and several may at once: each launch has a folder and a port of its own.
    """
    _refuse_incomplete(interpreter, scenarios)
    started = time.monotonic()
    deadline = started + timeout
    ended: list[Scenario] = []
    kept_log = None
    scenarios = in_turns(scenarios, plan)

    while remaining := scenarios[len(ended) :]:
        turn = next_turn(remaining, plan)
        # A process that is slow to die may still write there, which must not cost the result.
        with tempfile.TemporaryDirectory(prefix="ftenv-smoke-", ignore_cleanup_errors=True) as scratch:
            files = RankFiles(Path(scratch), turn.plan)
            _copy_payload(files.folder / _PAYLOAD)
            write_orders(files.folder, turn.names, launches or {}, interpreter.packages, plan.device)
            script = _script(turn, model, timeout)
            with _watching(files, ended, remaining, watcher):
                status = launcher(interpreter, turn.plan, script, files.folder, deadline - time.monotonic())

            ended += _ended_in_launch(files, turn.names, status, timeout)
            if not _ends_launch(ended[-1]):
                continue
            kept_log = _keep_logs(files.folder, ended[-1].name, kept_log)

        is_out_of_time = status is None
        # Several nodes could not agree on where to start again.
        has_other_nodes = turn.plan.nodes.count > 1
        is_hopeless = ended[-1].name not in unasked and _is_hopeless(ended)
        left = scenarios[len(ended) :]
        if left and (not keep_going or is_out_of_time or has_other_nodes or is_hopeless):
            reason = f"not run after {ended[-1].name} failed"
            ended += [Scenario(name, "skipped", reason) for name in left]
            unasked = ()

    ended = excuse(ended, unasked)
    watcher(ended)
    seconds = time.monotonic() - started
    return smoke_result(ended, plan, seconds, kept_log, has_peft="peft" in interpreter.packages)


def _refuse_incomplete(interpreter: Interpreter, scenarios: Sequence[str]) -> None:
    required = ("torch",) if list(scenarios) == ["devices"] else IN_EVERY_SCENARIO
    missing = [name for name in required if name not in interpreter.packages]
    if missing:
        raise FtenvError(
            f"{interpreter.executable} cannot train: it lacks {', '.join(missing)}. "
            "Run `ftenv lock` and `ftenv sync`, or name another environment with --python."
        )


def _copy_payload(folder: Path) -> None:
    folder.mkdir()
    for source in resources.files("ftenv.system.images.smoke").iterdir():
        if source.name.endswith(".py"):
            (folder / source.name).write_bytes(source.read_bytes())


def _script(turn: Turn, model: str | None, timeout: float) -> list[str]:
    """Return the arguments that make Python run the turn's scenarios of the payload."""
    script = ["-m", f"{_PAYLOAD}.train", turn.plan.device, ".", f"--patience={patience(timeout)}", *turn.options]
    script += [f"--scenario={name}" for name in turn.names]
    if model:
        script += ["--model", model]
    return script


@contextmanager
def _watching(files: RankFiles, ended: Sequence[Scenario], names: Sequence[str], watcher: Watcher) -> Iterator[None]:
    """Show the watcher the states of the ended scenarios and of the named ones, for as long as the block runs."""
    stop = threading.Event()

    def show_until_stopped() -> None:
        while not stop.wait(_REFRESH_SECONDS):
            states = list(ended)
            for state in scenario_states(files, names):
                # Until the launch ends, a failure may yet prove to be the echo of a killed rank.
                if _ends_launch(state):
                    state = Scenario(state.name, "running")
                states.append(state)
            watcher(states)

    # The thread scrubs text, so it needs the context that tells which variables hold secrets.
    thread = threading.Thread(target=copy_context().run, args=(show_until_stopped,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _ended_in_launch(files: RankFiles, names: Sequence[str], status: int | None, timeout: float) -> list[Scenario]:
    """Return the scenarios that a launch got through. If the launch failed, the last of them is the failure."""
    states = scenario_states(files, names)
    for index, state in enumerate(states):
        if state.outcome not in ("passed", "skipped") and not state.flaw:
            return [*states[:index], as_failure(state, files, status, timeout)]
    if status != 0:
        # Every scenario ended well and the launch did not, which counts against the last one.
        last = states[-1]
        if last.flaw:
            last = Scenario(last.name, "running")
        states[-1] = as_failure(last, files, status, timeout)
    return states


def _ends_launch(scenario: Scenario) -> bool:
    return scenario.outcome == "failed" and not scenario.flaw


def _is_hopeless(ended: Sequence[Scenario]) -> bool:
    """Return whether one fault seems to stop everything. Then a new launch is not worth the time of its imports."""
    failure = ended[-1]
    if failure.name in PRELIMINARY:
        return True
    if is_particular(failure.name):
        return False  # one architecture or framework says nothing of the next

    training = [scenario for scenario in ended if scenario.name not in PRELIMINARY and not scenario.flaw]
    outcomes = [scenario.outcome for scenario in training if scenario.outcome != "skipped"]
    if outcomes == ["failed", "failed"]:
        return True

    kinds = [failure_kind(scenario.detail) for scenario in ended if scenario.outcome == "failed"]
    return kinds.count(failure_kind(failure.detail)) >= _MOST_REPEATS


def _keep_logs(folder: Path, scenario: str, whole_log: Path | None) -> Path:
    """Copy a failed launch's logs, without secrets, to a folder that outlives the run.

    Each is also added to `whole_log`, which is made at the first failure. Return its path.
    """
    if whole_log is None:
        whole_log = Path(tempfile.mkdtemp(prefix="ftenv-smoke-"), LOG_NAME)

    logs = {f"{scenario}.{path.name}": path for path in sorted(folder.glob("rank*.log"))}
    logs[f"{scenario}.torchrun.log"] = folder / LOG_NAME
    with whole_log.open("a", encoding="utf-8") as stream:
        for name, path in logs.items():
            text = scrub(path.read_text(encoding="utf-8", errors="replace"))
            whole_log.with_name(name).write_text(text, encoding="utf-8")
            stream.write(f"==> {name} <==\n{text}")
    return whole_log
