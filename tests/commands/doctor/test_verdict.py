"""A release that the database does not know is not passed."""

import pytest

from ftenv.database.database import load_database

KNOWN = b"torch==2.10.0\naccelerate==1.16.0\n"
A100 = ("--gpu", "A100", "--driver", "580.65.06")


def doctor(ftenv, pins, *words):
    return ftenv("doctor", "--report", "-", *A100, *words, stdin=pins)


@pytest.mark.parametrize("pin", ["transformers==99.0", "peft==0.13.99", "torchvision==99.0", "trl==99.0.dev0"])
def test_an_unknown_release_is_not_judged(ftenv, pin):
    name, version = pin.split("==")
    ran = doctor(ftenv, KNOWN + pin.encode(), "--json")
    assert ran.status == 0
    assert ran.json["verdict"] == "not judged"
    assert ran.json["not_judged"] == {"releases": {name: version}, "command": "ftenv update"}


@pytest.mark.parametrize("style", ["text", "markdown"])
def test_people_are_told_the_command(ftenv, style):
    ran = doctor(ftenv, b"torch==99.0\ntransformers==99.0", "--format", style)
    assert "Verdict: not judged: the database does not know torch 99.0, transformers 99.0" in ran.out
    assert "`ftenv update`" in ran.out


def test_an_error_stays_the_verdict(ftenv):
    ran = doctor(ftenv, b"torch==2.10.0\npeft==0.15.0\naccelerate==0.31.0\ntrl==99.0", "--json")
    assert ran.status == 1
    assert ran.json["verdict"] == "errors"
    assert ran.json["not_judged"]["releases"] == {"trl": "99.0"}


def test_an_update_is_not_offered_for_what_it_would_not_bring(ftenv):
    thinned = load_database().mined["unsloth"].unread[0]
    pins = f"torch==2.10.0+cu128\nunsloth=={thinned}\npeft==0.13.3.dev0\ntrl==0.0.1\nours==99"
    assert doctor(ftenv, pins.encode(), "--json").json["not_judged"] is None
    assert "ftenv update" not in doctor(ftenv, KNOWN).out
