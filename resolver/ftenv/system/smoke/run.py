"""Running the scenarios: all in one launch, and after a failure the rest in another."""

import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from ftenv.core.errors import FtenvError
from ftenv.core.secrets.text import scrub
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.launch import LOG_NAME, launch
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.ranks import Ranks
from ftenv.system.smoke.result import Scenario, SmokeResult
from ftenv.system.smoke.scenarios import BASIC, PRELIMINARY

REQUIRED = ("torch", "transformers", "accelerate")
Launcher = Callable[[Interpreter, SmokePlan, Sequence[str], Path, float], int | None]
Watcher = Callable[[Sequence[Scenario]], None]
_PAYLOAD = "ftenv_smoke"
_REFRESH_SECONDS = 0.25
_REPEATS = 3


def run_smoke(
    interpreter: Interpreter,
    plan: SmokePlan,
    timeout: float,
    launcher: Launcher = launch,
    *,
    scenarios: Sequence[str] = BASIC,
    model: str | None = None,
    keep_going: bool = False,
    watcher: Watcher = lambda _: None,
) -> SmokeResult:
    """`timeout` is for the whole run. `watcher` is shown every scenario's state, from another thread too."""
    if missing := [name for name in REQUIRED if name not in interpreter.packages]:
        raise FtenvError(
            f"{interpreter.executable} cannot train: it lacks {', '.join(missing)}. "
            "Run `ftenv lock` and `ftenv sync`, or name another environment with --python."
        )
    started, done, kept = time.monotonic(), list[Scenario](), None
    while names := scenarios[len(done) :]:
        script = ["-m", f"{_PAYLOAD}.train", plan.device, ".", *(f"--scenario={name}" for name in names)]
        script += ["--model", model] if model else []
        with tempfile.TemporaryDirectory(prefix="ftenv-smoke-") as scratch:
            ranks = Ranks(Path(scratch), plan)
            _copy_payload(ranks.out / _PAYLOAD)
            with _showing(ranks, done, names, watcher):
                status = launcher(interpreter, plan, script, ranks.out, started + timeout - time.monotonic())
            states = ranks.states(names)
            stop = next((at for at, each in enumerate(states) if each.outcome not in ("passed", "skipped")), None)
            if stop is None and status == 0:
                done += states
                break
            stop = len(states) - 1 if stop is None else stop
            done += [*states[:stop], ranks.blamed(states[stop], status, timeout)]
            kept = _keep_logs(ranks.out, done[-1].name, kept)
        # Nodes could not agree on where to start again.
        if not keep_going or status is None or plan.nodes.count > 1 or _is_hopeless(done):
            done += [Scenario(name, "skipped", f"not run after {done[-1].name} failed") for name in names[stop + 1 :]]
    watcher(done)
    return _result(done, plan, time.monotonic() - started, kept, has_peft="peft" in interpreter.packages)


def _copy_payload(folder: Path) -> None:
    folder.mkdir()
    for source in resources.files("ftenv.system.images.smoke").iterdir():
        if source.name.endswith(".py"):
            (folder / source.name).write_bytes(source.read_bytes())


@contextmanager
def _showing(ranks: Ranks, done: Sequence[Scenario], names: Sequence[str], watcher: Watcher) -> Iterator[None]:
    ended = threading.Event()

    def show() -> None:
        while not ended.wait(_REFRESH_SECONDS):
            # Until the launch ends, a failure may yet prove to be the echo of a killed rank.
            states = (
                Scenario(each.name, "running") if each.outcome == "failed" else each for each in ranks.states(names)
            )
            watcher([*done, *states])

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _is_hopeless(done: Sequence[Scenario]) -> bool:
    """Each new launch pays for the imports again, which is not worth it when one fault stops everything."""
    trained = [each.outcome for each in done if each.name not in PRELIMINARY and each.outcome != "skipped"]
    repeats = sum(_reason(each) == _reason(done[-1]) for each in done if each.outcome == "failed")
    return done[-1].name in PRELIMINARY or trained == ["failed", "failed"] or repeats >= _REPEATS


def _reason(scenario: Scenario) -> str:
    """Without its figures, and so without the rank."""
    return re.sub(r"[\d.]+", "", scenario.detail)


def _keep_logs(out: Path, scenario: str, whole: Path | None) -> Path:
    whole = whole or Path(tempfile.mkdtemp(prefix="ftenv-smoke-"), LOG_NAME)
    with whole.open("a", encoding="utf-8") as stream:
        for log in (*sorted(out.glob("rank*.log")), out / LOG_NAME):
            name = f"{scenario}.{'torchrun.log' if log.name == LOG_NAME else log.name}"
            text = scrub(log.read_text(encoding="utf-8", errors="replace"))
            whole.with_name(name).write_text(text, encoding="utf-8")
            stream.write(f"==> {name} <==\n{text}")
    return whole


def _result(
    done: Sequence[Scenario], plan: SmokePlan, seconds: float, log: Path | None, *, has_peft: bool
) -> SmokeResult:
    passed, failed = ([each for each in done if each.outcome == outcome] for outcome in ("passed", "failed"))
    alike = {_reason(each): [other for other in failed if _reason(other) == _reason(each)] for each in failed}
    error = "; ".join(f"{', '.join(e.name for e in group)}: {group[0].detail}" for group in alike.values()) or None
    asked = [each for each in done if each.name not in PRELIMINARY] or done
    if not error and not any(each.outcome == "passed" for each in asked):
        error = "nothing was proved, as every scenario was skipped"

    # `passed` names each import, and the plainest training by its weights and wrapper: lora-ddp, full, and so on.
    plainest = "lora" if has_peft else "ddp" if plan.world > 1 else "single"
    label = ("lora" if has_peft else "full") + "-ddp" * (plan.world > 1)
    names = (
        each.proofs if each.name == "imports" else (each.name, *[label] * (each.name == plainest)) for each in passed
    )
    skipped = [note for each in passed if each.name == "imports" for note in each.notes]
    skipped += [f"{each.name}: {each.detail}" for each in done if each.outcome == "skipped"]
    curves = sorted((each for each in passed if each.losses), key=lambda each: each.name != plainest)
    return SmokeResult(
        plan,
        seconds,
        tuple(dict.fromkeys(name for each in names for name in each)),
        tuple(skipped),
        curves[0].losses if curves else (),
        error,
        log,
        failed[0].traceback if failed else "",
        tuple(done),
    )
