"""`ftenv bisect` with real uv, and tiny wheels of packages that the database does not know."""

import shutil
import subprocess
from pathlib import Path

import pytest

from ftenv.core.folders import cache_folder
from support.servers import serve
from support.wheels import build_project, build_wheel

SECRET = "hf_" + "Zq7" * 12
PRELUDE = """
import sys
from importlib.metadata import distributions
has = {each.name: int(each.version.split(".")[0]) for each in distributions()}
print(has, file=open("ran", "a"))
"""
REQUIRES = {
    **{("engine", number): [f"core=={number}.0"] for number in range(1, 5)},
    ("left", 3): ["passing>=1"],
}


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    root = tmp_path_factory.mktemp("wheels")
    for name in ("left", "right", "engine", "core"):
        for number in range(1, 7 if name in ("left", "right") else 5):
            build_wheel(root / name, name, f"{number}.0", REQUIRES.get((name, number), ()))
    for name, version in {"torch": "2.5.1", "passing": "1.0", "extra": "1.0"}.items():
        build_wheel(root / name, name, version)
    with serve(root) as server:
        yield server


@pytest.fixture
def bisect(ftenv, wheels, monkeypatch):
    """Runs a search between two lists, with a check that ends in `code`."""
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("UV_DEFAULT_INDEX", wheels.url)

    def run(good, bad, code, *flags, words=()):
        for name, versions in {"good.txt": good, "bad.txt": bad}.items():
            if isinstance(versions, dict):
                lines = [f"{package}=={number}.0" for package, number in versions.items()]
                Path(name).write_text("\n".join(["torch==2.5.1", *lines]))
        ends = [end if not isinstance(end, dict) else f"{flag}.txt" for flag, end in {"good": good, "bad": bad}.items()]
        Path("check.py").write_text(PRELUDE + code)
        return ftenv("bisect", "--good", ends[0], "--bad", ends[1], *flags, "--", "python", "check.py", *words)

    return run


def culprits(ran):
    return {each["name"]: (each["from"], each["to"]) for each in ran.json["culprits"]}


def runs():
    return Path("ran").read_text().splitlines()


@pytest.mark.lengthy
def test_a_fault_that_takes_two_packages_with_its_lock_and_its_rule(ftenv, bisect):
    good = {"left": 1, "right": 1, "engine": 1, "core": 1}
    bad = {"left": 6, "right": 6, "engine": 4, "core": 4}
    code = """
assert has["engine"] == has["core"] and ("passing" in has) == (has["left"] == 3), "this stack should not be run"
if has["left"] >= 3 and has["right"] >= 5:
    raise ValueError("the two disagree")
"""
    ran = bisect(good, bad, code, "--json")
    assert ran.status == 0, ran.err
    assert culprits(ran) == {"left": ("2.0", "3.0"), "right": ("4.0", "5.0")}
    assert {trial["detail"] for trial in ran.json["trials"]} == {"", "ValueError: the two disagree"}
    assert len(runs()) == len(ran.json["trials"])
    assert list((cache_folder() / "bisect").iterdir()) == []

    assert ftenv("lock", "--check", "-o", "ftenv-bisect").status == 0
    assert ftenv("sync", "ftenv-bisect").status == 0
    moves = ftenv("diff", "bad.txt", "ftenv-bisect/.venv", "--json").json["packages"]
    assert moves == ran.json["nearest_good"]
    assert [(move["name"], move["to"]) for move in moves] == [("right", "4.0")]

    checked = ftenv("matrix", "check", "ftenv-bisect/draft")
    assert Path(ran.json["rule"]).stem not in checked.out + checked.err
    verified = ftenv("matrix", "verify", Path(ran.json["rule"]).stem, "--matrices", "ftenv-bisect/draft")
    assert verified.status == 0, verified.out + verified.err
    assert "held" in verified.out


@pytest.mark.lengthy
def test_packages_that_pin_each_other_are_named_together(bisect):
    ran = bisect({"engine": 4, "core": 4}, {"engine": 1, "core": 1}, "sys.exit(has['core'] <= 2)")
    assert ran.status == 0, ran.err
    assert "Culprit: core 2.0 (last good: 3.0)" in ran.out
    assert "may be at fault instead: engine 3.0 -> 2.0" in ran.out
    assert '">=1.0,<=2.0"' in next(Path("ftenv-bisect/draft/rules").glob("*.toml")).read_text()


