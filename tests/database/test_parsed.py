from pathlib import Path

from ftenv.database.parsed import read_one


def test_the_cache_never_changes_an_answer(monkeypatch):
    def read(text):
        Path("a.toml").write_text(text)
        return read_one(Path("a.toml"), dict[str, int])

    assert read("a = 1") == {"a": 1}
    assert read("a = 1") == {"a": 1}
    assert read("a = 2") == {"a": 2}
    (kept,) = Path("cache/ftenv/parsed").iterdir()
    kept.write_text("[")
    assert read("a = 2") == {"a": 2}
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    assert read("a = 3") == {"a": 3}
