"""What an update mines from the new releases alone, beside a full refresh of the same index."""

import random
from pathlib import Path

import pytest
from packaging.version import Version

from ftenv.database.database import load_database
from ftenv.maintain.update.mining import mine_new_releases
from support import servers
from support.servers import serve
from support.updates import full_refresh, mine_in_this_process, publish
from support.wheels import build_wheel, uploaded

pytestmark = pytest.mark.lengthy


@pytest.fixture
def server(tmp_path, monkeypatch):
    mine_in_this_process(monkeypatch)
    with serve(tmp_path / "index", dated=True) as server:
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        yield server


def mine(server, old):
    server.requests.clear()
    harvest = mine_new_releases(load_database(old), lambda _: None)
    server.wheels = {path.rpartition("/")[2].removesuffix("-py3-none-any.whl") for path in server.requests}
    return harvest


def update(server, old):
    """Update the database in place, with an empty cache, and return it."""
    for name, text in mine(server, old).files.items():
        (old / name).parent.mkdir(exist_ok=True)
        (old / name).write_text(text)
    return load_database(old)


def assert_as_a_full_refresh(server, old):
    updated = update(server, old)
    full = load_database(full_refresh(server, Path("full").absolute()))
    ours = {name: path.read_text() for name, path in updated.folders.all_files().items()}
    theirs = {name: path.read_text() for name, path in full.folders.all_files().items()}
    for name, text in theirs.items():
        assert ours[name] == text, name
    assert updated.other_contracts == full.other_contracts
    return updated


def ranges(database):
    found = {}
    for contract in database.contracts:
        found[contract.name] = {name: [str(span) for span in spans] for name, spans in contract.when.items()}
    return found


def old_database(server):
    return full_refresh(server, Path("old").absolute(), days_ago=60)


def test_a_lost_name_breaks_just_the_old_releases_that_use_it(server):
    publish(server, "base", "1")
    publish(server, "lib", "1", "kept = lost = 1")
    for number in range(1, 41):
        publish(server, "app", str(number), "from lib import lost" if number < 14 else "import lib", ["lib"])
    old = old_database(server)
    publish(server, "lib", "2", "kept = 1")

    updated = assert_as_a_full_refresh(server, old)
    assert ranges(updated) == {"lib.lost": {"app": ["<14,>=1"], "lib": [">=2"]}}
    assert len([name for name in server.wheels if name.startswith("app-")]) <= 8


def test_a_new_need_is_searched_for_in_few_old_releases(server):
    publish(server, "base", "1")
    for number in range(1, 41):
        publish(server, "lib", str(number), "added = 1" if number >= 27 else "")
    publish(server, "app", "1", "import lib", ["lib"])
    old = old_database(server)
    publish(server, "app", "2", "from lib import added", ["lib"])

    updated = assert_as_a_full_refresh(server, old)
    assert ranges(updated) == {"lib.added": {"app": ["<=2,>=2"], "lib": ["<27"]}}
    assert len([name for name in server.wheels if name.startswith("lib-")]) <= 8


def test_a_contract_leads_to_the_one_old_release_that_no_sample_has(server):
    publish(server, "base", "1")
    publish(server, "lib", "1")
    publish(server, "lib", "2", "brief = 1")
    for number in range(1, 10):
        publish(server, "app", str(number), "from lib import brief" if number == 4 else "", ["lib"])
    old = old_database(server)
    publish(server, "lib", "3")

    updated = assert_as_a_full_refresh(server, old)
    assert ranges(updated) == {"lib.brief": {"app": ["<5,>=4"], "lib": ["<2", ">=3"]}}


def test_a_name_that_returns_in_a_late_patch_or_a_new_release_ends_the_contract_there(server):
    publish(server, "base", "1")
    for version, source in {"1": "back = 1", "2": "", "3": ""}.items():
        publish(server, "lib", version, source)
    publish(server, "app", "1", "from lib import back", ["lib"])
    old = old_database(server)
    publish(server, "lib", "2.1", "back = 1")
    publish(server, "lib", "4", "back = 1")

    updated = assert_as_a_full_refresh(server, old)
    assert ranges(updated)["lib.back"]["lib"] == ["<2.1,>=2", "<4,>=3"]


def test_a_fault_inside_a_third_package_is_inherited_mended_and_dropped(server):
    publish(server, "base", "1", "gone = 1")
    publish(server, "base", "2")
    for version in ("1", "2"):
        publish(server, "lib", version, "", ["base"], files={"lib/heavy.py": "from base import gone"})
    publish(server, "app", "1", "import lib.heavy", ["lib"])
    old = old_database(server)
    publish(server, "lib", "3", "", ["base"], files={"lib/heavy.py": ""})
    publish(server, "app", "2", "import lib.heavy", ["lib"])
    publish(server, "app", "3", "import lib", ["lib"])

    updated = assert_as_a_full_refresh(server, old)
    assert ranges(updated) == {"base.gone": {"app": ["<3,>=1"], "lib": ["<3"], "base": [">=2"]}}


