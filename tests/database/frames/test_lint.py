import shutil
from dataclasses import replace

import pytest
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.frame import Frame
from ftenv.database.contracts import Mined
from ftenv.database.folders import Folders
from ftenv.database.frames.lint import lint_frames
from ftenv.judge.diagnosis.inference import infer_releases


@pytest.fixture
def edited(mined, tiny, tmp_path):
    def edit(file, old, new):
        folder = shutil.copytree(mined / "database", tmp_path / "database")
        path = folder / "frames" / file
        path.write_text(path.read_text().replace(old, new, 1))
        return replace(tiny, folders=Folders((folder,)))

    return edit


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        ("scope.toml", "packages.app", "packages.other", "other is not in coverage.toml"),
        ("scope.toml", "files", "paths", "unknown field `paths`"),
        ("lines/lib.toml", "'''\n", "'''\nAAAA", "the tables of engine.py are damaged"),
        ("lines/lib.toml", '"1.0", "1.1"', '"1.1", "1.0"', "not in ascending order"),
        ("names/lib.toml", '"1.0-1.1"', '"1.0-1.7"', "'1.0-1.7' is not a run of its releases"),
        ("names/lib.toml", 'signatures."load"', 'signatures."lead"', "lead has a signature"),
        ("names/lib.toml", "[aliases]", '[aliases]\nget.take = "1.0"', "get stands for take, which has no signature"),
        ("names/lib.toml", '[classes."Trainer"]', '[classes."Trainer"]\ncalls.log."1.0" = "x"', "'x' is not a call"),
    ],
)
def test_problems_name_their_file(edited, file, old, new, problem):
    (found,) = lint_frames(edited(file, old, new))
    assert file in found
    assert problem in found


def test_a_skipped_release_is_a_problem_and_a_newer_one_is_not(edited, tiny):
    dates = dict.fromkeys(map(Version, ["1.0", "1.5", "4.0"]), tiny.date)
    database = replace(edited("scope.toml", "", ""), mined={"lib": Mined(tiny.date, dates)})
    problems = [problem.partition(": ")[2] for problem in lint_frames(database)]
    assert problems == ["it skips lib 1.5", "it skips lib 1.5"]


def test_a_damaged_index_is_bad_input(edited):
    database = edited("lines/lib.toml", "'''\n", "'''\nAAAA")
    with pytest.raises(InputError, match="damaged"):
        infer_releases([Frame("lib/engine.py", 1, "f", "g()")], database)


def test_damage_since_the_last_check_is_seen(edited):
    database = edited("scope.toml", "", "")
    assert list(lint_frames(database)) == []

    path = database.folders.file("frames/lines/lib.toml")
    path.write_text(path.read_text().replace("'''\n", "'''\nAAAA", 1))
    (problem,) = lint_frames(database)
    assert "the tables of engine.py are damaged" in problem
