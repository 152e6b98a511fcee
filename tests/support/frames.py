"""A database whose frames/ is generated from tiny real wheels of `lib`, and of `app`, which builds on it."""

from functools import cache
from textwrap import dedent

from ftenv.database.database import load_database
from ftenv.maintain.refresh.frames import refresh_frames
from support.servers import serve
from support.wheels import build_sdist, build_wheel

COVERAGE = 'packages = { lib = { since = "1" }, app = { since = "1" } }'
SCOPE = """
[packages.lib]
files = ["engine.py", "parts/*.py"]
modules = ["", "parts", "vague"]
callables = ["Options", "Trainer", "Trainer.*", "load", "fetch", "wrapped"]
made = ["*Fast"]
[packages.app]
modules = [""]
callables = ["*Options"]
"""
ENGINE = '''\
import contextlib
class Engine:
    """Runs.

    Nothing more.
    """
    @contextlib.contextmanager
    def scope(self):
        yield

    def run(self, batches):
        # one step a batch
        with self.scope():
            return [
                self.step(batch) for batch in batches
            ]

    def step(self, batch):
        return 1 / batch
'''
ENGINES = {
    "1.0": ENGINE,
    "1.1": ENGINE.replace("1 / batch", "2 / batch"),
    "2.0": f"import os\n{ENGINE}",
    "3.0": ENGINE,
}
API = """
    from dataclasses import dataclass
    from typing import overload
    @dataclass
    class Base:
        {field}: int = 0
    @dataclass
    class Options(Base):
        rate: float = 0
    class Parent:
        def train(self, {resume}): ...
    class Trainer(Parent):
        {renames}
        def __init__(self, {processor}): ...
    def load(path, **options):
        old = options.pop("{popped}", None)
    @overload
    def fetch(name): ...
    def fetch(name, {token}): ...
    @unreadable
    def wrapped(name): ...
"""
OLD = {"field": "evaluation", "resume": "", "renames": "", "processor": "tokenizer", "popped": "auth", "token": ""}
NEW = {"field": "eval", "resume": "resume", "renames": "", "processor": "processor", "popped": "key", "token": "token"}
RENAMES = '@deprecate_kwarg("tokenizer", new_name="processor", version="3")'
APIS = {"1.0": OLD, "1.1": OLD, "2.0": NEW | {"renames": RENAMES}, "3.0": NEW}
LAZY = """
    import sys
    from .utils import _LazyModule, helper
    if TYPE_CHECKING:
        from .api import Options, Trainer, fetch, load, wrapped
        from .parts import *
    else:
        structure = {"api": ["Options", "Trainer", "fetch", "load", "wrapped", "Hinted"]}
        sys.modules[__name__] = _LazyModule(__name__, structure)
"""
APP = """
    from lib import HubMixin, Options
    @dataclass
    class TuneOptions(Options, HubMixin):
        {}: int = 0
"""


def lib(version):
    files = {
        "lib/__init__.py": dedent(LAZY),
        "lib/api.py": dedent(API).format(**APIS[version]),
        "lib/engine.py": ENGINES[version],
        "lib/parts/__init__.py": "class Adam: ..." if version < "2" else "class Muon: ...",
        "lib/vague.py": "early = 1" if version < "2" else "globals().update(made())",
    }
    if version == "3.0":
        files["lib/parts/late.py"] = "def f[T: !]():\n    fail()\n"
    return files


def mine(tmp_path_factory):
    """Return a folder with the wheels in simple/, the database in database/, and the miner's cache in cache/."""
    return _mine_once(tmp_path_factory.getbasetemp() / "frames")


@cache
def _mine_once(root):
    for version in ENGINES:
        build_wheel(root / "simple/lib", "lib", version, files=lib(version))
    for version, field in [("1.0", "max_seq_length"), ("2.0", "max_length")]:
        build_sdist(root / "simple/app", "app", version, files={"app/__init__.py": dedent(APP).format(field)})
    (root / "database/frames").mkdir(parents=True)
    (root / "database/coverage.toml").write_text(COVERAGE)
    (root / "database/frames/scope.toml").write_text(SCOPE)
    with serve(root, dated=True) as server:
        refresh_frames(root / "database", root / "cache", f"{server.url}/simple", lambda _: None)
    return root


def tiny_database(tmp_path_factory):
    return load_database(mine(tmp_path_factory) / "database")
