"""A secret that is planted in any place of a URL or a log is in no output of any command."""

import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from ftenv.commands.build_image.cells import CellResult
from ftenv.commands.build_image.matrix import read_matrix
from ftenv.commands.build_image.summary import cells_junit, cells_markdown
from ftenv.core.secrets.text import scrub
from ftenv.database.database import load_database
from ftenv.readers.logs.stream import condense
from support.secrets import IN_LOGS, IN_URLS, secrets

pytestmark = pytest.mark.lengthy

A100 = ("--gpu", "A100", "--driver", "580.65.06")
WHEEL = "left/left-1.0-py3-none-any.whl"
EVERYWHERE = IN_URLS | IN_LOGS
# A query or a fragment ends a URL, so those can stand only in the address of a file.
IN_AN_INDEX = ("password", "user", "marked-path", "path")
MATRIX = """repository = "team/base"
requirements = ["{}"]
targets.a = {{ gpu = "A100", python-version = "3.11" }}
flavors.b = {{}}
"""


def seeded(examples):
    return settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))


class Watch:
    """Runs commands in a new folder, and looks for the secret in all that they print and write."""

    def __init__(self, ftenv, monkeypatch, tmp_path):
        self._ftenv, self._monkeypatch, self._root = ftenv, monkeypatch, tmp_path

    def start(self, secret):
        self.secret, self.inputs = secret, set()
        self._monkeypatch.chdir(tempfile.mkdtemp(dir=self._root))

    def plant(self, name, text):
        Path(name).write_text(text)
        self.inputs.add(Path(name))

    def run(self, *words):
        ran = self._ftenv(*words)
        assert ran.out or ran.err
        self.search(ran.out + ran.err, words)
        for path in set(Path().rglob("*")) - self.inputs:
            # The installer's own record of where a package came from is no output of ftenv.
            if path.is_file() and path.parts[0] not in (".venv", "env"):
                self.search(path.read_text(errors="replace"), (words, path))
        return ran

    def search(self, text, where):
        assert self.secret[:8] not in text, where
        assert self.secret[-8:] not in text, where


@pytest.fixture
def watch(ftenv, monkeypatch, tmp_path):
    return Watch(ftenv, monkeypatch, tmp_path)


def url_of(place, index, secret, path="simple"):
    url = IN_URLS[place].format(host=index.url.removeprefix("http://"), secret=secret)
    return url.replace("/simple", f"/{path}")


@pytest.mark.parametrize("place", EVERYWHERE)
@pytest.mark.parametrize("padding", [0, *(pytest.param(each, marks=pytest.mark.lengthy) for each in (440, 470, 3950))])
@seeded(2)
@given(secret=secrets())
def test_in_a_log_or_a_report(watch, place, secret, padding):
    """The padding puts it where messages and lines are cut."""
    planted = EVERYWHERE[place].format(host="pkgs.example", secret=secret)
    watch.start(secret)
    frame = f'  File "train.py", line 3, in <module>\n    run({planted!r})\n'
    watch.plant("run.log", f"Traceback (most recent call last):\n{frame}OSError: {'x' * padding} {planted}\n")
    for style in ("text", "json", "markdown"):
        assert "OSError" in watch.run("explain", "run.log", "--format", style).out
    watch.plant("freeze.txt", f"torch==2.10.0\npeft @ {planted}\nGPU: {planted}\n")
    watch.run("doctor", "--report", "freeze.txt", "--json")


@pytest.mark.parametrize("place", IN_URLS)
@seeded(1)
@given(secret=secrets())
def test_in_a_mistake(watch, index, place, secret):
    url = url_of(place, index, secret)
    watch.start(secret)
    padded = f"{'x' * 45} {url}"
    watch.plant("r.txt", f"left {'x' * 160} {url}")
    watch.plant("environment.yml", f"dependencies: ['+{padded}']")
    watch.plant("m.toml", MATRIX.format(f"left @ {url}"))
    for words in (
        ("lock", "r.txt", *A100),
        ("lock", "environment.yml", *A100),
        ("lock", "--gpu", url),
        ("init", "--with", url),
        ("sync", url),
        ("doctor", "--report", url),
        ("explain", url),
        ("smoke", "--scenario", padded),
        ("smoke", "--image", url),
        ("build", "--label", padded),
        ("build", "--matrix", "m.toml"),
        ("matrix", "show", padded),
        ("completion", url),
    ):
        assert watch.run(*words, "--json").status == 2, words


@pytest.mark.parametrize("start", ["--extra-index-url ", "left @ ", ""])
@pytest.mark.parametrize(
    "url",
    ["http://me:${PLANTED}@{host}/404/x.zip", "${SERVER}/404/x.zip?sig=${PLANTED}", "${WHOLE}"],
    ids=["login", "query", "whole"],
)
def test_in_a_variable_that_holds_a_space(watch, index, monkeypatch, start, url):
    host, secret = index.url.removeprefix("http://"), "unguessable passphrase"
    watch.start(secret)
    monkeypatch.setenv("PLANTED", secret)
    monkeypatch.setenv("SERVER", index.url)
    monkeypatch.setenv("WHOLE", f"http://me:{secret}@{host}/404/x.zip")
    watch.plant("r.txt", f"{start}{url.replace('{host}', host)}\nabsent")
    assert watch.run("lock", "r.txt", *A100).status != 0


