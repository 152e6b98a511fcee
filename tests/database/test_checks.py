import ast
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from ftenv.core.errors import InputError
from ftenv.database.database import load_database
from ftenv.database.folders import bundled_folder
from support.paths import ROOT

EVALUATOR = ROOT / "resolver/ftenv/judge/evaluator"
READERS = [EVALUATOR / "host.py", *sorted((EVALUATOR / "run").glob("*.py"))]


@dataclass
class Use:
    names: set[str]
    keywords: set[str]


def strings_in(node):
    return {each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)}


def names_given(argument, function):
    """Return the string that is passed, or those that the function assigns to the variable that is."""
    if not isinstance(argument, ast.Name):
        return strings_in(argument)
    names = set()
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == argument.id:
            names |= strings_in(node.value)
    return names


def functions_in(path):
    return [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.FunctionDef)]


def uses_of(*methods):
    """Return each call of these methods, except in Scene's own, which only pass on what they are given."""
    uses = []
    for path in READERS:
        for function in functions_in(path):
            if function.name in methods:
                continue
            for node in ast.walk(function):
                if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in methods:
                    names = names_given(node.args[0], function)
                    assert names, f"{path.name}, line {node.lineno}"
                    uses.append(Use(names, {keyword.arg for keyword in node.keywords}))
    return uses


def names_in(uses):
    return {name for use in uses for name in use.names}


def test_the_code_names_every_entry_and_no_other():
    checks = load_database().checks
    assert names_in(uses_of("finding")) == set(checks.templates)
    assert names_in(uses_of("bound", "within")) == set(checks.bounds)
    assert names_in(uses_of("threshold")) == set(checks.thresholds)


def test_the_code_gives_a_value_for_every_placeholder_and_no_other():
    templates = load_database().checks.templates
    for use in uses_of("finding"):
        placeholders = set()
        for name in use.names:
            placeholders |= templates[name].placeholders
        assert placeholders == use.keywords - {"fatal"}, use.names


def test_only_placeholders_are_filled_and_only_once():
    finding = load_database().checks.finding("run-device-map-distributed/replicated", value="{value}")
    assert finding.id == "run-device-map-distributed"
    assert finding.title == 'device_map="{value}" in a distributed run'
    assert 'device_map={"": int(' in finding.fix


def test_bf16_is_worded_once():
    database = load_database()
    template = database.checks.templates["run-bf16-unsupported"]
    assert template.cause == database.features.gpu["bf16"].cause
    assert template.evidence == database.features.gpu["bf16"].evidence


def folder_with(old, new):
    text = (bundled_folder() / "checks.toml").read_text()
    assert old in text
    folder = Path("ours").absolute()
    folder.mkdir()
    (folder / "checks.toml").write_text(text.replace(old, new, 1))
    return folder


@pytest.mark.lengthy
def test_a_team_sets_its_own_threshold(ftenv):
    report = b"torch version ..... 2.5.1\nshared memory (/dev/shm) size .... 1.00 GB"
    words = ("doctor", "--report", "-", "--gpu", "A100", "--gpus", 2, "--json")
    assert "shm-too-small" not in ftenv(*words, stdin=report).ids
    folder = folder_with("value = 512", "value = 4096")
    assert "shm-too-small" in ftenv(*words, "--matrices", folder, stdin=report).ids


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("only {mb} MB", "only {gb} GB", "check shm-too-small/docker has no value for {gb}"),
        ("[checks.run-two-precisions]", "[checks.run-precisions]", "check run-two-precisions is missing"),
        ("cases.docker.fix", "cases.podman.fix", "check shm-too-small/podman is unknown"),
        ("[bounds.import-needs-nvcc]", "[bounds.other]", "bound import-needs-nvcc is missing"),
        ("[thresholds.shm-mb]", "[thresholds.shm-gb]", "threshold shm-mb is missing"),
        ('fix = "Remove tf32=True."', "", "check run-tf32-unsupported has no fix"),
        ('gpu_need = "bf16"', 'gpu_need = "fp8"', "names [gpu.fp8], which features.toml lacks"),
        ('versions = ">=0.19"', 'versions = "0.19"', "versions"),
        ('severity = "info"', 'severity = "mild"', "severity"),
    ],
)
def test_matrix_check_names_each_mistake(ftenv, old, new, message):
    ran = ftenv("matrix", "check", folder_with(old, new), "--json")
    assert ran.status == 1
    (problem,) = ran.json["problems"]
    assert "checks.toml" in problem
    assert message in problem


@pytest.mark.lengthy
def test_a_broken_file_is_refused_before_any_check_needs_it():
    with pytest.raises(InputError, match="no value for"):
        load_database(folder_with("{mb}", "{gb}"))


@pytest.mark.lengthy
def test_a_whole_database_may_lack_the_file_and_what_it_shares(tmp_path):
    whole = shutil.copytree(bundled_folder(), tmp_path / "whole", ignore=shutil.ignore_patterns("checks.toml"))
    features = whole / "features.toml"
    features.write_text(features.read_text().replace("[gpu.bf16]", "[gpu.fp16]"))
    assert load_database(whole).checks == load_database().checks
