import pytest

from support.frames import mine, tiny_database


@pytest.fixture(scope="session")
def mined(tmp_path_factory):
    return mine(tmp_path_factory)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_database(tmp_path_factory)
