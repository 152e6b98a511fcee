"""How the day of `--as-of` is asked for, recorded and checked."""

import datetime
from pathlib import Path

import pytest

from ftenv import api
from ftenv.commands.lock.locker import Locker
from ftenv.commands.lock.request import LockRequest
from ftenv.commands.lock.stale import stale_report
from ftenv.core.reporter import Reporter
from ftenv.database.database import load_database
from ftenv.readers.lockfile import read_lock
from support.servers import serve
from support.wheels import build_wheel, uploaded

pytestmark = pytest.mark.lengthy

A100 = ("--gpu", "A100", "--driver", "580.65.06")
TODAY = datetime.date.today()
YESTERDAY = TODAY - datetime.timedelta(days=1)
FUTURE = TODAY + datetime.timedelta(days=3)


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    root = tmp_path_factory.mktemp("dated")
    uploaded(build_wheel(root / "simple/torch", "torch", "2.8.0"), "2025-08-06")
    with serve(root, dated=True) as server:
        yield server


@pytest.fixture
def index(dated, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{dated.url}/simple")


def recorded():
    return read_lock(Path("ftenv.lock")).request.as_of


def goal_for(**settings):
    return Locker(LockRequest(**settings), load_database(), Reporter()).goal


def test_the_day_is_recorded_and_stays_until_it_is_dropped(lock):
    lock("torch", *A100, "--as-of", str(YESTERDAY))
    first = Path("ftenv.lock").read_text()
    assert recorded() == YESTERDAY
    assert f"--as-of {YESTERDAY}" in first.splitlines()[1]
    lock()
    assert Path("ftenv.lock").read_text() == first
    lock("--no-as-of")
    assert recorded() is None
    assert "as-of" not in Path("ftenv.lock").read_text().replace("_", "-")


def test_a_new_or_changed_day_lets_the_pins_go(lock):
    lock("torch", *A100)
    assert goal_for().as_of is None
    assert goal_for(as_of=YESTERDAY).kept == ()
    lock("--as-of", str(YESTERDAY))
    assert goal_for().as_of == YESTERDAY
    assert goal_for().kept
    assert goal_for(as_of=YESTERDAY).kept
    assert goal_for(no_as_of=True).kept
    assert goal_for(as_of=TODAY).kept == ()


@pytest.mark.parametrize("value", [f"{YESTERDAY}", f'"{YESTERDAY}"'])
def test_a_flag_wins_over_ftenv_toml(lock, value):
    lock("torch", *A100)
    Path("ftenv.toml").write_text(f"as-of = {value}")
    assert goal_for().as_of == YESTERDAY
    assert goal_for(as_of=TODAY).as_of == TODAY
    assert goal_for(no_as_of=True).as_of is None


def test_a_lock_is_stale_when_ftenv_toml_has_another_day(ftenv, lock):
    Path("ftenv.toml").write_text(f'requirements = ["torch"]\nas-of = {YESTERDAY}')
    lock(*A100)
    assert ftenv("lock", "--check").status == 0

    for line, now in ((f"as-of = {TODAY}", f"is as of {TODAY}"), ("", "has no date")):
        Path("ftenv.toml").write_text(f'requirements = ["torch"]\n{line}')
        reason = f"it is as of {YESTERDAY}, and the request {now}"
        ran = ftenv("lock", "--check", "--json")
        assert ran.status == 1
        assert ran.json["stale"] == [reason]
        path = Path("ftenv.lock")
        (warning,) = stale_report(read_lock(path), path, load_database(), force=False).warnings
        assert reason in warning.cause


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--as-of", "June 2025"], "YYYY-MM-DD"),
        (["--as-of", "20250601"], "YYYY-MM-DD"),
        (["--as-of", ""], "YYYY-MM-DD"),
        (["--as-of", "2025-02-30"], "2025-02-30 is not a date"),
        (["--as-of", "9999-12-31"], "9999-12-31 is in the future"),
        (["--as-of", "2025-06-01", "--no-as-of"], "does not go with"),
    ],
)
def test_a_bad_flag(ftenv, words, message):
    ran = ftenv("lock", "torch", *A100, *words)
    assert ran.status == 2
    assert message in ran.err


@pytest.mark.parametrize("value", ["9999-12-31", '"soon"', "2025", "2025-06-01T12:00:00Z"])
def test_a_bad_day_in_ftenv_toml(ftenv, value):
    Path("ftenv.toml").write_text(f"as-of = {value}")
    ran = ftenv("lock", "torch", *A100)
    assert ran.status == 2
    assert "ftenv.toml" in ran.err
    assert "as-of" in ran.err


def test_the_api_takes_a_date_or_its_text(lock):
    lock("torch", *A100)
    noon = datetime.datetime.combine(YESTERDAY, datetime.time(12))
    for day in (YESTERDAY, noon, str(YESTERDAY)):
        assert api.lock(as_of=day, check=True).stale == (f"it has no date, and the request is as of {YESTERDAY}",)
    with pytest.raises(api.Error, match="in the future") as caught:
        api.lock(as_of=FUTURE)
    assert caught.value.status == 2
