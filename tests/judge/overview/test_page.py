"""The page, in a real Chromium."""

import random
import shutil
from pathlib import Path

import pytest
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import load_database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.target import resolve_target
from support.evidence import contribute, made_up, versions_of

pytestmark = pytest.mark.slow
HOSTILE = '</script><img src=x onerror="document.title=1">'
RULE = f"""
id = "ours"
severity = "error"
category = "version"
title = '{HOSTILE}'
cause = "c"
fix = "f"
when.packages.transformers = ["==4.40.0"]
evidence = [{{ kind = "derived", source = "javascript:alert(1)" }}]
"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    assert shutil.which("chromium"), "this needs Debian's chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, ftenv):
    Path("ours/rules").mkdir(parents=True)
    Path("ours/rules/ours.toml").write_text(RULE)
    contribute(
        made_up(versions_of("torch-2.15-transformers-5.27"), "NVIDIA A100"),
        made_up(versions_of("torch-2.16-transformers-5.27", torch="2.16.0+cu126"), "NVIDIA A100"),
    )
    assert ftenv("matrix", "html", "--matrices", Path("ours").absolute()).status == 0
    address = Path("ftenv-matrix.html").absolute().as_uri()
    events = []
    with browser.new_page(offline=True) as page:
        page.on("pageerror", events.append)
        page.on("request", lambda request: events.append(request.url))
        page.goto(address)
        yield page
    assert events == [address]


def choose(page, **choices):
    for name, value in choices.items():
        page.select_option(f"#{name}", value)


def opened(page, row, column):
    at = page.locator("thead th").all_text_contents().index(column)
    page.locator(f"tbody tr:has(th:text-is('{row}')) td").nth(at - 1).click()
    return page.inner_text("#detail")


def test_a_cell_follows_the_gpu_and_the_feature(page):
    assert ": known-good" in opened(page, "5.27.1", "2.16.0")
    assert "Trained on cpu-gloo x2" in page.inner_text("#detail")
    assert "has a known wrong result" in opened(page, "4.47.1", "2.5.1")
    opened(page, "5.27.1", "2.16.0")
    choose(page, gpu="V100")
    for text in (": known-bad", "sm_70", "derived: "):
        assert text in page.inner_text("#detail")
    assert "(if you use fsdp)" in opened(page, "4.46.2", "2.5.1")
    choose(page, feature="fsdp")
    assert ": known-bad" in page.inner_text("#detail h2")
    assert page.locator("#detail a[href$='/pull/34645']").count() > 0
    page.press("#grid", "ArrowUp")
    assert page.inner_text("#detail h2") == "transformers 4.46.3 with torch 2.5.1: trained, with known faults"
    assert "(if you use dataparallel)" in page.inner_text("#detail")
    assert page.inner_text(".chosen") == "•"


@pytest.mark.weekly
def test_a_cell_says_on_which_gpu_it_was_proven(page):
    torch = str(versions_of("torch-2.15-transformers-5.27")["torch"])
    detail = opened(page, "5.27.1", torch)
    assert "Proven on this GPU's architecture" in detail
    assert "Trained on nccl x2 on NVIDIA A100, driver 580.65.06" in detail
    assert page.inner_text(".chosen") == "★"
    choose(page, gpu="H100")
    assert "Proven on a GPU of another architecture" in page.inner_text("#detail")
    assert page.inner_text(".chosen") == "☆"
    assert "default wheels are not proven on a GPU" in opened(page, "5.27.1", "2.16.0")
    assert page.inner_text(".chosen") == "✓"
    assert "Trained only on a CPU" in opened(page, "5.27.1", "2.10.0")


def test_the_page_knows_what_a_feature_needs_of_the_gpu(page):
    choose(page, gpu="T4", driver="580", feature="bf16")
    assert "× there is no bf16" in opened(page, "4.40.2", "2.2.2")  # noqa: RUF001
    assert ": known-bad" in page.inner_text("#detail h2")
    assert opened(page, "4.47.1", "2.5.1").count("! there is no bf16") == 1
    choose(page, columns="peft")
    assert "! there is no bf16" in opened(page, "4.47.1", "0.14.0")
    choose(page, gpu="A100")
    assert "there is no bf16" not in page.inner_text("#detail")


def test_the_sweep_colours_a_cell_except_for_the_feature_that_failed(page):
    assert ": trained, with known faults" in opened(page, "5.8.0", "2.9.1")
    assert "Stack sweep-deepspeed-0.18.9" in page.inner_text("#detail")
    assert page.inner_text(".chosen") == "•"
    choose(page, feature="zero2")
    assert page.inner_text("#detail h2") == "transformers 5.8.0 with torch 2.9.1: unknown"


def test_a_teams_rule_is_shown_as_text(page):
    assert HOSTILE in opened(page, "4.40.0", "2.5.1")
    assert page.locator("#detail img, #detail a[href^=javascript]").count() == 0


@pytest.mark.parametrize(
    ("rows", "columns", "feature"),
    [
        ("peft", "accelerate", "zero3"),
        ("torch", "transformers", "zero3"),
        ("trl", "transformers", "zero3"),
        ("torch", "transformers", "bf16"),
    ],
)
def test_the_grid_agrees_with_the_evaluator(page, rows, columns, feature):
    known = load_database(Path("ours").absolute())
    choose(page, gpu="T4", driver="535", feature=feature, rows=rows, columns=columns)
    target = resolve_target(TargetFlags(gpu="T4", driver="535"), Target(), known.hardware)
    grid = page.evaluate("[...grid.rows].map(row => [...row.cells].map(cell => cell.className || cell.textContent))")
    cells = [(row[0], grid[0][at], row[at]) for row in grid[1:] for at in range(1, len(row))]
    sample = random.Random(0).sample(cells, 200)
    for row, column, state in sample:
        environment = Environment(
            {rows: Version(row), columns: Version(column)}, features=known.features.expand([feature])
        )
        assert (state == "bad") == bool(evaluate(environment, target, known).errors), (row, column, state)
    assert len({state == "bad" for *_, state in sample}) == 2
