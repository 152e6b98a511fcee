"""A subclass of Trainer whose methods were written for another release."""

import re
from collections.abc import Iterator

from ftenv.core.finding import Finding, Remedy, derived
from ftenv.database.frames.history import releases_with, releases_without
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.moves import either, move, remedy
from ftenv.readers.logs.tracebacks import Raised

_PUBLIC = ("train", "evaluate", "predict", "save_model", "push_to_hub")  # which scripts call themselves
_CALL = re.compile(
    r"(?<![\w.])(?:(?P<owner>\w+)\.)?(?P<method>\w+)\(\) (?:got an unexpected keyword argument '(?P<keyword>\w+)'"
    r"|takes (?:from \d+ to )?\d+ positional arg|missing \d+ required positional arguments?: '(?P<needed>\w+)')"
)


def overrides(case: Case) -> Iterator[Hypothesis]:
    for raised in case.chain:
        if finding := _inherited(raised, case):
            yield Hypothesis(finding, "possible", Basis.GENERAL, support=(1,))
        call = _CALL.search(raised.message)
        if call is None or call["method"] in ("__init__", "forward"):
            continue
        frames = [frame for frame in raised.frames[-1:] if case.package_at(frame.path) == "transformers"]
        is_from_trainer = any("trainer" in each.path and f"self.{call['method']}(" in each.code for each in frames)
        is_of_trainer = "Trainer" in (call["owner"] or "")
        is_sure = is_from_trainer or (is_of_trainer and not call["keyword"] and call["method"] not in _PUBLIC)
        if finding := _finding(call, call["keyword"] or call["needed"] or _last_argument(raised), case, is_sure):
            yield Hypothesis(finding, "likely", Basis.COMPUTED, support=(1,))


def _inherited(raised: Raised, case: Case) -> Finding | None:
    """A trainer's own code wants an attribute that its base class should have set."""
    found = re.match(r"'(\w+Trainer)' object has no attribute '(\w+)'", raised.message)
    frame = raised.frames[-1] if raised.frames else None
    if not (found and frame and f"self.{found[2]}" in frame.code and "trainer" in frame.path.lower()):
        return None
    package = case.package_at(frame.path)
    if package == "transformers":
        return None
    return Finding(
        "trainer-subclass-outdated",
        "error",
        "version",
        f"{found[1]} uses {found[2]}, which its base class does not have in {case.named('transformers')}",
        "Trainer's attributes change between releases, and the subclass was written for another one.",
        f"Install the transformers, and the trl, that {package or 'the project'} requires: upgrade transformers if it "
        f"is the older of the two, and otherwise upgrade {package or 'the project'} or downgrade transformers.",
        ("transformers",),
        (derived("the exception, and the frame that raised it"),),
    )


def _last_argument(raised: Raised) -> str:
    found = re.search(r"(\w+)\)$", raised.frames[-1].code) if raised.frames else None
    return found[1] if found else ""


def _finding(call: re.Match[str], argument: str, case: Case, is_sure: bool) -> Finding | None:
    method, package = call["method"], "transformers"
    having = releases_with(package, f"Trainer.{method}", argument, database=case.database) if argument else None
    lacking = releases_without(package, f"Trainer.{method}", argument, database=case.database) if having else ()
    is_dated = bool(having and lacking and lacking[-1] < having[0])
    is_behind = bool(case.versions(package)) and set(case.versions(package)) <= set(lacking)
    if not (is_sure or (is_dated and method not in _PUBLIC)) or is_behind:
        return None
    subclass = call["owner"] if call["owner"] not in (None, "Trainer") else "A subclass of Trainer"
    cause = f"Trainer.{method} has another signature in this release than in the one that the subclass was written for"
    is_trls = releases_with("trl", subclass, database=case.database)
    library = "trl" if is_trls else "the library that defines the subclass"
    ways = [f"give {method} the installed Trainer's signature", f"upgrade {library}"]
    remedies: list[Remedy] = []
    if having and is_dated:
        cause = f"transformers {having[0]} added {argument} to Trainer.{method}, and the subclass predates that"
        ways[0] = f"pass {argument} in the call" if call["needed"] else f"add {argument}=None to its {method}"
        ways += filter(None, [move(package, having, lacking, case)])
        remedies += remedy(package, lacking, case)
    else:
        ways.append("downgrade transformers to the version that it requires")
    return Finding(
        "trainer-subclass-outdated",
        "error",
        "version",
        f"{subclass} does not fit {method} of {case.named(package)}",
        f"{cause}.",
        either(ways[1:] if is_trls else ways),
        (package,),
        (derived("the wheels of transformers" if is_dated else "the exception, and the frame that raised it"),),
        tuple(remedies),
    )
