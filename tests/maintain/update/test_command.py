"""`ftenv update` as a user runs it: what is in use afterwards, and after every way in which it can fail."""

import datetime
import os
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from ftenv.commands.database import open_database
from ftenv.core.errors import InputError
from ftenv.core.reporter import Reporter
from ftenv.database.database import load_database
from ftenv.database.folders import Folders, bundled_folder
from ftenv.database.updates import own_updates_folder, update_in_use
from ftenv.maintain.update import published
from ftenv.maintain.update.pack import packed
from ftenv.maintain.update.published import pack_database
from support.servers import serve
from support.updates import full_refresh, mine_in_this_process, publish

pytestmark = pytest.mark.lengthy

# The real command, which is killed when it is about to make one call for a file of the given name.
KILLED = """
import os, signal, sys
from ftenv.cli.app import main
event, name, *words = sys.argv[1:]
def kill(seen, arguments):
    if seen == event and name in str(arguments) and "updates" in str(arguments[0]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
main(words)
"""


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """`old.zip` has lib 1, and `new.zip` and the index also lib 2, which breaks app."""
    root = tmp_path_factory.mktemp("world")
    with serve(root, dated=True) as server, pytest.MonkeyPatch.context() as patch:
        mine_in_this_process(patch)
        patch.setenv("XDG_CACHE_HOME", str(root / "cache"))
        publish(server, "base", "1")
        publish(server, "lib", "1", "lost = 1")
        publish(server, "app", "1", "from lib import lost", ["lib"])
        (root / "files").mkdir()
        server.old = root / "files/old.zip"
        server.new = root / "files/new.zip"
        pack_database(full_refresh(server, root / "old", days_ago=90), server.old, Reporter())
        publish(server, "lib", "2")
        server.digest = pack_database(full_refresh(server, root / "new"), server.new, Reporter())
        patch.undo()
        yield server


@pytest.fixture
def old(world, ftenv, monkeypatch):
    """The old database is in use, and the index is the user's. Returns what `--status` says of it."""
    mine_in_this_process(monkeypatch)
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", f"{world.url}/simple")
    ran = ftenv("update", "--from", world.old, "--allow-older", "--json")
    assert ran.status == 0, ran.err
    return ran.json["database"]


def in_use(ftenv):
    return ftenv("update", "--status", "--json").json["database"]


def doctor(ftenv, *words):
    return ftenv("doctor", "--report", "-", "--json", *words, stdin=b"app==1\nlib==2\n")


def test_what_doctor_could_not_judge_is_judged_after_an_update(ftenv, old):
    assert doctor(ftenv).json["verdict"] == "not judged"
    ran = ftenv("update", "--json")
    assert ran.json["releases"] == {"lib": ["2"]}
    assert ran.json["previous"] == old
    assert ran.json["database"]["origin"] == "published+mined"
    assert ran.json["database"]["date"] == str(datetime.date.today())

    judged = doctor(ftenv)
    assert "contract-app-lib" in judged.ids
    assert judged.json["not_judged"] is None


def test_a_second_update_reads_no_wheel_and_changes_nothing(ftenv, old, world, tmp_path):
    first = ftenv("update", "--json").json["database"]
    shutil.rmtree(tmp_path / "cache")
    world.requests.clear()
    second = ftenv("update")
    assert "No new release" in second.out
    assert in_use(ftenv)["digest"] == first["digest"]
    assert [path for path in world.requests if path.endswith(".whl")] == []


def test_two_at_once_take_turns(ftenv, old):
    command = [sys.executable, "-m", "ftenv", "update"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) for _ in range(2)]
    first_lines = sorted(run.communicate()[0].splitlines()[0] for run in runs)
    assert first_lines == ["No new release", "lib: 2"]
    assert "contract-app-lib" in doctor(ftenv).ids


def test_what_is_mined_lies_between_the_bundled_data_and_the_users_own(ftenv, tmp_path, monkeypatch):
    mine_in_this_process(monkeypatch)
    bundled = load_database()
    with serve(tmp_path / "index", dated=True) as server:
        for package in bundled.covered | set(bundled.packages.engines):
            (server.root / "simple" / package).mkdir(parents=True)
        publish(server, "pandas", "99.0", requires=["numpy>=99"])
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{server.url}/simple")
        assert ftenv("update", "--json").json["releases"] == {"pandas": ["99.0"]}

    Path("ours/rules").mkdir(parents=True)
    monkeypatch.setenv("FTENV_MATRICES", "ours")
    database = open_database(None)
    assert database.folders.origin == "mined+own"
    assert "99.0" in database.declared("pandas").releases
    assert database.rules == bundled.rules
    assert database.contracts == bundled.contracts
    assert "99.0" not in open_database(None, updated=False).declared("pandas").releases
    assert "99.0" not in load_database(Path("ours")).declared("pandas").releases