@pytest.mark.lengthy
@pytest.mark.parametrize("place", IN_URLS)
@pytest.mark.parametrize("is_variable", [False, True], ids=["literal", "variable"])
@seeded(2)
@given(secret=secrets())
def test_in_a_packages_url(watch, index, monkeypatch, place, is_variable, secret):
    watch.start(secret)
    monkeypatch.setenv("PLANTED", secret)
    written = "${PLANTED}" if is_variable else secret
    watch.plant("r.txt", f"left @ {url_of(place, index, written, f'500/{WHEEL}')}")
    assert watch.run("lock", "r.txt", *A100).status == 3
    watch.plant("r.txt", f"left @ {url_of(place, index, written, f'simple/{WHEEL}')}")
    locked = watch.run("lock", "r.txt", *A100, "--format", "pylock", "--json")
    if not is_variable and place not in ("password", "user"):
        assert locked.status == 2
        assert "write ${VARIABLE}" in locked.err
        assert not Path("ftenv.lock").exists()
        return
    assert locked.status == 0, locked.err
    assert ("${PLANTED}" in Path("ftenv.lock").read_text()) == is_variable
    for words in (("lock", "--check"), ("sync", "--json"), ("sync",), ("build", "--dockerfile-only")):
        ran = watch.run(*words)
        assert ran.status == 0, ran.out + ran.err
    watch.run("doctor", "--python", ".venv", "--format", "markdown")


@pytest.mark.lengthy
@pytest.mark.parametrize("place", IN_AN_INDEX)
@pytest.mark.parametrize("home", ["file", "variable-in-file", "whole-variable", "UV_DEFAULT_INDEX", "PIP_INDEX_URL"])
@seeded(1)
@given(secret=secrets())
def test_in_an_index(watch, index, monkeypatch, place, home, secret):
    watch.start(secret)
    monkeypatch.delenv("UV_DEFAULT_INDEX", raising=False)

    def use(path):
        url = url_of(place, index, secret, path)
        monkeypatch.setenv("PLANTED", url if home == "whole-variable" else secret)
        lines = {"file": url, "variable-in-file": url.replace(secret, "${PLANTED}"), "whole-variable": "${PLANTED}"}
        watch.plant("r.txt", f"--index-url {lines[home]}\nleft" if home in lines else "left")
        if home not in lines:
            monkeypatch.setenv(home, url)

    use("500")
    for resolver in ("uv", "pip-tools"):
        assert watch.run("lock", "r.txt", *A100, "--resolver", resolver).status == 3
    use("simple")
    is_login = place in ("password", "user")
    with_pylock = watch.run("lock", "r.txt", *A100, "--format", "pylock")
    assert with_pylock.status == (0 if is_login or "variable" in home else 2), with_pylock.err
    if home == "file" and not is_login:
        return
    for words in (("lock", "r.txt", *A100), ("sync",), ("build", "--dockerfile-only")):
        ran = watch.run(*words)
        assert ran.status == 0, ran.out + ran.err
    use("500")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    assert watch.run("sync", "--recreate", "--force").status == (0 if home in ("file", "variable-in-file") else 3)


@pytest.mark.lengthy
@pytest.mark.parametrize("place", EVERYWHERE)
@seeded(1)
@given(secret=secrets())
def test_in_what_the_environment_raises(watch, venv, place, secret):
    planted = EVERYWHERE[place].format(host="pkgs.example", secret=secret)
    watch.start(secret)
    files = {"torch/__init__.py": f"raise OSError({'x' * 270 + ' ' + planted!r})"}
    python = venv(files, folder=Path("env").absolute(), torch="2.10.0", transformers="5.27.1", accelerate="1.16.0")
    assert "import-failed" in watch.run("doctor", "--python", python, "--deep", "--json").ids
    ran = watch.run("smoke", "--python", python, "--junit", "junit.xml", "--json")
    assert "<failure" in Path("junit.xml").read_text()
    for log in Path(ran.json["log"]).parent.iterdir():
        watch.search(log.read_text(), log)
        log.unlink()


@seeded(5)
@given(secret=secrets(), padding=st.integers(340, 400))
def test_in_the_reports_of_a_matrix(watch, secret, padding):
    watch.start(secret)
    watch.plant("m.toml", MATRIX.format("left"))
    (cell,) = read_matrix(Path("m.toml"), load_database(), None, [])
    for place in EVERYWHERE.values():
        error = f"{'x' * padding} {place.format(host='pkgs.example', secret=secret)}"
        results = [CellResult(cell, "failed", error=error)]
        watch.search(cells_junit(results) + cells_markdown(results), place)


@pytest.mark.lengthy
def test_in_a_long_line_amid_a_long_log(watch):
    """There, only the text around an error is kept."""
    secret, filler = "Ab1Cd2Ef3Gh4Ij5Kl6", "step\n" * 150_000
    watch.start(secret)
    for distance in range(985, 1015, 4):
        line = f"--token {secret} {'x' * distance} OSError: {'y' * distance} http://me:{secret}@pkgs.example/"
        kept = condense(io.BytesIO(f"{filler}{line}\n{filler}{filler}".encode()), "log")
        assert "OSError" in kept
        watch.search(scrub(kept), distance)
