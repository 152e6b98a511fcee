import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftenv.core.frame import Frame
from ftenv.readers.logs.log import parse_log

PLAIN = """\
Traceback (most recent call last):
  File "/work/train.py", line 12, in <module>
    trainer.train()
  File "/venv/site-packages/lib/core.py", line 340, in step
    return run(batch)
           ^^^^^^^^^^
ValueError: the batch is 'odd'
"""
FRAMES = (
    Frame("/work/train.py", 12, "<module>", "trainer.train()"),
    Frame("/venv/site-packages/lib/core.py", 340, "step", "return run(batch)"),
)
RICH = """\
╭──────── Traceback (most recent call last) ────────╮
│ /work/train.py:12 in <module>                     │
│                                                   │
│   11 raise KeyError("not this")                   │
│ ❱ 12 trainer.train()                              │
│                                                   │
│ /venv/site-packages/lib/co                        │
│ re.py:340 in step                                 │
│                                                   │
│ ❱ 340 │   return run(batch)                       │
╰───────────────────────────────────────────────────╯
ValueError: the batch is 'odd'
"""
JUPYTER = """\
ValueError                    Traceback (most recent call last)
File /work/train.py:12
     11 raise KeyError("not this")
---> 12 trainer.train()

File /venv/site-packages/lib/core.py:340, in Engine.step(self, batch)
    338 def step(self, batch):
   (...)
--> 340     return run(batch)

ValueError: the batch is 'odd'
"""
COLAB = """\
[/work/train.py](https://localhost:8080/#) in <cell line: 0>()
---> 12 trainer.train()

2 frames
/venv/site-packages/lib/core.py in step(self, batch)
    339     check(batch)
--> 340     return run(batch)

ValueError: the batch is 'odd'
"""
PYTEST = """\
/work/train.py:12: in <module>
    trainer.train()
/venv/site-packages/lib/core.py:340: in step
    return run(batch)
E   ValueError: the batch is 'odd'
"""
LAUNCHER = """\
Traceback (most recent call last):
  File "/venv/site-packages/torch/distributed/launcher/api.py", line 264, in launch_agent
    raise ChildFailedError(
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
"""


def prefixed(prefix, text=PLAIN):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


def raising(summary):
    return PLAIN.replace("ValueError: the batch is 'odd'", summary)


