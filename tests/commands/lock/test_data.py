"""A lock's record of the database that it was made with."""

import re
import shutil
from pathlib import Path

import pytest

from ftenv.database.database import load_database
from ftenv.database.folders import bundled_folder
from ftenv.database.stamp import stamp_of
from ftenv.readers.lockfile import read_lock

pytestmark = pytest.mark.lengthy
REQUEST = ("transformers", "--gpu", "A100", "--driver", "580.65.06")
LOCK = Path("ftenv.lock")


@pytest.fixture
def newer():
    """The flags for the same facts, read on a later day."""
    folder = shutil.copytree(bundled_folder() / "contracts", Path("newer/contracts"))
    for path in folder.glob("*.toml"):
        path.write_text(re.sub(r"(?m)^read = .*", "read = 2099-01-01", path.read_text()))
    return ("--matrices", "newer")


def test_newer_data_is_recorded_only_when_the_lock_changes(ftenv, lock, newer):
    lock(*REQUEST)
    first = read_lock(LOCK).data
    assert first == stamp_of(load_database())
    assert first.origin == "bundled"
    text = LOCK.read_text()

    assert ftenv("lock", "--check", *newer).status == 0
    lock(*REQUEST, *newer)
    assert LOCK.read_text() == text

    lock("left", *REQUEST, *newer)
    second = read_lock(LOCK).data
    assert second.origin == "bundled+own"
    assert str(second.date) == "2099-01-01"
    assert second.digest != first.digest


def test_a_format_1_lock_stays_one_until_it_changes(lock):
    lock(*REQUEST)
    text = LOCK.read_text().partition("\n[data]")[0].replace("format = 2", "format = 1")
    LOCK.write_text(text)
    lock(*REQUEST)
    assert LOCK.read_text() == text

    lock("left", *REQUEST)
    assert read_lock(LOCK).format == 2
    assert read_lock(LOCK).data
