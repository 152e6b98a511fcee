"""`doctor`, `explain`, `lock --check` and the matrix page give the same verdict on every rule.

Each rule gets a situation that breaks it, and for each of its conditions one that is just outside that condition.

Only `doctor` is told a run's settings, so the rules about those have a test of their own.

What a surface cannot express, and is therefore not asked:

- `explain`: a rule with no signature. It also takes the error as proof that the rule's features are in use, so it
  names the rule where the others wait for `--with`.
  Nor can it be told the model.
- `lock`: the size of /dev/shm.
- The page: info rules; rules on no package, on more than two, or on releases that are not mined; a machine with no
  GPU; and any two features that `--with` must name separately. It cannot know `missing`, `python`, the model or
  /dev/shm, so it shows those rules as a caution, but for one about a model in any use. That is checked too.
"""

import json
import re
import shutil
import string
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
import tomlkit
from hypothesis import Phase, find, settings
from hypothesis.strategies import from_regex
from packaging.version import Version

from ftenv.cli.app import main
from ftenv.database.database import load_database
from ftenv.database.rules import Bounds

DATABASE = load_database()
# Only a live interpreter shows a pre-release of Python, so tests/commands/doctor/test_python.py has such rules.
ALL_RULES = [rule for rule in DATABASE.rules if not (rule.when.python and rule.when.python.prereleases)]
RULES = {rule.id: rule for rule in ALL_RULES if not rule.when.settings}
SETTINGS_RULES = {rule.id: rule for rule in ALL_RULES if rule.when.settings}
GPUS = {
    name: DATABASE.hardware.gpu(name).capability for name in ("A100", "T4", "V100", "H100", "B200", "RTX 5090", "P100")
}
PYTHONS = ("3.11", "3.10", "3.12", "3.9", "3.13", "3.14", "3.8")
MODELS = ("llama", "bert")
# Both rules hold and have one signature. `explain` names a single cause where it is certain.
SAME_ERROR = {"deepspeed-llama-scheduler-strict-zip": "deepspeed-lora-scheduler-strict-zip"}
DRIVER = "580"
HASH = "sha256:" + "0" * 64


# The situations


@dataclass(frozen=True)
class Situation:
    outside: str | None
    """The one condition that does not hold. None if the rule is broken."""
    pins: dict
    features: tuple
    gpu: str
    python: str
    shm_mb: int | None = None
    unnamed: tuple = ()
    """The rule's features that may or may not be in use."""
    model_type: str | None = None

    @property
    def flags(self):
        flags = ["--gpu", self.gpu, "--python-version", self.python]
        if self.gpu != "cpu":
            flags += ["--driver", DRIVER]
        if self.features:
            flags += ["--with", ",".join(self.features)]
        if self.model_type:
            flags += ["--model", "./config.json"]
        return flags

    @property
    def text(self):
        lines = [f"{name}=={version}" for name, version in self.pins.items()]
        if self.shm_mb:
            lines.append(f"- Shared memory size: {self.shm_mb} MB")
        return "\n".join(lines) + "\n"


def versions_around(name, spans):
    """Return the package's known releases, and made-up ones at each bound for where those give none."""
    made_up = {Version("0.0.1")}
    for span in spans:
        for clause in span:
            bound = Version(clause.version.removesuffix(".*"))
            made_up |= {bound, Version(f"{bound.major}.{bound.minor + 1}.0")}
    return sorted(DATABASE.releases(name)), sorted(made_up)


def edge_of(name, spans):
    """Return a version in range, and the one next to it that is not, or None if every version is in range."""
    for versions in versions_around(name, spans):
        is_inside = {version: any(version in span for span in spans) for version in versions}
        for lower, upper in reversed(list(pairwise(versions))):
            if is_inside[lower] != is_inside[upper]:
                return (lower, upper) if is_inside[lower] else (upper, lower)
    assert all(is_inside.values()), f"no version of {name} in {spans} was found"
    return versions[-1], None


def breaking(rule):
    when = rule.when
    pins = {name: edge_of(name, spans)[0] for name, spans in when.packages.items()}
    # A lock is complete, and there a feature whose packages are absent is not in use.
    for feature in sorted(DATABASE.features.expand(when.features)):
        for name in DATABASE.features.features[feature].packages:
            pins.setdefault(name, max(DATABASE.releases(name), default=Version("1.0")))
    pins.setdefault("torch", Version("2.10.0"))  # every lock has one
    gpu = next(name for name, capability in GPUS.items() if not when.capability or capability in when.capability)
    return Situation(
        outside=None,
        pins=pins,
        features=when.features,
        gpu="cpu" if when.cpu else gpu,
        python=next(python for python in PYTHONS if not when.python or python in when.python),
        shm_mb=when.shm_below_mb - 1 if when.shm_below_mb else None,
        model_type=next(iter(when.model_types), None),
    )


