"""A lock that no longer answers its request passes neither `lock --check` nor `sync`."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from ftenv.core.pin import Pin
from ftenv.readers.lockfile import lock_text, read_lock, requirements_text

pytestmark = pytest.mark.lengthy
A100 = ("--gpu", "A100", "--driver", "580.65.06")
HASHES = ("sha256:" + "0" * 64,)


def without(name):
    return lambda pins: [pin for pin in pins if pin.name != name]


def adding(pin):
    return lambda pins: [*pins, pin]


def redirected(pins):
    return [
        replace(pin, url="git+https://other.test/left@main", hashes=()) if pin.name == "left" else pin for pin in pins
    ]


EDITS = {
    "it lacks left, which is requested": without("left"),
    "it lacks accelerate, which is requested": without("accelerate"),
    "extra comes from https://other.test/x.whl with no hash": adding(Pin("extra", url="https://other.test/x.whl")),
    "nothing asks for extra @ git+": adding(Pin("extra", url="git+https://other.test/x@main", via=("torch",))),
    "nothing asks for extra==1": adding(Pin("extra", "1", hashes=HASHES)),
    "left is locked twice": adding(Pin("left", "2", hashes=HASHES)),
    "nothing asks for left @ git+": redirected,
}


def test_both_files_edited_alike(ftenv, lock):
    lock("left", "transformers", *A100)
    made = read_lock(Path("ftenv.lock"))
    for reason, edit in EDITS.items():
        edited = replace(made, packages=tuple(edit(made.packages)))
        Path("ftenv.lock").write_text(lock_text(edited))
        Path("requirements.lock.txt").write_text(requirements_text(edited))
        for words in (("lock", "--check"), ("sync",)):
            ran = ftenv(*words)
            assert ran.status == 1, reason
            assert reason in ran.out + ran.err
    assert not Path(".venv").exists()


def test_a_pylock_is_checked_and_kept_in_step(ftenv, lock):
    lock("left", *A100, "--format", "pylock")
    old = Path("pylock.toml").read_text()
    assert ftenv("lock", "--check").status == 0
    lock("right")
    new = Path("pylock.toml").read_text()
    assert 'name = "right"' in new
    for stale in (old, new.replace('sha256 = "', 'sha256 = "0'), new.replace("==3.", "==2."), new + "["):
        Path("pylock.toml").write_text(stale)
        assert ftenv("lock", "--check", "--json").json["stale"] == ["pylock.toml does not match ftenv.lock"]


def test_sync_refuses_a_lock_whose_files_have_changed(ftenv, lock):
    Path("r.txt").write_text("left")
    lock("r.txt", *A100)
    Path("r.txt").write_text("left\nright")
    refused = ftenv("sync", "--json")
    assert refused.status == 1
    assert "right is new" in refused.json["findings"][0]["cause"]
    forced = ftenv("sync", "--force", "--json")
    assert forced.status == 0
    assert "lock-stale" in forced.ids
    assert "the lock is stale" in ftenv("build", "--dockerfile-only").out


def test_sync_warns_of_what_a_flag_may_have_overridden(ftenv, lock):
    Path("ftenv.toml").write_text('requirements = ["right"]')
    lock("left", *A100)
    ran = ftenv("sync", "--json")
    assert ran.status == 0
    assert "lock-stale" in ran.ids


def test_sync_takes_a_lock_that_was_copied_alone(ftenv, lock):
    Path("r.txt").write_text("left")
    lock("r.txt", *A100)
    Path("r.txt").unlink()
    ran = ftenv("sync", "--json")
    assert ran.status == 0
    assert ran.json["not_checked"][0]["subject"] == "whether the lock is stale"


def test_a_stored_lock_with_a_token_opens_and_fails_the_check(ftenv, lock, index):
    lock(f"left @ {index.url}/simple/left/left-1.0-py3-none-any.whl", *A100)
    for path in (Path("ftenv.lock"), Path("requirements.lock.txt")):
        path.write_text(path.read_text().replace(".whl", ".whl?token=sesame99"))
    checked = ftenv("lock", "--check")
    synced = ftenv("sync")
    assert checked.status == 1
    assert "it holds a secret" in checked.out
    assert synced.status == 0
    assert "sesame99" not in checked.out + synced.err


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("requirements.lock.txt", ("lock", "left", *A100)),
        ("pylock.toml", ("lock", "left", *A100, "--format", "pylock")),
        ("index.html", ("matrix", "html", "-o", "index.html")),
        ("train.py", ("smoke", "--junit", "train.py")),
        ("results.json", ("build", "--matrix", "m.toml", "-o", ".")),
    ],
)
def test_a_file_that_ftenv_did_not_write_is_never_replaced(ftenv, index, name, words):
    Path("m.toml").write_text(
        'repository = "a/b"\nrequirements = ["left"]\nflavors.a = {}\ntargets.b = {gpu = "T4", python-version = "3.11"}'
    )
    Path(name).write_text('created-by = "hand"')
    ran = ftenv(*words)
    assert ran.status == 2
    assert "was not written by ftenv" in ran.err
    assert Path(name).read_text() == 'created-by = "hand"'
    assert not Path("ftenv.lock").exists()


def test_another_tools_pylock_is_left_alone(ftenv, lock):
    Path("pylock.toml").write_text('created-by = "uv"')
    lock("left", *A100)
    assert ftenv("lock", "--check").status == 0
    assert Path("pylock.toml").read_text() == 'created-by = "uv"'
