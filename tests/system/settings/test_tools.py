from pathlib import Path

import pytest

from ftenv.core.errors import InputError
from ftenv.core.indexes import Indexes
from ftenv.system.settings.tools import pip_settings, uv_settings


def test_pip_variables_win_over_its_file(monkeypatch, tmp_path):
    Path("pip.conf").write_text(
        "[global]\nindex-url = https://file.example\nfind-links = . absent\n"
        "[install]\nextra-index-url =\n  https://a.example\n  https://b.example\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf")
    monkeypatch.setenv("PIP_INDEX_URL", "https://variable.example")
    found = pip_settings()
    assert found.index_url == "https://variable.example"
    assert found.find_links == (tmp_path.as_uri(),)
    assert found.extra_index_urls == ("https://a.example", "https://b.example")


def test_a_broken_pip_file_does_not_fall_back_to_the_public_index(monkeypatch):
    Path("pip.conf").write_text("index-url = https://file.example\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf")
    with pytest.raises(InputError, match="pip's settings cannot be read"):
        pip_settings()


def test_uv_project_settings_win_over_the_users(tmp_path):
    (tmp_path / "config/uv").mkdir(parents=True)
    (tmp_path / "config/uv/uv.toml").write_text('index-url = "https://user.example"')
    assert uv_settings() == Indexes("https://user.example")
    Path("pyproject.toml").write_text(
        '[[tool.uv.index]]\nurl = "https://project.example"\ndefault = true\n'
        '[[tool.uv.index]]\nurl = "https://only-by-name.example"\nexplicit = true\n'
    )
    assert uv_settings() == Indexes("https://project.example")
