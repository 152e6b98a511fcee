"""Locking again, checking, and where the request comes from."""

import shutil
import tomllib
from pathlib import Path

import pytest

from ftenv.core.record import from_data, to_data
from ftenv.database.database import load_database
from ftenv.readers.config import read_config
from ftenv.readers.lockfile import lock_text, read_lock
from support.nvml import H100, V100
from support.servers import serve
from support.wheels import build_all

pytestmark = pytest.mark.lengthy
A100 = ("--gpu", "A100", "--driver", "580.65.06")


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def test_pins_stay_until_they_are_upgraded(lock, tmp_path, monkeypatch):
    def versions(*words):
        pins = lock(*words)
        return pins["left"], pins["right"]

    build_all(tmp_path / "own/simple", {"torch": {"2.16.0": []}, "left": {"1": []}, "right": {"1": []}})
    with serve(tmp_path / "own") as own:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{own.url}/simple")
        assert versions("left", "right", *A100) == ("1", "1")
        build_all(tmp_path / "own/simple", {"torch": {"9.0": []}, "left": {"2": []}, "right": {"2": []}})
        assert versions() == ("1", "1")
        assert versions("--upgrade", "Left") == ("2", "1")
        assert "left 1 -> 2" in lock.last.out
        assert versions("--upgrade") == ("2", "2")
        assert lock("--upgrade", "torch")["torch"] == "2.16.0"  # 9.0 is not known to run


def test_locking_again_changes_no_byte(lock):
    lock("torch==2.2.2", "transformers<=4.46.2", "bitsandbytes==0.41.1", "--with=fsdp", *A100, "--python-version=3.11")
    first = Path("ftenv.lock").read_text()
    lock()
    assert Path("ftenv.lock").read_text() == first


def test_a_reason_goes_when_the_package_that_caused_it_moves(lock):
    Path("limits.txt").write_text("torch==2.2.2\nnumpy")
    lock("-r", "limits.txt", *A100)
    Path("limits.txt").write_text("torch\nnumpy")
    stored = read_lock(Path("ftenv.lock"))
    assert "torch-numpy2-unavailable" in [decision.rule for decision in stored.decisions]
    lock()

    assert lock("--upgrade", "torch")["numpy"] == "1.26.4"
    assert "torch-numpy2-unavailable" not in [decision.rule for decision in read_lock(Path("ftenv.lock")).decisions]


def test_a_kept_pin_moves_when_a_rule_now_forbids_it(lock):
    Path("r.txt").write_text("transformers==4.46.2")
    lock("r.txt", *A100)
    Path("r.txt").write_text("transformers>=4.46.2,<4.48")
    assert lock()["transformers"] == "4.46.2"
    assert lock("--with", "fsdp")["transformers"] == "4.47.1"


def test_a_detected_target_is_detected_again_and_a_named_one_is_kept(ftenv, lock, gpus, monkeypatch):
    gpus(H100, driver="580.95.05", cuda=13000)
    assert lock("torch")["torch"] == "2.16.0"
    gpus(V100, driver="580.95.05", cuda=13000)
    assert lock()["torch"] == "2.10.0"
    monkeypatch.setenv("STUB_FAIL_nvmlInitWithFlags", "12")
    lock()
    assert "Target: 1 x Tesla V100" in lock.last.out
    lock("--gpu", "T4", "--driver", "535")
    gpus(H100)
    lock()
    assert "Target: 1 x T4, driver 535" in lock.last.out
    lock("--gpu", "auto")
    assert "Target: 1 x NVIDIA H100 80GB HBM3, driver 550" in lock.last.out
    monkeypatch.setenv("STUB_FAIL_nvmlInitWithFlags", "12")
    lock()
    assert "Target: 1 x NVIDIA H100" in lock.last.out
    assert ftenv("lock", "--gpu", "auto").status == 2


