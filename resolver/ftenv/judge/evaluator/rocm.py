"""AMD GPUs and ROCm builds of torch. Versions are judged as anywhere else, and the hardware is not."""

import re
from dataclasses import replace

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, NotChecked
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.database.rocm import RocmWording, read_rocm_wording
from ftenv.judge.evaluator.subject import Results, Subject

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`]|torch)")
_NO_TABLES = "ftenv has no tables for AMD GPUs or ROCm, so only the packages' versions are judged"


def with_rocm(results: list[Finding | NotChecked], subject: Subject) -> list[Finding | NotChecked]:
    """Return the evaluator's results as they hold on ROCm."""
    wording = read_rocm_wording(subject.database.folders)
    reworded = [worded_for_rocm(each, wording) if isinstance(each, Finding) else each for each in results]
    return [*_check_build(subject, wording), *reworded]


def _check_build(subject: Subject, wording: RocmWording) -> Results:
    """This takes the place of the checks of torch's build against the machine."""
    gpus = subject.target.gpus
    yield NotChecked(f"the hardware ({gpus[0].name if gpus else 'ROCm'})", _NO_TABLES)
    variant = subject.stated_variant("torch")
    if gpus and variant not in (None, "rocm"):
        finding = wording.other_build.finding(version=subject.version("torch"), gpu=gpus[0].name, variant=variant)
        yield replace(finding, severity="warning", packages=("torch",))


def detection_on_rocm(environment: Environment, machine: Target, database: Database) -> tuple[Finding, ...]:
    """Return what there is to say of this machine's GPUs, in place of NVML's complaints."""
    wording = read_rocm_wording(database.folders)
    if not machine.gpus:
        return (replace(wording.no_device.finding(), severity="warning"),)
    results = _check_build(Subject(environment, machine, database), wording)
    return tuple(result for result in results if isinstance(result, Finding))


def worded_for_rocm(finding: Finding, wording: RocmWording) -> Finding:
    """Return `finding` without the advice that holds only for NVIDIA's GPUs."""
    fix = _translated(finding.fix.removesuffix(wording.keep_build).strip(), wording)
    moves_torch = finding.category == "version" and "torch" in finding.packages and "torch" in finding.fix
    if moves_torch or not fix:
        fix = f"{fix} {wording.keep_build}".strip()
    cause = _translated(finding.cause, wording) or finding.cause
    return replace(finding, title=_with_words(finding.title, wording), cause=cause, fix=fix)


def _translated(text: str, wording: RocmWording) -> str:
    sentences = _SENTENCE_END.split(_with_words(text, wording))
    return " ".join(sentence for sentence in sentences if not re.search(wording.nvidia_only, sentence))


def _with_words(text: str, wording: RocmWording) -> str:
    for nvidia, amd in wording.words.items():
        text = text.replace(nvidia, amd)
    return text
