import traceback

import pytest

from ftenv.core.frame import Frame
from ftenv.database.database import load_database
from ftenv.judge.diagnosis.inference import infer_releases
from support.frames import ENGINES, tiny_database

SITE = "/env/lib/python3.11/site-packages"
ENGINE = f"{SITE}/lib/engine.py"
STEP = Frame(ENGINE, 19, "step", "return 1 / batch")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_database(tmp_path_factory)


def crash(source):
    """The frames that Python itself gives."""
    scope = {}
    exec(compile(source, ENGINE, "exec"), scope)
    with pytest.raises(ZeroDivisionError) as raised:
        scope["Engine"]().run([0])
    lines = source.split("\n")
    found = traceback.extract_tb(raised.tb)[1:]
    return [Frame(each.filename, each.lineno, each.name, lines[each.lineno - 1]) for each in found]


def releases(database, *frames):
    return {package: " ".join(map(str, found)) for package, found in infer_releases(frames, database).items()}


@pytest.mark.parametrize(("version", "fitting"), [("1.0", "1.0 3.0"), ("1.1", "1.1"), ("2.0", "2.0")])
def test_a_real_traceback_gives_the_releases_with_that_code(tiny, version, fitting):
    assert releases(tiny, *crash(ENGINES[version])) == {"lib": fitting}


@pytest.mark.parametrize(("old", "new"), [("1 / batch", "7 / batch"), ("import", "\n\nimport"), ("step", "advance")])
def test_edited_source_is_unknown(tiny, old, new):
    assert releases(tiny, *crash(ENGINES["1.0"].replace(old, new))) == {}


def test_frames_that_no_one_release_fits_are_unknown(tiny):
    assert releases(tiny, STEP, Frame(ENGINE, 20, "step", STEP.code)) == {}


@pytest.mark.parametrize(
    ("line", "function", "fitting"),
    [
        (19, "step", "1.0 1.1 3.0"),
        (7, "Engine", "1.0 1.1 3.0"),  # a decorator runs in the class
        (2, "<module>", "1.0 1.1 2.0 3.0"),
        (12, "run", None),  # a comment, or the signature
        (5, "Engine", None),  # inside the docstring
        (0, "step", None),
        (10**9, "step", None),
    ],
)
def test_without_code_the_line_must_be_able_to_run_in_that_function(tiny, line, function, fitting):
    assert releases(tiny, Frame(ENGINE, line, function)).get("lib") == fitting


@pytest.mark.parametrize(
    "frame",
    [
        Frame(r"C:\Users\me\env\Lib\site-packages\lib\engine.py", 19, "step", STEP.code),
        Frame("/envs/torch/lib/python3/dist-packages/lib/engine.py", 19, "step", STEP.code),
        Frame("/opt/dependencies/lib/engine.py", 19, "step", STEP.code),
        Frame("lib/engine.py", 19, "", STEP.code),
        Frame(ENGINE, 19, "Engine.step(self, batch=a.b)", STEP.code),
        Frame(ENGINE, 19, "torch_dynamo_resume_in_step_at_18", STEP.code),
        Frame(ENGINE, 19, "step", "\xa0 return\xa01 /  *batch*  # why\r"),
    ],
)
def test_a_frame_as_it_is_shown_and_pasted(tiny, frame):
    assert releases(tiny, frame) == {"lib": "1.0 3.0"}


@pytest.mark.parametrize("folder", ["/work/lib/src/lib", "/work/Lib-main/lib"])
def test_a_checkout_is_unknown_even_where_it_fits(tiny, folder):
    assert releases(tiny, Frame(f"{folder}/engine.py", 19, "step", STEP.code)) == {}


def test_other_files_say_nothing(tiny):
    others = [
        Frame(f"{SITE}/lib/api.py", 1, "f", "g()"),
        Frame(f"{SITE}/other/lib/engine.py", 1, "f", "g()"),
        Frame("/project/lib/engine.py", 20, "step"),
        Frame("<string>", 1, "<module>"),
        Frame("", 1, ""),
    ]
    assert releases(tiny, *others) == {}
    assert releases(tiny, STEP, *others) == {"lib": "1.0 3.0"}


def test_a_late_file_that_cannot_be_parsed_is_matched_by_its_code(tiny):
    assert releases(tiny, Frame(f"{SITE}/lib/parts/late.py", 2, "f", "fail()")) == {"lib": "3.0"}


def test_the_bundled_index_tells_patch_releases_apart():
    frames = [
        Frame(f"{SITE}/transformers/trainer.py", 2123, "train", "return inner_training_loop("),
        Frame(f"{SITE}/transformers/trainer.py", 2534, "_inner_training_loop", "self.optimizer.step()"),
        Frame(f"{SITE}/torch/optim/adamw.py", 220, "step", "adamw("),
    ]
    assert releases(load_database(), *frames) == {"torch": "2.5.0 2.5.1", "transformers": "4.46.2 4.46.3"}