def test_a_guard_keeps_an_old_release_from_a_lost_name(server):
    publish(server, "base", "1")
    publish(server, "lib", "1")
    publish(server, "lib", "2", "old = 1")
    publish(
        server, "app", "1", "import lib\nif Version(lib.__version__) < Version('3'):\n  from lib import old", ["lib"]
    )
    old = old_database(server)
    publish(server, "lib", "3")

    assert ranges(update(server, old)) == {"lib.old": {"app": ["<=1,>=1"], "lib": ["<2"]}}


def test_a_range_that_was_only_sampled_never_blocks(server):
    """A new use outside training gets a wide range. Neither this update nor the next may take it for the true one."""
    publish(server, "base", "1")
    for number in range(1, 10):
        publish(server, "lib", str(number), files={"lib/part.py": "one = other = 1"} if number >= 3 else {})
    publish(server, "app", "1", "from lib.part import one", ["lib"])
    old = old_database(server)
    source = "from lib.part import one\ndef rare():\n  import lib.part\n  lib.part.one\n  lib.part.other"

    for version in ("2", "3"):
        publish(server, "app", version, source, ["lib"])
        contracts = update(server, old).contracts
        assert [str(span) for contract in contracts for span in contract.when["lib"]] == ["<3"]


@pytest.mark.parametrize("use", ["def rare():\n  lib.brief", "lib.brief"])
def test_a_new_use_of_a_name_keeps_a_known_gap_that_samples_would_miss(server, use):
    publish(server, "base", "1")
    for number in range(1, 10):
        publish(server, "lib", str(number), "" if number == 4 else "brief = 1")
    source = "import lib\nfrom lib import brief\n"
    publish(server, "app", "1", source, ["lib"])
    old = old_database(server)
    publish(server, "app", "2", source + use, ["lib"])

    assert ranges(update(server, old)) == {"lib.brief": {"app": ["<=2,>=1"], "lib": ["<5,>=4"]}}


@pytest.mark.parametrize("seed", range(6))
def test_random_histories_give_the_contracts_of_a_full_refresh(server, seed):
    """Each name and keyword is there from some release on or up to one, and so is each use of it."""
    chance = random.Random(seed)
    count = 9

    def lifetime(first):
        turn = chance.randint(1, count)
        return range(1, turn + 1) if chance.random() < 0.5 and turn >= first else range(min(turn, first), count + 1)

    provided = {f"name{number}": lifetime(chance.randint(1, 6)) for number in range(5)}
    used = {name: lifetime(chance.randint(1, 6)) for name in provided}
    takes_size = lifetime(1)

    def release(number):
        keyword = ", size=0" if number in takes_size else ""
        lines = [f"{name} = 1" for name, releases in provided.items() if number in releases]
        publish(server, "lib", str(number), "\n".join([*lines, f"class Engine:\n  def __init__(self{keyword}): ..."]))
        lines = [f"from lib import {name}" for name, releases in used.items() if number in releases]
        source = "\n".join([*lines, "import lib", "lib.Engine(size=1)"])
        publish(server, "app", str(number), source, [f"lib>={chance.randint(1, 3)}"])

    publish(server, "base", "1")
    for number in range(1, 7):
        release(number)
    old = old_database(server)
    for number in range(7, count + 1):
        release(number)

    assert assert_as_a_full_refresh(server, old).contracts


def test_a_newly_yanked_release_is_marked_and_one_that_left_the_index_is_kept(server, monkeypatch):
    for version in ("1", "2", "3"):
        publish(server, "lib", version, requires=["base"])
    publish(server, "base", "1")
    publish(server, "app", "1")
    old = old_database(server)
    (server.root / "simple/lib/lib-1-py3-none-any.whl").unlink()
    listed = servers.listed
    monkeypatch.setattr(servers, "listed", lambda file: {**listed(file), "yanked": file.name.startswith("lib-2")})

    updated = update(server, old)
    assert updated.mined["lib"].yanked == (Version("2"),)
    assert updated.declared("lib").yanked == ("2",)
    assert [need.releases for need in updated.declared("lib").requires] == ["1..3"]
    assert not [path for path in server.requests if path.endswith(".whl")]


def test_a_new_build_is_added_and_one_that_cannot_be_read_is_named(server):
    for name in ("app", "lib", "base"):
        publish(server, name, "1")
    old = old_database(server)
    before = load_database(old).companions["torchvision"]
    tag = "cp312-cp312-manylinux_2_28_x86_64"
    files = {"torchvision/version.py": "__version__ = '0.99.0+cu132'"}
    wheel = build_wheel(server.root / "simple/torchvision", "torchvision", "0.99.0", ["torch==2.99.0"], files, tag)
    uploaded(wheel, "2024-01-01")
    strange = build_wheel(server.root / "simple/triton", "triton", "99.0", tag=tag)

    assert mine(server, old).unreadable == [strange.name]
    *kept, added = update(server, old).companions["torchvision"]
    assert tuple(kept) == before
    assert (added.version, added.cuda) == (Version("0.99.0"), Version("13.2"))