@pytest.mark.lengthy
@pytest.mark.parametrize("change", ["added", "removed"])
def test_a_package_that_comes_or_goes(bisect, venv, change):
    without = venv(folder="without", left="1.0")
    with_it = venv(folder="with", left="2.0", extra="1.0")
    good, bad = (without, with_it) if change == "added" else (with_it, without)
    ran = bisect(good, bad, f"sys.exit(('extra' in has) == {change == 'added'})", "--json")
    assert [(each["name"], each["change"]) for each in ran.json["culprits"]] == [("extra", change)], ran.err
    assert ran.json["lock"] is None
    assert "left==" in Path(ran.json["requirements"]).read_text()


@pytest.mark.lengthy
def test_skips_leave_a_range(bisect, wheels):
    """One release is skipped by the command, and another cannot be installed."""
    folder = wheels.root / "broken"
    for number in range(1, 6):
        build_wheel(folder, "broken", f"{number}.0", ["nowhere"] if number == 3 else ())
    ran = bisect({"broken": 1}, {"broken": 5}, "sys.exit(125 if has['broken'] == 4 else 127 * (has['broken'] > 2))")
    assert ran.status == 1
    assert "Only a range is known: broken 2.0 passes, and 5.0 fails" in ran.out
    assert "may also be 3.0, 4.0" in ran.out
    assert "cannot be installed" in ran.err


@pytest.mark.lengthy
def test_a_number_that_moves_beyond_its_tolerance(ftenv, bisect):
    code = "print({'loss': 9}); print({'loss': 2 + has['right'] / 1000 + (has['right'] >= 4)})"
    ran = bisect({"right": 1}, {"right": 6}, code, "--number", "loss", "--json")
    assert culprits(ran) == {"right": ("3.0", "4.0")}, ran.err
    assert ran.json["failure"] == "loss is 3.004, and 2.001 at the good end"
    assert 'effect = "wrong-result"' in Path(ran.json["rule"]).read_text()
    assert "held" in ftenv("matrix", "verify", Path(ran.json["rule"]).stem, "--matrices", "ftenv-bisect/draft").out


@pytest.mark.lengthy
@pytest.mark.parametrize("stop", ["sys.exit(128)", "os.kill(os.getpid(), 9)", "os.kill(os.getppid(), 2); input()"])
def test_a_search_that_was_stopped_resumes_and_keeps_no_secret(bisect, stop):
    code = f"""
import os, time
print("using", sys.argv)
input = lambda: time.sleep(30)
if len(open("ran").readlines()) == 4:
    {stop}
assert has["right"] < 3, sys.argv
"""
    arguments = ({"right": 1}, {"right": 6}, code, "--json")
    first = bisect(*arguments, words=["--token", SECRET])
    assert first.status == (130 if "getppid" in stop else 1), first.err
    (journal,) = (cache_folder() / "bisect").iterdir()
    kept = journal.read_text()

    second = bisect(*arguments, words=["--token", SECRET])
    assert culprits(second) == {"right": ("2.0", "3.0")}
    assert [trial["resumed"] for trial in second.json["trials"]][:4] == [True, True, True, False]
    assert len(runs()) == len(second.json["trials"]) + 1
    written = [path.read_text() for path in Path("ftenv-bisect").rglob("*.*")]
    assert SECRET not in "".join([kept, first.out, first.err, second.out, second.err, *written])


@pytest.mark.lengthy
@pytest.mark.parametrize("how", ["edited", "restart", "corrupt"])
def test_old_verdicts_are_not_used_where_they_may_not_hold(bisect, how):
    code = "sys.exit(200 if len(open('ran').readlines()) == 2 else has['right'] > 1)"
    assert bisect({"right": 1}, {"right": 2}, code).status == 1
    if how == "corrupt":
        next((cache_folder() / "bisect").iterdir()).write_text('{"a": [')
    flags = ["--restart"] if how == "restart" else []
    ran = bisect({"right": 1}, {"right": 2}, code + " # edited" * (how == "edited"), "--json", *flags)
    assert [trial["resumed"] for trial in ran.json["trials"]] == [False, False]


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("code", "flags", "message"),
    [
        ("print('no data'); sys.exit(1)", [], "the good end fails here"),
        ("", [], "the bad end passes here"),
        ("", ["--number", "loss"], "the command printed no number after 'loss'"),
    ],
)
def test_the_ends_are_checked(bisect, code, flags, message):
    ran = bisect({"right": 1}, {"right": 6}, code, *flags)
    assert ran.status == 1
    assert message in ran.err
    assert not Path("ftenv-bisect").exists()


@pytest.mark.lengthy
def test_a_command_that_uses_another_python_proves_nothing(ftenv, bisect):
    bisect({"right": 1}, {"right": 1}, "")
    Path("bad.txt").write_text("right==2.0")
    ran = ftenv("bisect", "--good", "good.txt", "--bad", "bad.txt", "--", shutil.which("true"))
    assert ran.status == 2
    assert "never started the Python" in ran.err