LAYOUTS = {
    "plain": PLAIN,
    "rank": prefixed("[rank3]: "),
    "ray": prefixed("\x1b[36m(RayTrainWorker pid=41, ip=10.0.0.2)\x1b[0m "),
    "mangled colours": prefixed("e[36m(Worker pid=41)e[0m "),
    "colours without escapes": prefixed("[1;31m"),
    "slurm": prefixed(" 2: [rank2]: "),
    "mpirun": prefixed("[1,mpirank:0,algo-1]<stderr>:"),
    "kubectl": prefixed("[pod/job-0/main] 2026-01-02T03:04:05.678Z "),
    "unknown launcher": prefixed("gpu-node7 (attempt 2) > "),
    "quoted": prefixed("> "),
    "after a bar": " 10%|█   | 1/10 [00:01<00:09, 1.0it/s]" + PLAIN,
    "flattened": " ".join(PLAIN.replace("^", "").split()),
    "json": json.dumps({"log": PLAIN + "\n"}),
    "forum": "Help!\n```\n"
    + PLAIN.replace('"/', "\u201c/").replace('",', "\u201d,").replace("  ", "\xa0 ")
    + "```\nWhy?",
    "html": PLAIN.replace('"', "&quot;").replace("<", "&lt;"),
    "rich": RICH,
    "jupyter": JUPYTER,
    "colab": COLAB,
    "vs code": JUPYTER.replace("> 340", "> [340](file:///venv/core.py?line=339)"),
    "pytest": PYTEST,
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_error(text):
    error = parse_log(text).error
    assert error.kind == "ValueError"
    assert error.message == "the batch is 'odd'"
    assert error.frames == FRAMES


def test_interleaved_ranks_are_read_apart():
    other = prefixed("[rank1]: ", raising("KeyError: 'x'").replace("340", "77"))
    lines = zip(prefixed("[rank0]: ").splitlines(), other.splitlines(), strict=True)
    first, second = parse_log("\n".join(line for pair in lines for line in pair)).failures
    assert first.frames == FRAMES
    assert second.summary == "KeyError: 'x'"
    assert second.frames[-1].line == 77


@pytest.mark.parametrize(
    "noise",
    [
        LAUNCHER,
        raising("RuntimeError: Connection reset by peer"),
        "Exception ignored in: <function close>\n" + raising("OSError: closed"),
        raising("OSError: retried") + "{'loss': 1.5, 'epoch': 0.1}\n",
        "ERROR: pip's dependency resolver does not know everything\n",
        "My title says TypeError: something else\n",
    ],
)
def test_noise_before_the_error_is_not_the_root(noise):
    assert parse_log(f"{noise}\n{PLAIN}\n{LAUNCHER}").error.kind == "ValueError"


def test_buffered_output_after_a_traceback_does_not_excuse_it():
    log = parse_log(f"{PLAIN}\n{{'loss': 1.5}}\n{raising('RuntimeError: Connection reset by peer')}")
    assert log.error.kind == "ValueError"
    assert not log.is_echo


def test_a_chain_is_one_failure_that_starts_with_its_cause():
    link = "\nThe above exception was the direct cause of the following exception:\n\n"
    log = parse_log(PLAIN + link + raising("RuntimeError: Failed to import lib"))
    assert [raised.kind for raised in log.root.chain] == ["ValueError", "RuntimeError"]
    assert log.error.kind == "ValueError"


def test_an_exception_from_a_worker_stands_for_its_wrapper():
    wrapper = raising("RuntimeError: Caught ValueError in DataLoader worker process 0.")
    assert parse_log(f"{wrapper}Original {PLAIN}").error.kind == "ValueError"


def test_sagemaker_quotes_the_exception_before_its_frames():
    frames = PLAIN.rpartition("ValueError")[0]
    error = parse_log(f'AlgorithmError: ExecuteUserScriptError:\nErrorMessage "ValueError: odd\n{frames}').error
    assert error.summary == "ValueError: odd"
    assert error.frames == FRAMES


@pytest.mark.parametrize(
    ("line", "signal"),
    [
        ("failed (exitcode: -9) local_rank: 0", "SIGKILL"),
        ("['python', 'a.py'] exits with return code = -7", "SIGBUS"),
        ("container exited with code 137", "SIGKILL"),
        ("Exited with exit code 247", "SIGKILL"),
        ("Command 'x' died with <Signals.SIGSEGV: 11>.", "SIGSEGV"),
        ("run.sh: line 3: 4242 Killed                  python a.py", "SIGKILL"),
        ("Bus error (core dumped)", "SIGBUS"),
        ("exit status 1", None),
    ],
)
def test_exit_codes_and_signals_are_decoded(line, signal):
    assert [each.signal for each in parse_log(line).exits] == [signal]


def test_prose_and_success_have_no_error():
    prose = "I get an error when I train. Killed two days on it.\nexit code 0\n"
    log = parse_log(f"{prose}UserWarning: ValueError: caught\n[INFO:tool] Without it you get `ImportError: no`")
    assert log.root is None
    assert log.exits == ()


@settings(max_examples=40)
@given(st.lists(st.sampled_from([*"".join(LAYOUTS.values()).splitlines(), "\x1b]0;x\a", "\x9b\u202e", "", "\r"])))
def test_any_text_is_read_and_loses_its_control_characters(lines):
    text = parse_log("\n".join(lines)).text
    for control in ("\x1b", "\a", "\x9b", "\u202e", "\r"):
        assert control not in text
