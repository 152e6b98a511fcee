from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from ftenv.commands.lock.stale import stale_report
from ftenv.core.errors import InputError
from ftenv.database.database import load_database
from ftenv.readers.lockfile import read_lock
from ftenv.readers.requirements.formats import read_file
from ftenv.readers.requirements.missing import refuse_missing_paths
from ftenv.readers.requirements.specs import read_spec

A100 = ("--gpu", "A100", "--driver", "580.65.06")
LINUX = {"sys_platform": "linux"}
CONDA = [
    "numpy @ file:///croot/numpy_1708638617955/work/dist/numpy-1.26.4-cp311-cp311-linux_x86_64.whl#sha256=00",
    "certifi @ file:///home/conda/feedstock_root/build_artifacts/certifi_1707022139797/work/certifi",
    "six @ file:///tmp/build/80754af9/six_1644875935023/work",
    "idna @ file:///C:/b/abs_aad84bnnw5/croot/idna_1714398896795/work",
    "tqdm @ file:///D:/bld/tqdm_1714854870413/work",
    "cffi @ file:///C:%5Cci%5Ccffi_1625831756778%5Cwork",
]
FREEZE = "\n".join(["torch==2.5.1", *CONDA, "transformers==4.46.2"])


def refusal(text, name="r.txt"):
    Path(name).write_text(text)
    with pytest.raises(InputError) as caught:
        refuse_missing_paths(read_file(Path(name), extras=["all"]), LINUX)
    return str(caught.value)


def test_a_conda_freeze_gets_one_message(ftenv):
    Path("r.txt").write_text(FREEZE)
    ran = ftenv("lock", "-r", "r.txt", *A100, "--json")
    lines = ran.json["error"].splitlines()
    assert ran.status == 2
    assert lines[0] == "6 lines name local paths that do not exist here:"
    assert lines[3] == "  r.txt, line 4: /tmp/build/80754af9/six_1644875935023/work"
    assert lines[4] == "  and 3 more"
    assert lines[5].startswith("These are the folders where conda built the packages")
    assert "pip list --format=freeze" in lines[6]
    assert "ftenv lock -r environment.yml" in lines[6]


def test_doctor_still_reads_a_conda_freeze(ftenv):
    Path("r.txt").write_text(FREEZE)
    packages = ftenv("doctor", "--report", "r.txt", "--json").json["environment"]["packages"]
    assert packages["numpy"] == "1.26.4"
    assert packages["transformers"] == "4.46.2"


@pytest.mark.parametrize("line", CONDA)
def test_condas_folders_are_recognised(line):
    assert "This is the folder where conda built the package" in refusal(line)


@pytest.mark.parametrize("line", ["./absent", "-e absent", "x @ file:///absent/work/x.whl", "./" + "a" * 300])
def test_another_path_is_not_put_down_to_conda(line):
    message = refusal(line)
    assert message.startswith("r.txt, line 1: ")
    assert "does not exist" in message
    assert "conda" not in message


@pytest.mark.parametrize("form", ["{}", "-e {}", "x @ {}", "x @ {}.whl"])
@pytest.mark.parametrize("login", ["me:hunter2", "me:hun[ter2", "me:hun/ter2", "me:${PASSWORD}"])
def test_a_login_is_no_part_of_the_path(form, login, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2")
    message = refusal(form.format(f"file://{login}@localhost/absent/a@b"))
    assert message.startswith("r.txt, line 1: /absent/a@b")
    assert "hun" not in message


def test_paths_of_both_kinds_in_several_files():
    Path("more.txt").write_text("\n".join(CONDA))
    Path("limits.txt").write_text("x @ ./absent")
    message = refusal("-r more.txt\n-c limits.txt")
    assert message.startswith("7 lines")
    assert "6 of them are the folders where conda built" in message
    assert "Not every path is conda's (limits.txt, line 1: ./absent)" in message


def test_the_other_formats():
    environment = f"dependencies:\n- pip:\n  - {CONDA[2]}\n  - {CONDA[3]}"
    assert "environment.yml, pip entry 2" in refusal(environment, "environment.yml")
    project = '[project]\nname = "x"\n[project.optional-dependencies]\nall = ["x[own]"]\nown = ["y @ ./absent"]'
    assert "pyproject.toml, line 5: ./absent does not exist" in refusal(project, "pyproject.toml")


def test_a_path_whose_marker_does_not_hold_is_passed_over(ftenv, lock):
    Path("r.txt").write_text(
        f"left\n{CONDA[3]} ; sys_platform == 'win32'\n./absent ; python_version == '3.10'\n"
        "right @ ./absent.whl ; os_name == 'nt'\n"
    )
    pins = lock("r.txt", *A100, "--python-version=3.11")
    assert "left" in pins
    assert not {"idna", "right"} & pins.keys()
    assert ftenv("lock", "--check").status == 0

    ran = ftenv("lock", "r.txt", *A100, "--python-version=3.10")
    assert ran.status == 2
    assert "r.txt, line 3: ./absent does not exist" in ran.err


def test_a_lock_whose_file_has_become_a_conda_freeze(ftenv, lock):
    Path("r.txt").write_text("torch")
    lock("r.txt", *A100)
    Path("r.txt").write_text(FREEZE)
    ran = ftenv("lock", "--check")
    assert ran.status == 2
    assert "6 lines name local paths" in ran.err

    path = Path("ftenv.lock")
    (not_checked,) = stale_report(read_lock(path), path, load_database(), force=False).not_checked
    assert "6 lines name local paths" in not_checked.reason


@seed(1)
@settings(max_examples=150, deadline=None)
@given(
    start=st.sampled_from(["", "-e ", "x @ ", "x[a] @ file://", "file:"]),
    rest=st.lists(st.sampled_from([*"a/\\ #[]é@?", "://", "%20", "%00", "%ff", "${X}"]), max_size=6).map("".join),
)
def test_no_missing_path_gets_through(start, rest):
    def read_and_refuse():
        refuse_missing_paths(read_spec(f"{start}/absent-folder/{rest}", "here", Path()), LINUX)

    with pytest.raises(InputError, match=r"^here: "):
        read_and_refuse()
