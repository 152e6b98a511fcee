"""From what the ranks wrote to the verdict. Here a script stands for the launch; test_train.py has real ones."""

import json
import queue
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.version import Version

from ftenv.cli.scenarios import smoke_junit
from ftenv.core.errors import InputError
from ftenv.core.secrets.variables import watch
from ftenv.database.scenarios import IN_EVERY_SCENARIO, SCENARIOS
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.launch import LOG_NAME
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.run import run_smoke
from ftenv.system.smoke.scenarios import chosen_scenarios, promised_scenarios, refuse_unknown, verifying_scenarios

PYTHON = Interpreter(Path(), "3.11.7", dict.fromkeys(IN_EVERY_SCENARIO, Version("1")), {})


def write_event(out, plan, scenario, **fields):
    """Write the same event for each rank."""
    line = json.dumps({"scenario": scenario, "time": 1, **fields})
    for rank in plan.own_ranks:
        with (out / f"rank{rank}.jsonl").open("a") as file:
            file.write(f"{line}\n")


def run(scenarios, status=None, heartbeats=(), **endings):
    """Return the result, and the scenarios of each launch.

    An ending is (outcome, detail), or None for a scenario that never ends. Then the launch ends with `status`.
    """
    launches = []

    def launcher(_python, plan, script, out, _timeout):
        names = [word.removeprefix("--scenario=") for word in script if word.startswith("--scenario=")]
        launches.append(names)
        (out / LOG_NAME).touch()
        for rank, heartbeat in enumerate(heartbeats):
            usual = {"time": 100, "host": "h", "at": "f (x.py:1)", "communicating": True, "collectives": 9}
            (out / f"rank{rank}.beat").write_text(json.dumps(usual | heartbeat))
        for name in names:
            write_event(out, plan, name, event="start")
            ending = endings.get(name, ("passed", ""))
            if ending is None:
                return status
            outcome, detail = ending
            write_event(out, plan, name, event="end", outcome=outcome, detail=detail)
            if outcome == "failed":
                return 1
        return 0

    result = run_smoke(PYTHON, SmokePlan("cpu", 2), 60, launcher, scenarios=scenarios.split(), keep_going=True)
    if result.log:
        shutil.rmtree(result.log.parent)
    return result, launches


def test_a_run_of_only_skips_fails():
    result, _ = run("devices fp16", fp16=("skipped", "it needs a GPU"))
    assert result.passed == ("devices",)
    assert result.error == "nothing was proved, as every scenario was skipped"
    assert ElementTree.fromstring(smoke_junit(result, result.error, ()))[0].get("failures") == "1"


def test_the_rest_run_in_a_new_launch():
    result, launches = run("single ddp bf16", ddp=("failed", "<\x1b>"))
    assert launches == [["single", "ddp", "bf16"], ["bf16"]]
    assert result.passed == ("single", "bf16")
    assert ElementTree.fromstring(smoke_junit(result, result.error, ()))[0][1][0].get("message") == "rank 0: <?>"


def test_flaws_are_failures_that_hide_nothing_and_cost_no_launch():
    flaws = {"accum-plain": ("flawed", "summed"), "sft-eos": ("flawed", "masked")}
    result, launches = run("accum-plain sft-eos zero2", **flaws)
    assert len(launches) == 1
    assert result.passed == ("zero2",)
    assert result.error == "accum-plain: summed; sft-eos: masked"
    assert result.has_only_flaws


def test_a_flaw_and_a_crash_do_not_make_a_run_hopeless():
    endings = {"accum-plain": ("flawed", "summed"), "bf16": ("failed", "OSError")}
    result, launches = run("accum-plain bf16 lora", **endings)
    assert launches[1:] == [["lora"]]
    assert [scenario.name for scenario in result.failed] == ["accum-plain", "bf16"]
    assert not result.has_only_flaws


def test_flaws_are_sought_by_default_and_to_verify_but_for_an_image_only_by_feature():
    finders = {"accum-plain", "sft-eos"}
    assert finders < set(chosen_scenarios((), {"lora"}))
    assert finders < set(verifying_scenarios(()))
    assert finders.isdisjoint(promised_scenarios(()))
    assert "accum-plain" in promised_scenarios({"grad-accum"})


def test_it_stops_when_one_error_keeps_coming():
    same = ("failed", "ImportError: x")
    result, launches = run("single ddp bf16 resume lora", ddp=same, bf16=same, resume=same, lora=same)
    assert len(launches) == 3
    assert result.skipped == ("lora: not run after resume failed",)
    assert result.error == "ddp, bf16, resume: rank 0: ImportError: x"


def test_an_exit_of_0_with_no_verdict_is_no_pass():
    assert "status 0 and no verdict from every rank" in run("ddp", status=0, ddp=None)[0].error


@pytest.mark.parametrize(
    ("heartbeats", "rank", "words"),
    [
        ([], None, "no rank started"),
        ([{}], 1, "rank 1 never started"),
        ([{"time": 50}, {}], 0, "rank 0 fell silent, in f (x.py:1)"),
        ([{}, {"collectives": 8}], 1, "rank 1 kept the others waiting"),
        ([{"communicating": False}, {}], 0, "rank 0 kept the others waiting"),
        ([{}, {}], None, "no rank is behind the others"),
    ],
)
def test_who_hangs(heartbeats, rank, words):
    (ddp,) = run("ddp", heartbeats=heartbeats, ddp=None)[0].scenarios
    assert ddp.rank == rank
    assert ddp.detail.startswith(f"no result within 60 s: {words}")


def test_features_choose_the_scenarios():
    usual = set(chosen_scenarios((), {"lora"}))
    sharded = set(chosen_scenarios((), {"fsdp", "qlora", "deepspeed"}))
    assert sharded - usual == {"qlora", "fsdp1", "fsdp-qlora", "zero2", "zero3"}
    assert chosen_scenarios((), ()) == tuple(SCENARIOS)
    assert chosen_scenarios(["all"], {"lora"}) == tuple(SCENARIOS)
    assert chosen_scenarios(["zero3", "ddp"], {"lora"}) == ("devices", "ddp", "zero3")
    with pytest.raises(InputError, match="zero3"):
        refuse_unknown(["zero-3"], {})


def test_the_payload_knows_the_same_scenarios():
    from ftenv.system.images.smoke import train

    assert list(train.SCENARIOS) == list(SCENARIOS)


def test_a_terminal_gets_a_table(ftenv, venv, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    python = venv({"torch/__init__.py": "raise OSError('[red]')"}, torch="2.5.1", transformers="4", accelerate="1")
    ran = ftenv("smoke", "--python", python, "--scenario", "ddp", "--json")
    shutil.rmtree(Path(ran.json["log"]).parent)
    assert "\x1b[?25l" in ran.err
    assert "not run after devices failed" in ran.err
    assert "[red]" in ran.err


def test_the_watcher_is_not_shown_a_watched_variable(monkeypatch):
    monkeypatch.setenv("CORP_INDEX", "Ab1Cd2Ef3Gh4")
    watch("${CORP_INDEX}")
    shown = queue.Queue()
    details = []

    def launcher(_python, plan, _script, out, _timeout):
        write_event(out, plan, "ddp", event="end", outcome="skipped", detail="no answer from Ab1Cd2Ef3Gh4")
        while not any(details):
            (ddp,) = shown.get(timeout=10)
            details.append(ddp.detail)
        return 0

    run_smoke(PYTHON, SmokePlan("cpu", 2), 60, launcher, scenarios=["ddp"], watcher=shown.put)
    assert details[-1] == "no answer from ${CORP_INDEX}"
