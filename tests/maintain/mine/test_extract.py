"""Name tables that are mined from two tiny releases, and then asked."""

from textwrap import dedent

import pytest

from ftenv.database.database import load_database
from ftenv.database.frames.failures import NameTables, Parameters
from ftenv.maintain.refresh.frames import refresh_frames
from support.servers import serve
from support.wheels import build_wheel

SCOPE = """
[packages.lib]
modules = ["", "api", "old"]
redirects = ["api.MOVED"]
callables = ["Options", "Trainer", "Trainer.*", "Moved", "Callback", "fetch", "strict", "expiring"]
shims = ["smooth"]
model_types = ["api.TYPES"]
entries.Trainer = [["train"], ["evaluate"]]
dispatchers.Callback = "api.Handler.send"
loaders."Model.load" = { classes = '\\w*Model', functions = ["api.Model.load"], helpers = ["api.Config"] }
"""
TOP = "from .api import Callback, Model, Moved, Options, Trainer, expiring, fetch, strict"
API = """
    from enum import Enum
    if TYPE_CHECKING:
        from .engine import Hint
    if is_fast_available():
        from fast import Fast
    MOVED = {<|"lib.old": "lib.api">}
    TYPES = OrderedDict([("bert", "BertConfig")])
    TYPES.update({"<gpt|llama>": "Config"})

    class Optimizer(str, Enum):
        ADAM = "<adam_old|adam>"
    @dataclass
    class Options:
        optim: str = ""
        derived: int = field(init=False)
        def __post_init__(self):
            self.optim = Optimizer(self.optim)

    class Trainer:
        <def report(self): ...|from .tools import report>
        def __init__(self, model):
            self.<tokenizer|processor> = None
        def train(self):
            self.step(1<|, count=2>)
            self.load(sampler=self.sample)
            self.evaluate()
        def load(self, sampler):
            sampler(<|1>)
        def evaluate(self):
            self.step(1, outputs=True)
            self.predict(1<|, 2>)
    class Moved(Trainer):
        def __init__(self, *args, **kwargs):
            kwargs.pop("<legacy|modern>", None)
            super().__init__(*args, **kwargs)

    class Callback: ...
    class Handler:
        def on_log(self):
            self.send("on_log", logs=1)
        def send(self, event, **kwargs):
            getattr(self.callback, event)(1, <tokenizer|processor>=1, **kwargs)

    class Config:
        def __init__(self):
            self.<precision|other> = None
    class Model:
        def load(cls, **kwargs):
            bits = kwargs.pop("<bits|precision>", None)
            for name in ["lazy"]:
                kwargs.pop(name, None)
            return cls(**kwargs)

    def drop(kwargs):
        kwargs.pop("<auth|resume>", None)
    def smooth(function):
        return lambda **kwargs: function(**drop(kwargs))
    @smooth
    def fetch(name): ...
    def strict(**kwargs):
        kwargs.pop("<path|file>")
        if len(kwargs) > 0:
            raise TypeError
    @deprecate_kwarg("old", new_name="new", version="2.0", raise_if_greater_or_equal_version=True)
    def expiring(new, **kwargs): ...
"""


def in_release(position):
    """Return the module, with one side of each `<first|second>`."""
    head, *rest = dedent(API).split("<")
    for part in rest:
        choices, _, after = part.partition(">")
        head += choices.split("|")[position] + after
    return head


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    root = tmp_path_factory.mktemp("extract")
    for position, version in enumerate(["1.0", "2.0"]):
        files = {"lib/__init__.py": TOP, "lib/api.py": in_release(position), f"lib/deep/v{position}.py": ""}
        if version == "1.0":
            files["lib/old.py"] = "kept = 1"
        build_wheel(root / "simple/lib", "lib", version, files=files)
    (root / "database/frames").mkdir(parents=True)
    (root / "database/coverage.toml").write_text('packages = { lib = { since = "1" } }')
    (root / "database/frames/scope.toml").write_text(SCOPE)
    with serve(root, dated=True) as server:
        refresh_frames(root / "database", root / "cache", f"{server.url}/simple", lambda _: None)
    return NameTables(load_database(root / "database"))


def spelled(failures):
    return " ".join(str(release) for combination in failures for release in sorted(combination["lib"]))


@pytest.mark.parametrize(
    ("name", "failing"),
    [("api.Hint", "1.0 2.0"), ("api.Fast", ""), ("deep.v1.anything", "1.0"), ("deep.anything", ""), ("old.kept", "")],
)
def test_names(tables, name, failing):
    assert spelled(tables.name_failures(f"lib.{name}")) == failing


@pytest.mark.parametrize(
    ("callee", "keyword", "failing"),
    [
        ("api.Options", "optim", ""),
        ("api.Options", "derived", "1.0 2.0"),
        ("api.Trainer.train", "resume", "1.0 2.0"),
        ("Moved", "model", ""),
        ("Moved", "legacy", "2.0"),
        ("fetch", "auth", "2.0"),
        ("strict", "file", "1.0"),
        ("expiring", "old", "2.0"),
        ("expiring", "other", ""),
        ("Model.load", "bits", "2.0"),
        ("Model.load", "lazy", ""),
        ("Model.load", "precision", ""),
        ("Model.load", "never_named", ""),
    ],
)
def test_keywords(tables, callee, keyword, failing):
    assert spelled(tables.keyword_failures(f"lib.{callee}", keyword)) == failing


def test_values_attributes_and_model_types(tables):
    assert spelled(tables.value_failures("lib.Options", "optim", "adam_old")) == "2.0"
    assert spelled(tables.attribute_failures("lib.Moved", "tokenizer")) == "2.0"
    assert spelled(tables.attribute_failures("lib.Trainer", "report")) == ""
    assert sorted(map(str, tables.table("lib").model_type("llama").having)) == ["2.0"]
    assert sorted(map(str, tables.table("lib").model_type("bert").having)) == ["1.0", "2.0"]


@pytest.mark.parametrize(
    ("method", "names", "failing"),
    [
        ("Trainer.step", ("batch",), "2.0"),  # evaluation's call does not count, since training has one
        ("Trainer.predict", ("batch",), "2.0"),
        ("Trainer.sample", (), "2.0"),
        ("Trainer.helper", ("anything",), ""),
        ("Callback.on_log", ("state", "logs", "processor"), "1.0"),
    ],
)
def test_overrides(tables, method, names, failing):
    parameters = Parameters(names, len(names), len(names), False, False)
    assert spelled(tables.override_failures(f"lib.{method}", parameters)) == failing
