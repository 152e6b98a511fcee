import shutil

from support.servers import serve


def texts(folder):
    return {path.relative_to(folder): path.read_text() for path in folder.rglob("*.toml")}


def test_a_second_refresh_reads_no_wheel_and_writes_the_same(ftenv, mined, tmp_path, monkeypatch):
    folder = shutil.copytree(mined / "database", tmp_path / "matrices")
    shutil.copytree(mined / "cache", tmp_path / "cache/ftenv/contracts")
    (folder / "frames/lines/lib.toml").rename(folder / "frames/lines/stale.toml")
    with serve(mined, dated=True) as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        assert ftenv("matrix", "refresh", "frames").status == 0
    assert server.requests == ["/simple/lib/", "/simple/app/"]
    assert texts(folder) == texts(mined / "database")


def test_no_code_is_shipped(mined):
    assert "batch" not in "".join(texts(mined / "database").values())


def test_a_package_without_an_oldest_release_is_refused(ftenv, tmp_path):
    (tmp_path / "matrices/frames").mkdir(parents=True)
    (tmp_path / "matrices/frames/scope.toml").write_text("[packages.other]")
    ran = ftenv("matrix", "refresh", "frames")
    assert ran.status == 2
    assert "other, which coverage.toml lacks" in ran.err