@pytest.mark.lengthy
def test_between_two_locks_with_the_real_planner(ftenv, lock):
    """The index has only some of the releases that the database lists, and the rest are skipped."""
    for folder, version in {"old": "4.46.1", "new": "4.46.3"}.items():
        words = [f"transformers=={version}", "torch==2.5.1", "accelerate", "--gpu", "A100", "--driver", "550"]
        assert ftenv("lock", *words, "-o", folder).status == 0
    mine = Path("ftenv-bisect/ftenv.lock")
    mine.parent.mkdir()
    mine.write_text("mine")
    code = "from importlib.metadata import version; assert version('transformers') == '4.46.1'"
    ran = ftenv("bisect", "--good", "old", "--bad", "new", "--with", "ddp", "--json", "--", "python", "-c", code)
    assert culprits(ran) == {"transformers": ("4.46.1", "4.46.2")}, ran.err
    assert mine.read_text() == "mine"
    assert ftenv("lock", "--check", "-o", "ftenv-bisect-2").status == 0
    assert ftenv("diff", "old", ran.json["lock"], "--json").json["machine"] == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--number", "loss"], "give one after --"),
        (["--tolerance", "1", "--", "python"], "needs --number"),
        (["--scenario", "ddp", "--", "python"], "is for the smoke train"),
        (["--scenario", "dpp"], "Did you mean"),
        (["--timeout", "0"], "--timeout"),
        (["-o", "."], "is not an empty folder"),
        (["-o", "good.txt/out"], "cannot write in"),
        ([], "there is no bad.txt"),
    ],
)
def test_bad_usage_is_refused_before_any_work(ftenv, words, message):
    Path("good.txt").write_text("torch==2.5.1")
    ran = ftenv("bisect", "--good", "good.txt", "--bad", "bad.txt", *words)
    assert ran.status == 2
    assert message in ran.err


@pytest.mark.lengthy
def test_builds_of_torch_come_from_their_index_and_a_source_stays_in_the_lock(ftenv, index):
    project = build_project(Path("my project").absolute(), "ours")
    wheel = build_wheel(Path.cwd(), "left", "2.0")
    shared = f"-e {project.as_uri()}#egg=ours\nleft @ {wheel.as_uri()}\nscipy @ file:///conda/gone/work\n"
    Path("good.txt").write_text(f"{shared}torch==2.7.1+cu128\ntorchvision==0.22.1+cu128")
    Path("bad.txt").write_text(f"{shared}torch==2.8.0\ntorchvision==0.23.0")
    code = "import ours, left, scipy, importlib.metadata as m; assert m.version('torch') == '2.7.1+cu128'"
    ran = ftenv("bisect", "--good", "good.txt", "--bad", "bad.txt", "--json", "--", "python", "-c", code)
    assert culprits(ran) == {"torch": ("2.7.1+cu128", "2.8.0")}, ran.err
    assert [move["name"] for move in ran.json["culprits"][0]["along"]] == ["torchvision"]
    checked = ftenv("lock", "--check", "-o", "ftenv-bisect")
    assert checked.status == 0, checked.out + checked.err
    assert ftenv("sync", "ftenv-bisect").status == 0
    subprocess.run(["ftenv-bisect/.venv/bin/python", "-c", code], check=True)


@pytest.mark.lengthy
def test_the_rules_order_the_suspects_unless_they_are_off(ftenv, index):
    Path("good.txt").write_text("torch==2.5.1\ntransformers==4.46.1\naccelerate==0.25.0")
    Path("bad.txt").write_text("torch==2.5.1\ntransformers==4.46.2\naccelerate==1.16.0")

    def first_suspect(*flags):
        ran = ftenv("bisect", "--good", "good.txt", "--bad", "bad.txt", "--with", "ddp", "-v", *flags, "--", "false")
        return ran.err.partition("Suspect ")[2].split()[0]

    assert first_suspect() == "transformers"
    assert first_suspect("--no-rules") == "accelerate"


@pytest.mark.lengthy
def test_an_index_that_does_not_answer_is_no_skip(ftenv, venv, tmp_path, monkeypatch):
    with serve(tmp_path) as stopped:
        monkeypatch.setenv("UV_DEFAULT_INDEX", stopped.url)
    monkeypatch.delenv("PIP_NO_INDEX")
    ends = ["--good", venv(folder="a", unheard="1.0"), "--bad", venv(folder="b", unheard="2.0")]
    assert ftenv("bisect", *ends, "--", "python", "-c", "").status == 3
