import pytest

from ftenv.core.secrets.text import scrub
from ftenv.core.secrets.variables import watch
from ftenv.maintain.refresh.threads import map_in_threads


def test_results_keep_the_order_of_the_items():
    assert map_in_threads(str, range(20)) == [str(number) for number in range(20)]


def test_a_failure_is_raised():
    with pytest.raises(ValueError, match="two"):
        map_in_threads(int, ["1", "two", "3"])


def test_the_threads_scrub_the_variables_that_the_caller_watches(monkeypatch):
    monkeypatch.setenv("TEAM", "blue7green7red")
    text = "cannot read blue7green7red"
    assert scrub(text) == text
    watch("${TEAM}")
    (scrubbed,) = map_in_threads(scrub, [text])
    assert "blue7green7red" not in scrubbed