def test_ftenv_toml_holds_the_same_intent_and_flags_win(lock):
    Path("r.txt").write_text("left")
    Path("ftenv.toml").write_text(
        'requirements = ["transformers<5"]\nfiles = ["r.txt"]\nwith = ["qlora"]\n'
        '[target]\ninstance = "g5.xlarge"\ndriver = "535"\npython-version = "3.12"\n'
    )
    pins = lock()
    assert pins["transformers"] == "4.57.6"
    assert pins["left"] == "1.0"
    assert "bitsandbytes" in pins
    lock("--gpu", "L4")
    assert "1 x L4, driver 535, x86_64, glibc 2.28, Python 3.12" in lock.last.out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[target]\npython-version = 3.10", "Expected `str | null`, got `float` - at `target.python-version`"),
        ('requirements = [\n"torch",\n"peft=1",\n]', "ftenv.toml, line 3: 'peft=1' is not a requirement"),
        ("requirments = []", "unknown field `requirments`"),
        ("\nwith = [", "not valid TOML"),
        ('\nwith =\N{NO-BREAK SPACE}["qlora"]', r"line 2, column 7): 'with =\xa0["),
        ("format = 2", "has format 2"),
    ],
)
def test_a_bad_ftenv_toml(ftenv, text, message):
    Path("ftenv.toml").write_text(text)
    ran = ftenv("lock", *A100)
    assert ran.status == 2
    assert message in ran.err


def test_a_pyproject_is_used_only_if_it_trains(lock):
    Path("pyproject.toml").write_text('[project]\nname = "x"\nversion = "1"\ndependencies = ["left"]')
    assert "left" not in lock(*A100)
    Path("ftenv.lock").unlink()
    edit("pyproject.toml", '"left"', '"left", "Torch==2.8.0"')
    assert lock(*A100) == {"left": "1.0", "torch": "2.8.0"}


def test_markers_are_read_for_the_target(lock):
    Path("r.txt").write_text('torch==2.5.1; python_version < "3.11"\ntorch==2.8.0; python_version >= "3.11"')
    assert lock("r.txt", *A100, "--python-version", "3.10")["torch"] == "2.5.1"


class TestCheck:
    @pytest.fixture(autouse=True)
    def locked(self, lock, index, monkeypatch):
        Path("r.txt").write_text("transformers>=4.46,<4.47\n")
        lock("-r", "r.txt", "--with", "fsdp", *A100)
        index.requests.clear()
        yield
        assert index.requests == []

    def test_passes_from_a_copy_on_another_machine(self, ftenv, gpus, tmp_path):
        gpus(V100)
        Path("r.txt").write_text("# a comment\ntransformers <4.47, >=4.46\n")
        shutil.copytree(tmp_path, "copy")
        assert ftenv("lock", "--check", "-o", "copy").status == 0

    def test_stale(self, ftenv):
        def staleness(*words):
            ran = ftenv("lock", "--check", "--json", *words)
            assert ran.status == 1
            return " ".join(ran.json["stale"])

        assert "is now 1 x H100" in staleness("--gpu", "H100")
        assert "qlora is new" in staleness("--with", "qlora")
        edit("requirements.lock.txt", "torch==", "torch>=")
        assert "does not match ftenv.lock" in staleness()
        Path("r.txt").write_text("transformers>=4.46,<4.47\npeft\n")
        assert "peft is new" in staleness()

    def test_known_bad(self, ftenv):
        edit("ftenv.lock", 'name = "transformers"\nversion = "4.46.1"', 'name = "transformers"\nversion = "4.46.2"')
        edit("requirements.lock.txt", "transformers==4.46.1", "transformers==4.46.2")
        ran = ftenv("lock", "--check", "--json")
        assert ran.status == 1
        assert ran.json["stale"] == []
        assert ran.ids[0] == "transformers-fsdp-no-sync-inverted"


@pytest.mark.parametrize(
    ("text", "message"), [("format = 3", "has format 3"), ("<<<<<<< HEAD", "not valid TOML"), ("", "missing required")]
)
def test_an_unreadable_lock_is_not_overwritten(ftenv, text, message):
    Path("ftenv.lock").write_text(text)
    ran = ftenv("lock", *A100)
    assert ran.status == 2
    assert Path("ftenv.lock").read_text() == text
    assert message in ran.err


def test_a_format_1_lock_opens_whole(ftenv):
    folder = Path(__file__).with_name("format1")
    assert lock_text(read_lock(folder / "ftenv.lock")) == (folder / "ftenv.lock").read_text()
    assert ftenv("lock", "--check", "-o", folder, "--json").json["stale"] == []


def test_a_format_1_config_and_rule_open_whole():
    folder = Path(__file__).with_name("format1")
    (rule,) = (each for each in load_database(folder).rules if each.id == "team-rule")
    for found, name in ((read_config(folder / "ftenv.toml.txt"), "ftenv.toml.txt"), (rule, "rules/team-rule.toml")):
        stored = tomllib.loads((folder / name).read_text())
        assert found == from_data(stored, type(found))
        assert stored.keys() - {"format", "resolver"} <= to_data(found).keys()
