"""Tables of classes that are mined from tiny releases, one of which thinning leaves out."""

from dataclasses import replace
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.frame import Frame
from ftenv.database.database import load_database
from ftenv.database.folders import Folders
from ftenv.database.frames.calls import FunctionDeclaration
from ftenv.database.frames.classes import ClassTables
from ftenv.database.frames.history import skipped_releases
from ftenv.database.frames.lint import lint_frames
from ftenv.judge.diagnosis.inference import infer_releases
from ftenv.maintain.refresh import frames
from support.servers import serve
from support.wheels import build_wheel

COVERAGE = 'packages = { my-lib = { since = "1", modules = ["lib"], lasted_days = 5 }, app = { since = "1" } }'
SCOPE = """
common_names = ["Linear"]
families = [{ names = "Trainer", base = "lib.Trainer" }, { names = "Net", base = "lib.Net", is_loose = true }]
[packages.my-lib]
each = ["api"]
files = ["api.py"]
modules = [""]
classes = ["{each}.py"]
served = ["SPECIAL"]
[packages.app]
classes = ["__init__.py"]
"""
OLD = """
    from torch import nn
    from .hidden import Mixin
    class Net(nn.Module):
        SPECIAL = ["pad", "extra"]
        def __init__(self):
            self.heads, self.width = 1, 2
            self.register_buffer("cached", None)
        def __getattr__(self, name): ...
    class Linear(Net): ...
    class Mixed(Mixin):
        old = 1
    class Tokenizer:
        def encode_plus(self): ...
    class Trainer:
        def log(self, logs): ...
"""
NEW = """
    from torch import nn
    from .hidden import Mixin
    class Net(nn.Module):
        SPECIAL = ["pad"]
        @property
        def width(self): ...
        def __getattr__(self, name): ...
    class Linear(Net): ...
    class Mixed(Mixin): ...
    class Backend: ...
    Tokenizer = Backend
    class Trainer:
        @deprecate_kwarg("values", new_name="logs")
        def log(self, logs, start=None, *, step): ...
"""
APP = "from lib import Trainer as Base\nclass TuneTrainer(Base): ..."


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    root = tmp_path_factory.mktemp("classes")
    for version, source in {"1.0": OLD, "1.1": OLD, "2.0": NEW}.items():
        files = {"lib/__init__.py": "", "lib/api.py": dedent(source)}
        build_wheel(root / "simple/my-lib", "my_lib", version, files=files)
    build_wheel(root / "simple/app", "app", "1.0", files={"app/__init__.py": APP})
    folder = root / "database"
    (folder / "frames").mkdir(parents=True)
    (folder / "coverage.toml").write_text(COVERAGE)
    (folder / "frames/scope.toml").write_text(SCOPE)
    with serve(root, dated=True) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "thinned", lambda releases, _: [each for each in releases if each.version.minor == 0])
        for package in ("my-lib", "app"):
            frames.refresh_frames(folder, root / "cache", f"{server.url}/simple", lambda _: None, [package])
    return load_database(folder)


def spelled(releases):
    return " ".join(map(str, sorted(releases)))


@pytest.mark.parametrize(
    ("name", "attribute", "having", "lacking"),
    [
        ("Linear", "heads", "1.0", "2.0"),
        ("Linear", "cached", "1.0", "2.0"),
        ("Linear", "width", "1.0 2.0", ""),
        ("Net", "extra", "1.0", "2.0"),
        ("Net", "typo", "", "1.0 2.0"),
        ("Backend", "encode_plus", "1.0", "2.0"),
        ("Tokenizer", "encode_plus", "1.0", "2.0"),
        ("Mixed", "old", "1.0", ""),  # its base is in a file that is not read
    ],
)
def test_attributes(database, name, attribute, having, lacking):
    verdicts = ClassTables(database).table("my-lib").attribute(name, attribute)
    assert spelled(verdicts.having) == having
    assert spelled(verdicts.lacking) == lacking


def test_parameters_by_release(database):
    declarations = ClassTables(database).table("my-lib").method("Trainer", "log")
    assert declarations[Version("1.0")][0].positional == ("self", "logs")
    (new,) = declarations[Version("2.0")]
    assert new.positional == ("self", "logs", "start")
    assert new.required == {"self", "logs", "step"}
    assert "values" in new.names


def test_an_unknown_class_is_taken_for_the_one_that_its_name_ends_in(database):
    tables = ClassTables(database)
    found = tables.identify("MyTuneTrainer", [])
    assert not found.is_same
    assert tables.ancestry(found.known) == [("my-lib", "Trainer"), ("app", "TuneTrainer")]
    assert tables.identify("ResNet", []).is_loose
    assert tables.identify("Rows", []) is None


def test_a_common_name_counts_only_for_a_package_of_the_log(database):
    tables = ClassTables(database)
    assert tables.identify("Linear", ["app"]) is None
    assert tables.identify("Linear", ["my-lib"]).known == ("my-lib", "Linear")


def test_frames_leave_the_version_open_across_a_gap(database):
    frame = Frame("/venv/site-packages/lib/api.py", 7, "__init__", "self.heads, self.width = 1, 2")
    assert spelled(infer_releases([frame], database)["my-lib"]) == "1.0 1.1"
    assert spelled(skipped_releases("my-lib", database)) == "1.1"


def test_lint_names_a_damaged_signature(database, tmp_path):
    path = tmp_path / "frames/classes/app.toml"
    path.parent.mkdir(parents=True)
    path.write_text(database.folders.file("frames/classes/app.toml").read_text() + "methods.'1.0' = 'log(self'\n")
    problems = list(lint_frames(replace(database, folders=Folders((tmp_path,)))))
    assert problems == [f"{path}: 'log(self' is not a function with its parameters"]


def test_refreshing_a_package_out_of_scope_is_refused(database, tmp_path):
    with pytest.raises(InputError, match="does not list apps"):
        frames.refresh_frames(database.folders.layers[-1], tmp_path, None, lambda _: None, ["apps"])


@settings(max_examples=30, derandomize=True)
@given(st.lists(st.from_regex("[a-z]{1,4}", fullmatch=True), unique=True), st.integers(0, 4))
def test_a_declaration_is_read_back(names, required):
    words = [*names[:required], *(f"{name}=" for name in names[required:])]
    declaration = FunctionDeclaration.parse(f"f({','.join([*words, '*', 'KEY=', '**kwargs'])})")
    assert declaration.positional == tuple(names)
    assert declaration.required == set(names[:required])
    assert declaration.names == {*names, "KEY"}
    assert not declaration.takes_any_positional
