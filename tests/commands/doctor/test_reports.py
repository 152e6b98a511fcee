"""doctor passes only what it has read and judged."""

from pathlib import Path

import pytest

SMI = "GPU 0: NVIDIA B200 (UUID: GPU-0)\n"


def doctor(ftenv, *texts, flags=()):
    words = []
    for number, text in enumerate(texts):
        Path(f"report{number}").write_text(text)
        words += ["--report", f"report{number}"]
    return ftenv("doctor", *words, *flags, "--json")


@pytest.mark.parametrize(
    "text", ['version = 1\n[[package]]\nname = "torch"\nversion = "2.4.1"\n', SMI, "requests==2.32.0\ntorch>=2\n"]
)
def test_a_report_with_no_training_package_fails(ftenv, text):
    ran = doctor(ftenv, text)
    assert ran.status == 1
    assert ran.ids == ["no-packages"]


def test_every_report_is_read(ftenv):
    ran = doctor(ftenv, "torch==2.4.1", SMI, "transformers==4.45.2")
    assert ran.json["environment"]["packages"] == {"torch": "2.4.1", "transformers": "4.45.2"}
    assert ran.ids[0] == "torch-gpu-unsupported"


@pytest.mark.parametrize("other", ["hello there", "version = 1\nname = 'x'\n"])
def test_one_that_says_nothing_cannot_hide_behind_another(ftenv, other):
    ran = doctor(ftenv, "torch==2.10.0", other)
    assert ran.status == 2
    assert "report1" in ran.json["error"]


@pytest.mark.parametrize("flag", ["--python", "--matrices"])
def test_a_second_subject_is_refused_rather_than_dropped(ftenv, flag):
    ran = ftenv("doctor", flag, "a", f"{flag}=b")
    assert ran.status == 2
    assert f"{flag} is given 2 times" in ran.err


@pytest.mark.parametrize("machine", ["", SMI], ids=["alone", "with nvidia-smi"])
def test_a_package_that_is_listed_twice_is_judged_with_a_note(ftenv, machine):
    ran = doctor(ftenv, f"{machine}torch==2.10.0\nfsspec==2026.1.0\nfsspec==2026.2.0\n")
    assert ran.status == 0
    assert ran.ids == ["duplicate-fsspec"]


@pytest.mark.parametrize("versions", [("4.46.2", "4.46.3"), ("4.46.3", "4.46.2")])
def test_either_version_can_fail_it(ftenv, versions):
    text = "torch==2.5.1\n" + "".join(f"transformers=={version}\n" for version in versions)
    ran = doctor(ftenv, text, flags=["--with", "ddp"])
    assert ran.status == 1
    assert ran.ids[0] == "transformers-ddp-no-sync-inverted"
    assert "duplicate-transformers" in ran.ids
