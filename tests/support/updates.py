"""A small whole database, and the index that it was mined from."""

import datetime
import shutil
from concurrent.futures import Executor, Future
from contextlib import contextmanager

from ftenv.database.database import load_database
from ftenv.database.folders import bundled_folder
from ftenv.maintain.refresh.contracts import refresh_contracts
from ftenv.maintain.refresh.declared import refresh_declared
from ftenv.maintain.refresh.frames import refresh_frames
from support.wheels import build_wheel, uploaded

COVERAGE = """
[packages.app]
since = "1"
imports = ["app:"]
[packages.lib]
since = "1"
[packages.base]
since = "1"
within = []
"""
SCOPE = """
[packages.lib]
files = ["*.py"]
classes = ["*.py"]
modules = [""]
callables = ["Engine"]
"""
OTHERS = "torch torchvision torchaudio xformers triton bitsandbytes vllm"


class ThisProcess(Executor):
    """Starting the miner's processes takes longer than all that they have to do here."""

    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


def mine_in_this_process(monkeypatch):
    @contextmanager
    def pool():
        yield ThisProcess()

    monkeypatch.setattr("ftenv.maintain.mine.miner.worker_pool", pool)
    monkeypatch.setattr("ftenv.maintain.update.mining.worker_pool", pool)


def publish(server, name, version, source="", requires=(), day="2024-01-01", files=None):
    files = {f"{name}/__init__.py": source, **(files or {})}
    uploaded(build_wheel(server.root / "simple" / name, name, version, requires, files), day)


def skeleton(folder):
    """Write a whole database that has no rule and no mined package."""
    for part in ("hardware", "builds"):
        shutil.copytree(bundled_folder() / part, folder / part)
    shutil.copy(bundled_folder() / "features.toml", folder)
    (folder / "coverage.toml").write_text(COVERAGE)
    (folder / "frames").mkdir()
    (folder / "frames/scope.toml").write_text(SCOPE)
    return folder


def full_refresh(server, folder, days_ago=0):
    """Mine all that the index has into a new whole database, and date it back."""
    skeleton(folder)
    cache = folder.with_name(f"{folder.name}-cache")
    arguments = (folder, cache, f"{server.url}/simple", lambda _: None)
    refresh_contracts(*arguments)
    for package in (*load_database(folder).covered, *OTHERS.split()):
        (server.root / "simple" / package).mkdir(exist_ok=True)
    refresh_declared(*arguments)
    refresh_frames(*arguments)
    today = datetime.date.today()
    for path in folder.rglob("*.toml"):
        day = today - datetime.timedelta(days_ago)
        path.write_text(path.read_text().replace(f"read = {today}", f"read = {day}"))
    return folder