def situations(rule):
    when = rule.when
    broken = breaking(rule)
    yield broken
    for name, spans in when.packages.items():
        _, outside = edge_of(name, spans)
        if outside:
            yield replace(broken, outside=name, pins=broken.pins | {name: outside})
    for name in when.missing:
        yield replace(broken, outside="missing", pins=broken.pins | {name: Version("1.0")})
    for feature in when.features:
        others = tuple(other for other in when.features if other != feature)
        if feature not in DATABASE.features.expand(others):
            yield replace(broken, outside="features", features=others, unnamed=(feature,))
    for feature in when.without:
        yield replace(broken, outside="without", features=(*when.features, feature))
    if when.model_types:
        yield replace(broken, outside="model", model_type=next(each for each in MODELS if each not in when.model_types))
    if when.python:
        yield replace(broken, outside="python", python=next(each for each in PYTHONS if each not in when.python))
    if when.capability:
        gpu = next(name for name, capability in GPUS.items() if capability not in when.capability)
        yield replace(broken, outside="capability", gpu=gpu)
    if when.cpu:
        yield replace(broken, outside="cpu", gpu="A100")
    if when.shm_below_mb:
        yield replace(broken, outside="shm", shm_mb=when.shm_below_mb)


def expected(rule, situation):
    """Return the rule's severity, "conditional" where it waits for a feature, or None where it is silent."""
    if situation.outside is None:
        return rule.severity
    if situation.outside != "features":
        return None
    for name in situation.unnamed:
        feature = DATABASE.features.features[name]
        shows_only_errors = feature.rare == "except-errors" or feature.needs_several_gpus  # a situation has one GPU
        if feature.rare is True or (shows_only_errors and rule.severity != "error"):
            return None
    return "conditional"


# The commands


def verdict_in(ran, rule):
    assert ran.status in (0, 1), ran.err
    for finding in ran.json["findings"]:
        if finding["id"] == rule.id:
            is_conditional = "(if you use " in finding["title"] and finding["severity"] != "error"
            return "conditional" if is_conditional else finding["severity"]
    return None


def ask_doctor(ftenv, venv, rule, situation):
    if rule.when.missing:  # only a live environment shows that a package is absent
        shutil.rmtree("env", ignore_errors=True)
        python = venv(**{name.replace("-", "_"): version for name, version in situation.pins.items()})
        return verdict_in(ftenv("doctor", "--python", python, *situation.flags, "--json"), rule)
    ran = ftenv("doctor", "--report", "-", *situation.flags, "--json", stdin=situation.text.encode())
    return verdict_in(ran, rule)


def ask_lock(ftenv, rule, situation):
    gpus = []
    if situation.gpu != "cpu":
        gpus.append({"name": situation.gpu, "capability": str(GPUS[situation.gpu])})
    pins = [{"name": name, "version": str(version), "hashes": [HASH]} for name, version in situation.pins.items()]
    lock = {
        "format": 1,
        "decisions": [],
        "request": {"features": list(situation.features)},
        "target": {"gpus": gpus, "driver": DRIVER, "arch": "x86_64", "python": situation.python},
        "verification": {"level": "checked"},
        "packages": pins,
    }
    if situation.model_type:
        lock["request"]["models"] = ["./config.json"]
    Path("ftenv.lock").write_text(tomlkit.dumps(lock))
    return verdict_in(ftenv("lock", "--check", "--json"), rule)


@cache
def text_matching(pattern):
    texts = from_regex(pattern, alphabet=string.ascii_letters + string.digits + string.punctuation + " \n")
    return find(texts, lambda text: True, settings=settings(phases=[Phase.generate], derandomize=True, database=None))


def causes_of_its_error(ftenv, rule, situation):
    """Return the ids of what `explain` puts a log with the rule's signature down to."""
    message = " ".join(text_matching(pattern) for pattern in (rule.signatures[0], *rule.context))
    log = f'Traceback (most recent call last):\n  File "train.py", line 1, in <module>\nRuntimeError: {message}\n'
    flags = replace(situation, model_type=None).flags
    ran = ftenv("explain", "-", *flags, "--json", stdin=(situation.text + log).encode())
    assert ran.status in (0, 1), ran.err
    return [finding["id"] for finding in ran.json["findings"] if finding["confidence"]]


