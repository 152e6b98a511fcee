"""Errors inside an installed package that no script can have caused."""

import re
import sys
from collections.abc import Iterator

from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis, general
from ftenv.readers.logs.tracebacks import Raised

PATCHERS = ("unsloth", "unsloth-zoo")
_BUGS = ("NameError", "UnboundLocalError", "SyntaxError", "IndentationError")
_NEWER_SYNTAX = re.compile(r"for \|: '(?:type|\w*Alias|\w+Meta)' and|'(?:type|ABCMeta)' object is not subscriptable")
_STANDARD_NAME = re.compile(r"(?:cannot import name '\w+' from|^module|No module named) '(\w+)'")


def patcher(sign: str, case: Case) -> Hypothesis:
    return general(
        "unsloth-out-of-step",
        f"{case.named('unsloth')} does not fit the installed libraries: {sign}",
        "unsloth rewrites the source of transformers, trl and peft as it is imported, so it works only with the "
        "releases that it was made for, and with the matching unsloth-zoo.",
        "Upgrade unsloth and unsloth-zoo together (pip install -U unsloth unsloth-zoo), delete unsloth_compiled_cache "
        "and restart. If it is already the newest, downgrade transformers and trl to releases before it.",
        *PATCHERS,
        confidence="possible",
    )


def broken_packages(case: Case) -> Iterator[Hypothesis]:
    for raised in case.chain:
        package = case.package_at(raised.frames[-1].path) if raised.frames else None
        if package in PATCHERS and raised.kind in _BUGS:
            yield patcher(raised.summary.partition("\n")[0][:100], case)
        elif package is None or package == REMOTE_CODE:
            continue
        elif finding := _other_python(raised, package, case):
            yield finding
        elif name := re.match(r"name '(\w+)' is not defined", raised.message):
            yield general(
                "package-name-undefined",
                f"{case.named(package)} uses {name[1]} without having imported it",
                f"Either this release of {package} has a bug, or it skipped the import because an optional package, "
                "such as torch, accelerate or bitsandbytes, is missing or too old for it.",
                f"Upgrade {package}, install or upgrade the package that provides {name[1]}, and restart a notebook.",
                package,
                confidence="possible",
            )


def _other_python(raised: Raised, package: str, case: Case) -> Hypothesis | None:
    module = _STANDARD_NAME.search(raised.message)
    if _NEWER_SYNTAX.search(raised.message):
        cause = "Its type annotations need a newer Python than the one that ran."
        fix = f"Upgrade Python to 3.10 or later, or downgrade {package} to a release from this Python's time."
    elif module and module[1] in sys.stdlib_module_names and not module[1].startswith("_"):
        cause = f"It uses a part of the standard library's {module[1]} that this Python does not have."
        fix = f"If {package} is older than this Python, upgrade {package}. Otherwise use a newer Python."
    else:
        return None
    return general("python-does-not-fit", f"{case.named(package)} does not run on this Python", cause, fix, package)


def failed_imports(case: Case) -> Iterator[Hypothesis]:
    """The evaluator's errors about the very package whose import failed."""
    frames = case.log.error.frames if case.log.error else ()
    owners = (case.package_at(frame.path) for frame in reversed(frames) if frame.function == "<module>")
    package = next(owners, None)
    for finding in case.checked.values() if package else ():
        if finding.severity == "error" and finding.category == "version" and finding.packages[:1] == (package,):
            yield Hypothesis(finding, "likely", Basis.GENERAL, support=(1,))
