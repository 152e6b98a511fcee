from pathlib import Path

import pytest

from support.explain import traceback

REMOVED = traceback("TypeError: SFTTrainer.__init__() got an unexpected keyword argument 'tokenizer'", "a.py:f:g()")
NO_KERNEL = b"RuntimeError: CUDA error: no kernel image is available\n\ntorch==2.5.1\n"


def test_a_cause_comes_with_its_confidence_and_fails_the_command(ftenv):
    Path("run.log").write_text(REMOVED, encoding="utf-16")
    ran = ftenv("explain", "run.log")
    assert ran.status == 1
    assert "error: trl no longer has SFTTrainer(tokenizer=) (likely)  [trl-name-removed]" in ran.out


def test_json_has_the_root_error_and_the_inferred_versions(ftenv):
    log = b'File "/site-packages/transformers/trainer.py", line 2534, in _inner_training_loop\n'
    log += b"self.optimizer.step()\nOddError: x\n"
    ran = ftenv("explain", "-", "--json", stdin=log + b"\nexit code 1\npeft==0.13.2\n")
    assert ran.status == 0
    assert ran.json["findings"] == []
    assert ran.json["root_error"]["type"] == "OddError"
    assert ran.json["root_error"]["frames"][0]["line"] == 2534
    assert ran.json["exits"] == [{"code": 1, "signal": None}]
    assert ran.json["inferred"] == {"transformers": ["4.46.2", "4.46.3"]}
    assert ran.json["environment"]["packages"] == {"peft": "0.13.2"}


def test_with_no_answer_the_error_is_shown_without_its_control_characters(ftenv):
    ran = ftenv("explain", "-", stdin=b"OddError: [bold]a\x1b]0;title\x07\x1b[2J\x08\xc2\x9bb\n")
    assert ran.out == "Error:    OddError: [bold]ab\n\nNo known cause fits this error.\n"


def test_this_machine_is_consulted_only_when_asked(ftenv, gpus):
    gpus("12.0 32768 -1 NVIDIA GeForce RTX 5090", driver="580.65.06", cuda=13000)
    assert ftenv("explain", "-", "--json", stdin=NO_KERNEL).ids[0] == "no-kernel-image"
    for gpu in ("auto", "B200"):
        assert ftenv("explain", "-", "--json", "--gpu", gpu, stdin=NO_KERNEL).ids[0] == "torch-gpu-unsupported"


def test_an_interpreter_gives_the_versions(ftenv, venv):
    ran = ftenv("explain", "-", "--json", "--python", venv(trl="0.19.1"), stdin=REMOVED.encode())
    assert ran.json["findings"][0]["confidence"] == "certain"
    assert ran.json["findings"][0]["title"].startswith("trl 0.19.1 ")


def test_markdown_has_no_token_or_home_path(ftenv):
    log = f'File "/home/ann/a.py", line 1, in f\nOddError: bad token hf_{"Ab1" * 12}\n'
    out = ftenv("explain", "-", "--format", "markdown", stdin=log.encode()).out
    assert "OddError: bad token" in out
    assert "ann" not in out
    assert "Ab1" not in out


@pytest.mark.parametrize(
    ("file", "stdin", "message"),
    [("-", bytes(range(256)), "not a text file"), ("-", b"\n", "is empty"), ("gone.log", b"", "cannot read gone.log")],
)
def test_bad_input_is_refused(ftenv, file, stdin, message):
    ran = ftenv("explain", file, "--format", "json", stdin=stdin)
    assert ran.status == 2
    assert message in ran.json["error"]