@pytest.mark.lengthy
@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_commands_agree(ftenv, venv, rule):
    for situation in situations(rule):
        verdict = expected(rule, situation)
        Path("config.json").write_text(json.dumps({"model_type": situation.model_type}))
        assert ask_doctor(ftenv, venv, rule, situation) == verdict, situation
        if not rule.when.shm_below_mb:
            assert ask_lock(ftenv, rule, situation) == verdict, situation
        if rule.signatures:
            causes = causes_of_its_error(ftenv, rule, situation)
            if situation.outside in (None, "features", "model"):
                assert rule.id in causes or SAME_ERROR.get(rule.id) in causes, situation
            else:
                assert rule.id not in causes, situation


def write_run(settings, features):
    """Write a script and configs with these settings, and return the flags that name them."""
    trainer = {}
    deepspeed = {}
    accelerate = {}
    for stage in (2, 3):
        if f"zero{stage}" in features:
            deepspeed = {"zero_optimization": {"stage": stage}}
    for name, wanted in settings.items():
        value = wanted
        if isinstance(wanted, Bounds):
            value = wanted.max if wanted.min is None else wanted.min
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        place, *tables, key = name.split(".")
        table = {"trainer": trainer, "deepspeed": deepspeed, "accelerate": accelerate}[place]
        for each in tables:
            table = table.setdefault(each, {})
        table[key] = value

    flags = []
    if deepspeed:
        Path("ds.json").write_text(json.dumps({"train_micro_batch_size_per_gpu": 1, **deepspeed}))
        flags += ["--config", "ds.json"]
    if accelerate:
        kind = "FSDP" if "fsdp_config" in accelerate else "MULTI_GPU"
        Path("accelerate.yaml").write_text(json.dumps({"distributed_type": kind, **accelerate}))
        flags += ["--config", "accelerate.yaml"]
    if trainer:
        keywords = ", ".join(f"{key}={value!r}" for key, value in trainer.items())
        Path("train.py").write_text(f"import transformers\ntransformers.TrainingArguments({keywords})\n")
        flags += ["--script", "train.py"]
    return flags


@pytest.mark.lengthy
@pytest.mark.parametrize("rule", SETTINGS_RULES.values(), ids=SETTINGS_RULES)
def test_a_rule_about_settings_holds_for_a_run_that_has_them_and_only_then(ftenv, rule):
    situation = breaking(rule)
    Path("config.json").write_text(json.dumps({"model_type": situation.model_type}))

    def verdict(*run):
        ran = ftenv("doctor", "--report", "-", *situation.flags, *run, "--json", stdin=situation.text.encode())
        return verdict_in(ran, rule)

    assert verdict() is None
    assert verdict(*write_run(rule.when.settings, rule.when.features)) == rule.severity


def test_explain_and_lock_agree_on_a_package_that_is_listed(ftenv):
    rule = RULES["bitsandbytes-undeclared-scipy"]
    (listed,) = [situation for situation in situations(rule) if situation.outside == "missing"]
    assert rule.id in causes_of_its_error(ftenv, rule, breaking(rule))
    assert rule.id not in causes_of_its_error(ftenv, rule, listed)
    assert ask_lock(ftenv, rule, listed) is None


# The page


@dataclass(frozen=True)
class PageQuestion:
    rule: object
    situation: Situation
    choices: dict
    """The value of each of the page's menus."""
    level: str | None
    """How the page must mark the rule in the cell of the situation's pins."""


def feature_choice(situation):
    """Return the entry of the page's menu that puts just these features in use, if there is one."""
    if not situation.features:
        return "not stated"
    in_use = DATABASE.features.expand(situation.features)
    return next((name for name in situation.features if DATABASE.features.expand([name]) == in_use), None)


def page_level(rule, situation):
    verdict = expected(rule, situation)
    when = rule.when
    if when.model_types and not when.features:
        return None
    if when.missing or when.python or when.shm_below_mb or when.model_types:
        # `doctor` lists such a rule as not checked, if nothing else about it is in doubt.
        return "caution" if situation.outside in (None, "missing", "python", "shm", "model") else None
    return {"error": "bad", "warning": "caution", "conditional": "note", None: None}[verdict]


