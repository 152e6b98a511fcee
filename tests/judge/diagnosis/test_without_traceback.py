"""Native aborts, bare messages and hangs."""

import subprocess
import sys
import time

import pytest

from ftenv.readers.logs.log import parse_log
from support.explain import cause, explained, traceback

pytestmark = pytest.mark.lengthy

FATAL = """\
Fatal Python error: Segmentation fault

Thread 0x00007f01 (most recent call first):
  File "/venv/site-packages/tqdm/_monitor.py", line 60 in run
  File "/usr/lib/python3.11/threading.py", line 995 in _bootstrap

Current thread 0x00007f02 (most recent call first):
  File "/venv/site-packages/bitsandbytes/functional.py", line 0 in quantize_4bit
  File "/work/train.py", line 9 in <module>
"""
WATCHDOG = "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=812, OpType=ALLGATHER)\n"
STEP = "{'loss': 1.2, 'grad_norm': 0.8, 'epoch': 0.1}\n"


def py_spy(*frames):
    lines = ["Process 7: python train.py", 'Thread 7 (idle): "MainThread"', *(f"    {frame}" for frame in frames)]
    lines += [
        'Thread 8 (idle): "Thread-1"',
        "    acquire (filelock/_api.py:3)",
        "    Thread._bootstrap (threading.py:995)",
    ]
    return "\n".join(lines)


@pytest.mark.parametrize(
    "message",
    [
        "LLVM ERROR: Unsupported conversion",
        "python: /src/kernel.cpp:43: int f(int): Assertion `size > 0' failed.",
        "free(): invalid pointer",
        "double free or corruption (!prev)",
        "F0101 12:00:00.1 7 buffer.cc:88] Check failed: size > 0",
        "terminate called without an active exception",
        "thread '<unnamed>' panicked at src/lib.rs:12:5:\nno entry found for key",
        "Fatal Python error: Segmentation fault",
    ],
)
def test_an_abort_is_the_root_error_and_not_what_reports_it(message):
    report = traceback("RuntimeError: Engine process died", "vllm/client.py:wait:raise error")
    log = parse_log(f"{STEP}{message}\nFatal Python error: Aborted\nAborted (core dumped)\n\n{report}")
    assert log.root.is_abort
    assert log.error.message == message


def test_what_follows_an_exception_or_a_timeout_is_not_the_root():
    assert (
        parse_log(traceback("ValueError: odd", "a.py:f:g()") + "\nfree(): invalid pointer").error.kind == "ValueError"
    )
    assert cause(WATCHDOG + "Fatal Python error: Aborted\n").id == "nccl-collective-timeout"
    on_the_gpu = "Indexing.cu:1308: f: block: [4,0,0], thread: [0,0,0] Assertion `srcIndex < size` failed."
    assert parse_log(on_the_gpu).root is None


def test_a_line_that_nearly_is_an_assertion_is_read_quickly():
    started = time.process_time()
    assert parse_log("a:1: Assertion " * 260).root is None
    assert time.process_time() - started < 0.5


def test_a_real_crash_has_the_frames_of_the_thread_that_died():
    script = "import os\ndef inner():\n    os.abort()\ninner()"
    command = ["sh", "-c", 'ulimit -c 0; exec "$0" -X faulthandler -c "$1"', sys.executable, script]
    log = parse_log(subprocess.run(command, capture_output=True, text=True).stderr)
    assert [frame.function for frame in log.error.frames] == ["<module>", "inner"]
    assert log.dumped == ()


@pytest.mark.parametrize(("text", "package"), [(FATAL, "bitsandbytes"), ("LLVM ERROR: out of luck", "triton")])
def test_an_unknown_abort_names_its_library(text, package):
    found = cause(text)
    assert found.packages == (package,)
    assert found.confidence == "possible"


def test_an_abort_that_names_no_library_is_only_a_lead():
    assert [(each.id, each.severity) for each in explained("free(): invalid pointer")] == [("native-abort", "info")]


