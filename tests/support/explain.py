from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.record import from_data
from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.judge.diagnosis.verdict import find_causes, open_case


def traceback(summary, *frames):
    """Each frame is `file:function:code`. A file with a folder is in site-packages. Line 0 fits no release."""
    lines = ["Traceback (most recent call last):"]
    for file, function, code in (frame.split(":", 2) for frame in frames):
        folder = "/venv/site-packages" if "/" in file else "/work"
        lines += [f'  File "{folder}/{file}", line 0, in {function}', f"    {code}"]
    return "\n".join([*lines, summary, ""])


def case_of(text, target=None, **versions):
    packages = {name.replace("_", "-"): Version(version) for name, version in versions.items()}
    return open_case(text, Environment(packages), from_data(target or {}, Target), load_database())


def explained(text, target=None, **versions):
    return find_causes(case_of(text, target, **versions))


def cause(text, target=None, **versions):
    """The answer, or None where there is none."""
    return next((each for each in explained(text, target, **versions) if each.severity != "info"), None)