def test_the_index_gets_the_users_login_and_the_output_does_not(ftenv, old, world, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", world.url.replace("//", "//me:s3cret@") + "/private")
    ran = ftenv("update", "--verbose")
    assert "lib: 2" in ran.out
    assert "s3cret" not in ran.out + ran.err


@pytest.mark.parametrize("path", ["private", "404", "cut-files"])
def test_an_index_that_fails_is_status_3(ftenv, old, world, monkeypatch, path):
    monkeypatch.setenv("PIP_INDEX_URL", f"{world.url.replace('//', '//me:wr0ng@')}/{path}")
    ran = ftenv("update")
    assert ran.status == 3
    assert "wr0ng" not in ran.err
    assert in_use(ftenv) == old


def test_no_index_is_asked_where_the_settings_forbid_it(ftenv):
    ran = ftenv("update")
    assert ran.status == 3
    assert "--from" in ran.err


def test_a_published_database_comes_from_a_url(ftenv, old, world):
    assert ftenv("update", "--from", f"{world.url}/files/none.zip").status == 3
    assert ftenv("update", "--from", f"{world.url}/files/new.zip", "--sha256", world.digest).status == 0
    assert "contract-app-lib" in doctor(ftenv).ids


def test_older_data_needs_a_flag_and_reset_goes_back_to_the_bundled(ftenv, world):
    bundled = in_use(ftenv)
    assert ftenv("update", "--from", world.new).status == 0
    refused = ftenv("update", "--from", world.old)
    assert refused.status == 2
    assert "--allow-older" in refused.err
    assert "contract-app-lib" in doctor(ftenv).ids

    theirs = own_updates_folder().with_name("2027-notes")
    theirs.mkdir()
    assert ftenv("update", "--reset").status == 0
    assert theirs.exists()
    assert in_use(ftenv) == bundled
    assert not own_updates_folder().exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("contracts/lib.toml", "read = ", "contracts/lib.toml"),
        ("renames.toml", "novel = 1", "renames.toml"),
        ("frames/scope.toml", "[packages.stranger]", "stranger is not in coverage.toml"),
        ("features.toml", None, "not a whole database"),
    ],
)
def test_a_database_that_does_not_load_or_lint_is_neither_packed_nor_taken(ftenv, old, world, name, text, message):
    folder = shutil.copytree(world.root / "new", Path("bad").absolute())
    (folder / name).unlink(missing_ok=True)
    if text:
        (folder / name).write_text(text)
    with pytest.raises(InputError, match=message):
        pack_database(folder, Path("bad.zip"), Reporter())

    Path("bad.zip").write_bytes(packed(Folders((folder,)).all_files()))
    ran = ftenv("update", "--from", "bad.zip")
    assert ran.status == 2
    assert message in ran.err
    assert in_use(ftenv) == old


def test_a_cut_wrong_or_large_file_is_refused(ftenv, old, world, monkeypatch):
    Path("cut.zip").write_bytes(world.new.read_bytes()[:-100])
    assert "is damaged" in ftenv("update", "--from", "cut.zip").err
    assert "wanted: 00" in ftenv("update", "--from", world.new, "--sha256", "00").err
    monkeypatch.setattr(published, "MAX_PACKED_BYTES", 100)
    assert "larger than the limit" in ftenv("update", "--from", f"{world.url}/files/new.zip").err
    assert in_use(ftenv) == old


@pytest.mark.parametrize(("event", "name"), [("os.rename", "lib.toml"), ("os.rename", "current.toml")])
def test_a_killed_update_leaves_the_old_data_and_the_next_succeeds(ftenv, old, world, event, name):
    killed = subprocess.run([sys.executable, "-c", KILLED, event, name, "update", "--from", world.new], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert in_use(ftenv) == old
    assert doctor(ftenv).json["verdict"] == "not judged"

    assert ftenv("update").status == 0
    assert "contract-app-lib" in doctor(ftenv).ids
    assert list(own_updates_folder().rglob("*.tmp")) == []


@pytest.mark.parametrize("name", ["current.toml", "a/contracts/lib.toml"])
def test_an_update_that_is_damaged_later_is_passed_over_and_replaced(ftenv, old, world, name):
    os.truncate(own_updates_folder() / name, 10)
    assert doctor(ftenv).json["database"]["origin"] == "bundled"
    assert "damaged" in ftenv("update", "--status").out
    assert ftenv("update", "--from", world.new).status == 0
    assert "contract-app-lib" in doctor(ftenv).ids


def test_an_update_does_not_hide_the_data_of_a_later_ftenv(ftenv, old, monkeypatch):
    folder = own_updates_folder()
    later = Path("later").absolute()
    shutil.copytree(bundled_folder() / "contracts", later / "contracts")
    with monkeypatch.context() as patch:
        patch.setattr("ftenv.database.updates.bundled_folder", lambda: later)
        assert update_in_use() is None
    assert update_in_use()

    monkeypatch.setattr("ftenv.database.updates.__version__", "99")
    status = in_use(ftenv)
    assert status["origin"] == "bundled"
    assert status["set_aside"] == [str(folder)]


def test_a_lock_records_the_update(ftenv, world, lock):
    old = ftenv("update", "--from", world.old, "--allow-older", "--json").json["database"]
    lock("torch", "--gpu", "A100", "--driver", "580")
    recorded = tomllib.loads(Path("ftenv.lock").read_text())["data"]
    assert recorded == {"origin": "published", "digest": old["digest"], "date": old["date"]}


@pytest.mark.parametrize(
    "words", [("--status", "--reset"), ("--sha256", "00"), ("--from", "none.zip"), ("--from", ".")]
)
def test_bad_usage(ftenv, words):
    assert ftenv("update", *words).status == 2