def test_a_symptom_knows_an_abort():
    assert cause("LLVM ERROR: Cannot select: intrinsic %llvm.nvvm.shfl.sync.bfly.i32").id == "triton-gpu-too-old"


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        (
            "shape '[2, 8]' is invalid for input of size 9\n\ntorch==2.5.1",
            "",
            "shape '[2, 8]' is invalid for input of size 9",
        ),
        ("It stops with this error:\nname 'x' is not defined\nThanks", "", "name 'x' is not defined"),
        ("I get `index 9 is out of bounds for size 4`.", "", "index 9 is out of bounds for size 4"),
        ("lib.errors.TooMany: no room,\nRequired: 2\nGPU: A100", "lib.errors.TooMany", "no room,\nRequired: 2"),
    ],
)
def test_a_bare_message_is_the_root_error(text, kind, message):
    error = parse_log(text).error
    assert error.kind == kind
    assert error.message == message


@pytest.mark.parametrize(
    "text", ["Loading\nThe tokenizer does not have a pad token", "I think this must be simple", f"x must be 1\n{STEP}"]
)
def test_other_output_is_no_bare_message(text):
    assert parse_log(text).root is None


@pytest.mark.parametrize(
    "text",
    [
        "(Worker pid=5) ValueError: odd [repeated 7x across cluster] (Ray deduplicates logs by default.)",
        "ValueError: odd\nSet the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.",
        "(EngineCore_0 pid=5) ERROR 01-01 10:00:00 [core.py:1] ValueError: odd\n"
        + traceback("vllm.v1.engine.exceptions.EngineDeadError: See above.", "vllm/client.py:get:raise error"),
    ],
)
def test_what_a_framework_adds_is_not_the_error(text):
    assert parse_log(text).error.summary == "ValueError: odd"


def test_a_signature_matches_a_message_that_is_wrapped():
    text = "RuntimeError: The size of tensor a (0) must match the size of\ntensor b (512) at non-singleton dimension 1"
    assert cause(f"{text}\n\nWith zero3.").id == "zero3-weight-has-size-zero"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (py_spy("FileBaton.wait (torch/utils/file_baton.py:42)", "main (train.py:3)"), "hang-on-extension-lock"),
        (py_spy("poll (libc.so.6)", "barrier (torch/distributed/distributed_c10d.py:9)"), "hang-in-collective"),
        (py_spy("forward (model.py:9)", "training_step (transformers/trainer.py:0)"), "hang-in-training"),
        ('Timeout (0:05:00)!\nThread 0x7f (most recent call first):\n  File "a.py", line 2 in main', "hang"),
        (traceback("KeyboardInterrupt", "ray/_private/worker.py:get_objects:x"), "hang-on-ray-worker"),
        ("Loading\nUsing /home/a/.cache/torch_extensions as PyTorch extensions root...", "hang-on-extension-lock"),
        ("```\nhost:1:1 [0] NCCL INFO Channel 00\n```\nIt hangs here.", "hang-at-first-collective"),
        (f"Training gets stuck:\nhost:1:1 [0] NCCL INFO Channel 00\n{STEP}", "hang-in-training"),
        ("The script hangs.\nMap (num_proc=8):   0%|  | 0/20 [00:00<?, ? examples/s]", "hang-in-dataset-map"),
    ],
)
def test_a_hang_is_answered_by_where_it_waits(text, answer):
    found = cause(text)
    assert found.id == answer
    assert found.confidence == "possible"


@pytest.mark.parametrize(
    "text",
    [
        f"Using /home/a/.cache/torch_extensions as PyTorch extensions root...\n{STEP}",
        "host:1:1 [0] NCCL INFO Channel 00",
        "Detected kernel version 5.4.0, which is below the minimum; this can cause the process to hang.",
        "The loss is stuck at 0.69, and I am stuck too.",
        STEP + traceback("KeyboardInterrupt", "torch/utils/data/dataloader.py:_try_get_data:x"),
        "The job hangs sometimes.\n" + traceback("ZeroDivisionError: division by zero", "a.py:f:x"),
    ],
)
def test_an_unfinished_log_is_no_hang(text):
    assert cause(text) is None


@pytest.mark.parametrize("text", [WATCHDOG, py_spy("all_gather (torch/distributed/distributed_c10d.py:0)")])
def test_a_rule_about_hangs_is_offered_where_its_version_fits(text):
    found = cause(text, trl="0.15.0")
    assert found.id == "trl-sft-gather-logits-hang"
    assert found.confidence == "possible"
    assert cause(text, trl="0.16.0").category != "version"
    assert cause(text).category != "version"
