"""Where a request's packages are found, and what the lock records of it."""

from pathlib import Path

from ftenv.commands.lock.reading import find_origin, read_request
from ftenv.commands.lock.request import LockRequest
from ftenv.commands.lock.stored import stored_request
from ftenv.database.database import load_database

PACKAGES = load_database().packages


def record_of(request):
    origin = find_origin(request, None, PACKAGES)
    request, wanted = read_request(request, origin, None, load_database())
    return stored_request(request, origin, wanted)


def test_the_default_packages_are_the_databases():
    record = record_of(LockRequest())
    assert record.specs == ()
    assert record.requirements == tuple(sorted(PACKAGES.default))


def test_a_project_that_ftenv_toml_names_as_editable():
    Path("setup.py").write_text("import setuptools")
    Path("ftenv.toml").write_text('requirements = ["-e ."]')
    assert record_of(LockRequest()).specs == ("-e .",)


def test_a_flag_that_is_switched_off_wins_over_ftenv_toml():
    Path("ftenv.toml").write_text('latest = true\nwith = ["qlora"]')
    assert record_of(LockRequest()).latest
    record = record_of(LockRequest(latest=False, features=()))
    assert not record.latest
    assert record.features == ()