def page_questions():
    for rule in RULES.values():
        names = list(rule.when.packages)
        if rule.severity == "info" or len(names) not in (1, 2):
            continue
        if len(names) == 1:
            names.append("triton" if names[0] == "evaluate" else "evaluate")  # any other axis, and these are short
        for situation in situations(rule):
            feature = feature_choice(situation)
            has_a_cell = all(situation.pins[name] in DATABASE.releases(name) for name in rule.when.packages)
            if feature and has_a_cell and situation.gpu != "cpu":
                choices = {"gpu": situation.gpu, "driver": DRIVER, "feature": feature}
                choices |= {"rows": names[0], "columns": names[1]}
                yield PageQuestion(rule, situation, choices, page_level(rule, situation))


def position(data, name, situation):
    """Return the row or column of the package's pin, or the first if the situation has none."""
    pinned = situation.pins.get(name)
    return [Version(release) for release in data["releases"][name]].index(pinned) if pinned else 0


def level_in_data(data, question):
    capability = data["gpus"][question.choices["gpu"]]
    feature = data["features"].index(question.choices["feature"])
    scopes = [scope for fact in data["facts"] if fact["id"] == question.rule.id for scope in fact["scopes"]]
    for scope in scopes:
        has_gpu = capability in scope.get("capabilities", [capability])
        has_cell = all(position(data, name, question.situation) in at for name, at in scope["releases"].items())
        mark = data["marks"][scope["marks"]][feature]
        if has_gpu and has_cell and mark:
            return mark["level"]
    return None


@pytest.fixture(scope="module")
def page_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "matrix.html"
    with pytest.MonkeyPatch.context() as patch:  # a module's fixture is made before the sandbox
        patch.delenv("FTENV_MATRICES", raising=False)
        patch.setenv("XDG_CACHE_HOME", str(path.parent))
        assert main(["matrix", "html", "-o", str(path), "--json"]) == 0
    return path


@pytest.fixture(scope="module")
def page_data(page_file):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page_file.read_text(), re.DOTALL)[1])


@pytest.mark.lengthy
def test_the_pages_data_agrees(page_data):
    for question in page_questions():
        assert level_in_data(page_data, question) == question.level, question


SHOW_CELL = """([choices, row, column]) => {
  if (Object.entries(choices).some(([id, value]) => document.getElementById(id).value !== value)) {
    for (const [id, value] of Object.entries(choices)) document.getElementById(id).value = value;
    document.getElementById("feature").dispatchEvent(new Event("change", { bubbles: true }));
  }
  const cell = document.getElementById("grid").tBodies[0].rows[row].cells[column + 1];
  cell.click();
  const sections = [...document.querySelectorAll("#detail section")];
  const headings = sections.map((each) => [each.querySelector(".source").textContent, each.firstChild.textContent]);
  return [cell.classList[0], Object.fromEntries(headings)];
}"""


def level_displayed(heading):
    if heading is None:
        return None
    if not heading.startswith("!"):
        return "bad"
    return "note" if "(if you use " in heading else "caution"


@pytest.mark.slow
def test_what_a_browser_displays_agrees(page_file, page_data):
    """Drawing a grid takes a while, so this asks about every twelfth rule and all with a condition on the GPU."""
    from playwright.sync_api import sync_playwright

    sample = {*list(RULES)[::12], *(rule.id for rule in RULES.values() if rule.when.capability)}
    questions = [question for question in page_questions() if question.rule.id in sample]
    assert {question.level for question in questions} == {"bad", "caution", "note", None}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.goto(page_file.as_uri())
        for question in questions:
            row = position(page_data, question.choices["rows"], question.situation)
            column = position(page_data, question.choices["columns"], question.situation)
            state, headings = page.evaluate(SHOW_CELL, [question.choices, row, column])
            assert level_displayed(headings.get(question.rule.id)) == question.level, question
            if question.level == "bad":
                assert state == "bad", question


@pytest.mark.lengthy
def test_most_rules_are_compared_on_every_surface():
    with_signature = [rule for rule in RULES.values() if rule.signatures]
    on_the_page = {question.rule.id for question in page_questions() if question.level}
    conditions = {situation.outside for rule in RULES.values() for situation in situations(rule)}
    assert len(RULES) > 200
    assert len(with_signature) > len(RULES) / 2
    assert len(on_the_page) > len(RULES) / 2
    assert conditions > {"missing", "features", "python", "capability", "cpu", "shm", "without", "model"}
