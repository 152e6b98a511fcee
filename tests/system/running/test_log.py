import os
import time
from itertools import pairwise
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from ftenv.system.running import log as log_module
from ftenv.system.running.log import MAX_LOGS, RunLog, ScrubbedLines

OUTPUT = (
    "step é\r50%\r\x1b[33mapi_key\x1b[0m=\x1b[32m'Zq81xLm2Pw93'\x1b[0m\n"
    "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg\nkqhkiG9w0BAQEF\n-----END PRIVATE KEY-----\n"
    "hf_A1b2C3d4A1b2C3d4A1b2C3d4A1b2C3d4"
).encode()


def scrubbed(pieces):
    kept = []
    lines = ScrubbedLines(kept.append)
    for piece in pieces:
        lines.feed(piece)
    lines.close()
    return "".join(kept)


@given(cuts=st.lists(st.integers(0, len(OUTPUT)), max_size=20))
def test_no_cut_lets_a_secret_through(cuts):
    pieces = [OUTPUT[start:end] for start, end in pairwise([0, *sorted(cuts), len(OUTPUT)])]
    assert scrubbed(pieces) == (
        "step é\r50%\rapi_key='[removed]'\n-----BEGIN PRIVATE KEY-----[removed]-----END PRIVATE KEY-----\n[removed]\n"
    )


def test_output_with_no_line_end_is_not_held_back():
    kept = []
    ScrubbedLines(kept.append).feed(b"." * 100_000)
    assert kept == ["." * 100_000]


def test_of_a_long_run_the_start_and_the_end_are_kept(monkeypatch):
    monkeypatch.setattr(log_module, "MAX_MB", 1)
    log = RunLog()
    for number in range(3000):
        log.write(f"{number:<1023}\n")
    lines = [line.strip() for line in log.close().read_text().splitlines()]
    assert lines[0] == "0"
    assert lines[511:515] == ["511", "", f"[{1976 * 1024} bytes of output are left out here]", "2488"]
    assert lines[-1] == "2999"


def test_old_logs_go_and_a_running_jobs_stays():
    running = RunLog()
    folder = Path("cache/ftenv/runs").absolute()
    abandoned = folder / "killed.running"
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    finished = []
    for age in range(MAX_LOGS + 5, 0, -1):
        finished.append(RunLog().close())
        os.utime(finished[-1], (0, time.time() - age))
    last = running.close()
    assert set(folder.iterdir()) == {*finished[6:], last}
