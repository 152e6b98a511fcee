import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ftenv.core.errors import InputError
from ftenv.core.writing import drafts_of, write_together


def test_when_one_file_cannot_be_written_none_changes(tmp_path):
    Path("first").write_text("old")
    with pytest.raises(InputError, match="cannot write first/second"):
        write_together({Path("first"): "new", Path("first/second"): "new"})
    assert [path.name for path in tmp_path.iterdir()] == ["first"]
    assert Path("first").read_text() == "old"


def test_two_threads_can_write_one_file_at_once(monkeypatch, tmp_path):
    both_have_a_draft = threading.Barrier(2, timeout=10)
    monkeypatch.setattr(os, "fsync", lambda _descriptor: both_have_a_draft.wait())
    texts = ["short", "a longer text"]
    with ThreadPoolExecutor(2) as pool:
        writes = [pool.submit(write_together, {Path("file"): text}) for text in texts]
    assert [write.exception() for write in writes] == [None, None]
    assert Path("file").read_text() in texts
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_the_draft_of_a_killed_run_is_found():
    script = (
        "import os, pathlib; from ftenv.core.writing import write_together\n"
        "os.fsync = lambda _: os._exit(1)\n"
        "write_together({pathlib.Path('file'): 'half done'})"
    )
    subprocess.run([sys.executable, "-c", script], check=False)
    assert [draft.read_text() for draft in drafts_of(Path("file"))] == ["half done"]


def test_the_draft_of_an_older_ftenv_is_found():
    Path(".file.4242.tmp").touch()
    Path(".file.notes.tmp").touch()
    assert drafts_of(Path("file")) == [Path(".file.4242.tmp")]
