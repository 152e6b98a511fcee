from ftenv.core.urls import location, portable


def test_local_paths_are_stored_relative_to_the_lock(tmp_path):
    url = (tmp_path / "my wheels").as_uri()
    assert portable(url, tmp_path / "locks") == "../my wheels"
    assert location("../my wheels", tmp_path / "locks") == url
