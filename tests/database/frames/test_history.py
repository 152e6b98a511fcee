import shutil

import pytest
from packaging.version import Version

from ftenv.database.database import load_database
from ftenv.database.frames.history import provider, releases_with, releases_without

ALL = "1.0 1.1 2.0 3.0"
OLD = "1.0 1.1"
NEW = "2.0 3.0"


def spelled(releases):
    return None if releases is None else " ".join(map(str, releases))


@pytest.mark.parametrize(
    ("package", "name", "keyword", "having", "lacking"),
    [
        ("lib", "Trainer", None, ALL, ""),
        ("lib", "Adam", None, OLD, NEW),
        ("lib", "lib.parts.Muon", None, NEW, OLD),
        ("lib", "parts.late", None, "3.0", "1.0 1.1 2.0"),
        ("lib", "Never", None, "", ALL),
        ("lib", "Never.method", None, "", ALL),
        ("lib", "Options", "evaluation", OLD, NEW),
        ("lib", "Options.__init__", "rate", ALL, ""),
        ("lib", "Options", "typo", "", ALL),
        ("lib", "Trainer", "tokenizer", "1.0 1.1 2.0", "3.0"),
        ("lib", "Trainer.train", "resume", NEW, OLD),
        ("lib", "fetch", "token", NEW, OLD),
        ("app", "TuneOptions", "max_seq_length", "1.0", "2.0"),
        # What cannot be read is never missing.
        ("lib", "Hinted", None, None, ""),
        ("lib", "helper", None, None, ""),
        ("lib", "AdamFast", None, None, ""),
        ("lib", "__version__", None, None, ""),
        ("lib", "vague.early", None, OLD, ""),
        ("lib", "engine.Engine", None, None, ""),
        ("lib", "Trainer.state", None, None, ""),
        ("lib", "Adam", "rate", None, NEW),
        ("lib", "load", "auth", OLD, ""),
        ("lib", "load", "other", None, ""),
        ("lib", "wrapped", "other", None, ""),
        ("app", "TuneOptions", "evaluation", None, ""),
        ("unlisted", "Trainer", None, None, ""),
    ],
)
def test_releases(tiny, package, name, keyword, having, lacking):
    assert spelled(releases_with(package, name, keyword, database=tiny)) == having
    assert spelled(releases_without(package, name, keyword, database=tiny)) == lacking


def test_an_inherited_keyword_depends_on_the_base_package(tiny):
    assert provider("app", "TuneOptions", "evaluation", database=tiny) == ("lib", "Options")
    assert provider("app", "TuneOptions", "max_length", database=tiny) == ("app", "TuneOptions")


def test_a_file_that_changes_between_calls_is_read_again(mined, tmp_path):
    folder = shutil.copytree(mined / "database", tmp_path / "database")
    database = load_database(folder)
    assert spelled(releases_with("lib", "Adam", database=database)) == OLD

    path = folder / "frames/names/lib.toml"
    path.write_text(path.read_text().replace("Adam", "Lion"))
    assert spelled(releases_with("lib", "Adam", database=database)) == ""
    assert spelled(releases_with("lib", "Lion", database=database)) == OLD


def test_the_bundled_history():
    database = load_database()
    base = provider("trl", "SFTConfig", "evaluation_strategy", database=database)
    assert base == ("transformers", "TrainingArguments")
    assert releases_with(*base, "evaluation_strategy", database=database)[-1] == Version("4.50.3")
    assert releases_with("transformers", "Qwen3ForCausalLM", database=database)[0] == Version("4.51.0")
