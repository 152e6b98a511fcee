import datetime
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.database import parsed
from ftenv.database.database import load_database
from ftenv.database.folders import bundled_folder
from ftenv.judge.evaluator.evaluate import evaluate
from support.explain import explained, traceback
from support.judge import ids, judge


def without_rules(pins, **options):
    packages = {name: Version(version) for name, version in (pin.split("==") for pin in pins.split())}
    return evaluate(Environment(packages, **options), Target(), replace(load_database(), rules=())).errors


@pytest.mark.parametrize(
    ("pins", "name", "fix"),
    [
        ("peft==0.15.0 accelerate==0.25.0", "clear_device_cache", "Use accelerate 0.32.0; or use peft 0.14.0."),
        ("datasets==2.14.6 pyarrow==21.0.0", "PyExtensionType", "Use pyarrow 20.0.0; or use datasets 2.14.7."),
        ("transformers==4.33.0 accelerate==1.0.0", "Accelerator(dispatch_batches=)", "Use accelerate 0.34.2;"),
        ("transformers==4.45.0.dev0 accelerate==0.25.0", "accelerate>=0.26.0", "Use accelerate 0.26.0;"),
        ("trl==0.11.4 transformers==5.0.0", "Trainer(tokenizer=)", "Use transformers 4.57.6;"),
        ("accelerate==0.20.3 setuptools==82.0.0", "pkg_resources", "or use accelerate 0.21.0."),
    ],
)
def test_contracts_alone_catch(pins, name, fix):
    (error,) = without_rules(pins)
    assert name in error.cause
    assert fix in error.fix
    assert error.evidence[-1].kind == "derived"


@pytest.mark.parametrize(
    "pins",
    [
        "peft==0.13.2 transformers==4.36.2 accelerate==0.21.0",
        "transformers==4.51.3 torch==2.1.2",  # torch 2.1 has float8 types, though its stubs do not
        "accelerate==1.16.0 numpy==2.5.0",  # its stubs are in a syntax that Python 3.11 cannot parse
    ],
)
def test_plausible_is_not_broken(pins):
    assert judge(pins).errors == ()


def test_an_undeclared_import_counts_only_where_the_list_is_whole():
    pins = "torch==2.0.1 numpy==1.26.4 bitsandbytes==0.41.1"
    assert ids(without_rules(pins, complete=True)) == ["contract-bitsandbytes-undeclared-scipy"]
    assert without_rules(pins) == ()
    assert without_rules(f"{pins} scipy==1.11.0", complete=True) == ()


def test_explain_does_not_blame_an_undeclared_package_that_is_listed():
    log = traceback("ModuleNotFoundError: No module named 'pkg_resources'", "accelerate/utils/imports.py:<module>:x")
    undeclared = "contract-accelerate-undeclared-setuptools"
    assert undeclared in ids(explained(log, accelerate="0.17.1"))
    assert undeclared not in ids(explained(log, accelerate="0.17.1", setuptools="82.0.0"))


def test_a_rule_for_the_same_fault_speaks_alone():
    assert ids(judge("peft==0.15.0 accelerate==0.25.0").errors) == ["peft-accelerate-clear-device-cache"]


@pytest.mark.parametrize("pin", ["transformers==99.0", "transformers==2.0.0"])
def test_a_release_outside_the_database_is_not_checked(pin):
    assert pin.replace("==", " ") in [each.subject for each in judge(f"{pin} accelerate==0.16.0").not_checked]


@pytest.mark.parametrize(("days", "old"), [(60, False), (61, True)])
def test_doctor_says_when_its_data_is_old(ftenv, days, old):
    shutil.copytree(bundled_folder() / "contracts", "data/contracts")
    for path in Path("data/contracts").glob("*.toml"):
        header, _, rest = path.read_text().split("\n", 2)
        path.write_text(f"{header}\nread = {datetime.date.today() - datetime.timedelta(days)}\n{rest}")
    ran = ftenv("doctor", "--report", "-", "--json", "--matrices", Path("data").absolute(), stdin=b"torch==2.5.1")
    assert ran.status == 0
    assert ran.json["database"]["old"] == old
    assert (f"{days} days old" in ran.err) == old
    assert ("Run `ftenv update`." in ran.err) == old


def test_a_frameworks_own_version_check_blocks_where_it_declares_less():
    errors = without_rules("llamafactory==0.9.2 transformers==4.47.1")
    assert [error.title for error in errors] == ["llamafactory 0.9.2 refuses transformers 4.47.1"]


def test_an_unread_release_between_two_broken_ones_is_broken_and_says_how_that_is_known():
    (error,) = without_rules("unsloth==2025.7.5 transformers==5.0.0")
    assert "unsloth 2025.7.5 itself was not read" in error.cause
    assert "unsloth 2025.7.3 and 2025.7.8" in error.evidence[-1].source


def test_an_unread_release_after_the_last_broken_one_is_only_not_checked():
    assert without_rules("unsloth==2025.8.10 transformers==5.0.0")
    assert not without_rules("unsloth==2025.9.7 transformers==5.0.0")
    assert not without_rules("unsloth==2025.9.1 transformers==5.0.0")
    reasons = {each.subject: each.reason for each in judge("unsloth==2025.9.1").not_checked}
    assert "2025.8.10 and 2025.9.7" in reasons["unsloth 2025.9.1"]


def test_a_plain_stack_reads_no_frameworks_file(ftenv, tmp_path, monkeypatch):
    read = []
    read_bytes = parsed.read_bytes
    monkeypatch.setattr(parsed, "read_bytes", lambda path: read.append(path) or read_bytes(path))
    (tmp_path / "own/rules").mkdir(parents=True)  # a folder of one's own is loaded anew
    pins = b"torch==2.5.1\ntransformers==4.45.0\naccelerate==0.25.0"
    ran = ftenv("doctor", "--report", "-", "--json", "--matrices", tmp_path / "own", stdin=pins)
    assert ran.status == 1
    names = {path.stem for path in read if path.parent.name in ("contracts", "diagnosis", "declared")}
    assert "transformers" in names
    assert names.isdisjoint(load_database().packages.frameworks)


def test_a_fix_takes_neither_an_unread_framework_nor_an_older_one(ftenv):
    ran = ftenv("doctor", "--report", "-", "--json", stdin=b"unsloth==2025.7.5\ntransformers==5.0.0")
    (fix,) = [each["fix"] for each in ran.json["findings"] if each["id"] == "contract-unsloth-transformers"]
    chosen = Version(fix.rpartition("unsloth==")[2])
    assert chosen > Version("2025.7.5")
    assert chosen in load_database().releases("unsloth")


def test_a_frameworks_development_build_breaks_only_what_both_its_neighbours_do():
    assert without_rules("llamafactory==0.9.2 transformers==4.46.1")
    assert not without_rules("llamafactory==0.9.2.dev0 transformers==4.46.1")
