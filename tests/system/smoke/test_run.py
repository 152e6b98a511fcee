"""From what the ranks wrote to the verdict. Here a script stands for the launch; test_train.py has real ones."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.version import Version

from ftenv.cli.scenarios import smoke_junit
from ftenv.core.errors import InputError
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.launch import LOG_NAME
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.run import REQUIRED, run_smoke
from ftenv.system.smoke.scenarios import SCENARIOS, chosen_scenarios

PYTHON = Interpreter(Path(), "3.11.7", dict.fromkeys(REQUIRED, Version("1")), {})


def run(scenarios, status=None, pulses=(), **endings):
    """An ending is (outcome, detail), or None for a scenario that never ends. Returns the result and the launches."""
    launches = []

    def launcher(_python, plan, script, out, _timeout):
        launches.append([word.partition("=")[2] for word in script if word.startswith("--scenario=")])
        (out / LOG_NAME).touch()
        for rank, pulse in enumerate(pulses):
            usual = {"time": 100, "host": "h", "at": "f (x.py:1)", "communicating": True, "collectives": 9}
            (out / f"rank{rank}.beat").write_text(json.dumps(usual | pulse))
        for name in launches[-1]:
            ending = endings.get(name, ("passed", ""))
            events = [
                {"event": "start"},
                *([{"event": "end", "outcome": ending[0], "detail": ending[1]}] if ending else []),
            ]
            for rank in plan.own_ranks:
                with (out / f"rank{rank}.jsonl").open("a") as file:
                    file.writelines(f"{json.dumps({'scenario': name, 'time': 1, **each})}\n" for each in events)
            if not ending or ending[0] == "failed":
                return 1 if ending else status
        return 0

    result = run_smoke(PYTHON, SmokePlan("cpu", 2), 60, launcher, scenarios=scenarios.split(), keep_going=True)
    if result.log:
        shutil.rmtree(result.log.parent)
    return result, launches


def test_a_run_of_only_skips_fails():
    result, _ = run("devices fp16", fp16=("skipped", "it needs a GPU"))
    assert (result.passed, result.error) == (("devices",), "nothing was proved, as every scenario was skipped")
    assert ElementTree.fromstring(smoke_junit(result, result.error, ()))[0].get("failures") == "1"


def test_the_rest_run_in_a_new_launch():
    result, launches = run("single ddp bf16", ddp=("failed", "<\x1b>"))
    assert (launches, result.passed) == ([["single", "ddp", "bf16"], ["bf16"]], ("single", "bf16"))
    assert ElementTree.fromstring(smoke_junit(result, result.error, ()))[0][1][0].get("message") == "rank 0: <?>"


def test_it_stops_when_one_error_keeps_coming():
    same = ("failed", "ImportError: x")
    result, launches = run("single ddp bf16 resume lora", ddp=same, bf16=same, resume=same, lora=same)
    assert (len(launches), result.skipped) == (3, ("lora: not run after resume failed",))
    assert result.error == "ddp, bf16, resume: rank 0: ImportError: x"


def test_an_exit_of_0_with_no_verdict_is_no_pass():
    assert "status 0 and no verdict from every rank" in run("ddp", status=0, ddp=None)[0].error


@pytest.mark.parametrize(
    ("pulses", "rank", "words"),
    [
        ([], None, "no rank started"),
        ([{}], 1, "rank 1 never started"),
        ([{"time": 50}, {}], 0, "rank 0 fell silent, in f (x.py:1)"),
        ([{}, {"collectives": 8}], 1, "rank 1 kept the others waiting"),
        ([{"communicating": False}, {}], 0, "rank 0 kept the others waiting"),
        ([{}, {}], None, "no rank is behind the others"),
    ],
)
def test_who_hangs(pulses, rank, words):
    (ddp,) = run("ddp", pulses=pulses, ddp=None)[0].scenarios
    assert (ddp.rank, ddp.detail.startswith(f"no result within 60 s: {words}")) == (rank, True)


def test_features_choose_the_scenarios():
    usual = set(chosen_scenarios((), {"lora"}))
    assert set(chosen_scenarios((), {"fsdp", "qlora", "deepspeed"})) - usual == {
        *("qlora", "fsdp1", "fsdp-qlora", "zero2", "zero3")
    }
    assert chosen_scenarios((), ()) == chosen_scenarios(["all"], {"lora"}) == tuple(SCENARIOS)
    assert chosen_scenarios(["zero3", "ddp"], {"lora"}) == ("devices", "ddp", "zero3")
    with pytest.raises(InputError, match="zero3"):
        chosen_scenarios(["zero-3"], ())


def test_the_payload_knows_the_same_scenarios():
    from ftenv.system.images.smoke.train import SCENARIOS

    assert list(SCENARIOS) == list(SCENARIOS)


def test_a_terminal_gets_a_table(ftenv, venv, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    python = venv({"torch/__init__.py": "raise OSError('[red]')"}, torch="2.5.1", transformers="4", accelerate="1")
    ran = ftenv("smoke", "--python", python, "--scenario", "ddp", "--json")
    shutil.rmtree(Path(ran.json["log"]).parent)
    assert ("\x1b[?25l" in ran.err, "not run after devices failed" in ran.err, "[red]" in ran.err) == (True,) * 3
