import errno
import subprocess
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ftenv import api
from support.wheels import build_wheel

V100 = api.Target(gpu="V100", driver="580.65.06")
RULE = """
id = "team-rule"
severity = "error"
category = "version"
title = "it fails here"
cause = "We saw it fail."
fix = "Use another."
evidence = [{{ kind = "reported", source = "our tracker" }}]
when.packages.peft = ["{span}"]
"""


def test_doctor_and_explain():
    assert [each.id for each in api.doctor(report="torch==2.16.0", target=V100).errors] == ["torch-gpu-unsupported"]
    (cause, *_) = api.explain("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB").findings
    assert "memory" in cause.title


@pytest.mark.lengthy
def test_lock_sync_and_smoke(index):
    locked = api.lock("left", features=["lora"], target=V100, folder=Path("-my lock"))
    assert locked.packages["torch"] == "2.10.0"
    assert api.sync("-my lock").packages == locked.packages
    assert api.lock("right", folder="-my lock", check=True).stale[0] == "requirements: right is new"
    result = api.smoke("-my lock", scenarios=["ddp"])  # its torch is an empty stand-in
    assert result.ok is False
    assert [each.outcome for each in result.scenarios] == ["failed", "skipped"]


def test_diff():
    Path("a.txt").write_text("torch==2.10.0\npeft==0.14.0")
    Path("b.txt").write_text("torch==2.16.0")
    result = api.diff("a.txt", Path("b.txt"), target=V100)
    assert result.packages == (api.Change("torch", "2.10.0", "2.16.0"),)
    assert result.not_compared == ("peft",)
    assert [each.id for each in result.appeared if each.severity == "error"] == ["torch-gpu-unsupported"]
    assert result.suspects[0].name == "torch"


@pytest.mark.lengthy
def test_bisect(index):
    wheel = build_wheel(Path.cwd(), "left", "2.0")
    Path("a.txt").write_text("torch==2.5.1\nleft==1.0")
    Path("b.txt").write_text(f"torch==2.5.1\nleft @ {wheel.as_uri()}")
    code = "from importlib.metadata import version; print('loss', version('left'))"
    result = api.bisect("a.txt", "b.txt", ["python", "-c", code], number="loss", tolerance=0)
    assert result.exact
    assert [(each.change.name, each.change.before) for each in result.culprits] == [("left", "1.0")]
    assert result.trials == 2
    assert api.sync(Path(result.lock).parent).packages["left"] == "1.0"


def test_failures_carry_the_exit_status_and_findings(index):
    with pytest.raises(api.Error, match="no stack") as caught:
        api.lock("torch==2.16.0", target=api.Target(gpu="K80"))
    assert caught.value.status == 1
    assert caught.value.findings[0].category == "hardware"
    with pytest.raises(api.Error, match="run `ftenv lock` first") as caught:
        api.build()
    assert caught.value.status == 2


def test_a_call_starts_no_process_and_prints_nothing(monkeypatch, capfd):
    def refuse(*arguments, **_):
        raise AssertionError(f"a process was started: {arguments}")

    monkeypatch.setattr(subprocess, "Popen", refuse)
    Path("ftenv.toml").write_text("not TOML")  # of which the command line warns
    assert api.doctor(report="torch==2.16.0", target=V100).errors
    assert api.explain("torch.OutOfMemoryError: CUDA out of memory.").findings
    assert capfd.readouterr() == ("", "")


@pytest.mark.lengthy
def test_calls_from_several_threads_keep_apart_and_print_nothing(index, capfd):
    def work(package):
        locked = api.lock(package, "transformers", target=V100, folder=package)
        synced = api.sync(package)
        assert api.doctor(synced.python, target=V100).errors == ()
        assert not api.smoke(package, scenarios=["single"]).ok
        assert synced.packages == locked.packages
        return locked.packages

    with ThreadPoolExecutor() as pool:
        left, peft = pool.map(work, ["left", "peft"])
    assert "left" in left
    assert "peft" not in left
    assert "peft" in peft
    assert "left" not in peft
    assert capfd.readouterr() == ("", "")


def test_a_string_is_one_value():
    with_a_list = api.doctor(report="transformers==4.46.2", features=["fsdp"])
    assert with_a_list.errors
    assert api.doctor(report="transformers==4.46.2", features="FSDP") == with_a_list


def test_a_users_database_is_read_again_for_each_call(monkeypatch):
    rule = Path("ours/rules/team-rule.toml")
    rule.parent.mkdir(parents=True)
    monkeypatch.setenv("FTENV_MATRICES", "ours")
    for span, ids in (("==0.22.0", ["team-rule"]), ("==0.21.0", [])):
        rule.write_text(RULE.format(span=span))
        assert [finding.id for finding in api.doctor(report="peft==0.22.0").errors] == ids


def test_no_result_or_error_holds_a_secret():
    token = "hf_" + "aB3" * 12
    script = Path(f"{token}.py")
    script.write_text("import transformers\ntransformers.TrainingArguments('out', bf16=True)")
    shown = repr(api.doctor(report="torch==2.2.2", script=script, target=V100).errors)
    assert ".py, line 2" in shown
    assert token not in shown
    with pytest.raises(api.Error, match="cannot read") as caught:
        api.lock(files=[f"{token}.txt"], target=V100)
    assert token not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


def test_a_variable_that_one_call_takes_for_a_secret_is_not_one_in_the_next(index, monkeypatch):
    monkeypatch.setenv("WHEELS", "house1234")
    Path("r.txt").write_text("--find-links ./${WHEELS}\n--extra-index-url http://127.0.0.1:1/${WHEELS}\n-r none.txt")
    with pytest.raises(api.Error, match=r"none\.txt"):
        api.lock(files=["r.txt"], target=V100)
    with pytest.raises(api.Error, match="house1234"):
        api.lock(files=["house1234.txt"], target=V100)


def test_a_failure_of_the_system_is_an_error_too(monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("ftenv.commands.sync.open_database", full_disk)
    with pytest.raises(api.Error, match="No space left") as caught:
        api.sync()
    assert caught.value.status == 1
