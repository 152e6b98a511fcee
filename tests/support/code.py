from pathlib import Path
from textwrap import dedent

from ftenv.commands.code import CodeRequest, read_needs
from ftenv.database.database import load_database
from ftenv.readers.code.read import read_code


def write(files):
    """Writes the files into the current folder. A text alone is train.py."""
    files = {"train.py": files} if isinstance(files, str) else files
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(dedent(text).removeprefix("\n"))


def read(files, *paths):
    write(files)
    return read_code([Path(path) for path in paths or ["train.py"]], load_database())


def uses(files, *paths, kind="keyword"):
    """Each use of one kind, as `{"TrainingArguments(a)": "train.py:2"}`. One that is not sure ends with `?`."""
    found = {}
    for use in read(files, *paths).uses:
        if use.kind == kind:
            owners = "|".join(owner.partition(".")[2] for owner in use.owners)
            word = f"{use.word}={use.value}" if use.value else use.word
            found[f"{owners}({word})" if owners else word] = use.place.brief + ("" if use.odds.name == "SURE" else "?")
    return found


def needs(files, *paths, models=()):
    write(files)
    return read_needs(CodeRequest([Path(path) for path in paths or ["train.py"]], models), load_database()).needs
