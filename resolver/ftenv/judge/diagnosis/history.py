"""A missing name or keyword that the releases' own history accounts for, whoever wanted it."""

import re
from collections.abc import Iterator, Sequence

from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.database.frames.history import provider, releases_with, releases_without
from ftenv.database.symptoms import Confidence
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.missing import Missing
from ftenv.judge.diagnosis.moves import either, move, remedy

_CLASS_OWNERS = ("transformers", "trl", "peft", "accelerate", "datasets", "huggingface-hub")
_MODEL = re.compile(r"\w+(?:For[A-Z]\w+|Model)\.__init__")
_FROM_PRETRAINED = "PreTrainedModel.from_pretrained"


def from_history(missing: Missing, case: Case) -> Hypothesis | None:
    database = case.database
    for package, name, keyword in _subjects(missing, case):
        if keyword:
            package, name = provider(package, name, keyword, database=database)
        having = releases_with(package, name, keyword, database=database)
        lacking = releases_without(package, name, keyword, database=database)
        is_sure = bool(lacking)
        if having and not lacking and missing.kind == "keyword":  # it takes **options, but the log shows the refusal
            lacking = tuple(sorted(database.releases(package).keys() - set(having)))
        versions = set(case.versions(package))
        if having and lacking and not (versions and versions <= set(having)):
            confidence: Confidence = "certain" if is_sure and versions and versions <= set(lacking) else "likely"
            return Hypothesis(_finding(missing, package, having, lacking, case), confidence, Basis.COMPUTED)
        if having == () and missing.kind == "keyword" and releases_with(package, name, database=database):
            return Hypothesis(_never_taken(missing, package, lacking), "likely", Basis.GENERAL)
    return None


def class_owner(missing: Missing, case: Case) -> str | None:
    """The package of the class or function that lacks a keyword or an attribute, by its bare name."""
    name = re.sub(r"^_?Unsloth|\..*", "", missing.owner)
    return next((each for each in _CLASS_OWNERS if releases_with(each, name, database=case.database)), None)


def _subjects(missing: Missing, case: Case) -> Iterator[tuple[str, str, str | None]]:
    """The package, name and keyword to look up."""
    owner = re.sub(r"^_?Unsloth", "", missing.owner)
    if missing.kind in ("name", "module"):
        if owner and (package := case.known_package(owner)):
            yield package, missing.dotted, None
    elif missing.kind == "keyword" and _MODEL.fullmatch(owner) and not owner.startswith(("Peft", "Lora")):
        yield "transformers", _FROM_PRETRAINED, missing.name
    elif package := class_owner(missing, case):
        if missing.kind == "keyword" or owner.endswith(("Arguments", "Config")):  # whose fields are their keywords
            yield package, owner, missing.name
        else:
            yield package, missing.dotted, None


def _finding(
    missing: Missing, package: str, having: Sequence[Version], lacking: Sequence[Version], case: Case
) -> Finding:
    now = max([each for each in case.versions(package) if each not in having] or lacking)
    # Within one package, the keyword is the script's: it was only passed along.
    user = None if missing.user == package else missing.user
    writer = case.named(user) if user else "the calling code"
    rename = case.database.rename(package, missing.owner, missing.name)
    ways = [move(package, lacking, having, case)]
    if added := min((each for each in having if each > now), default=None):
        verb = "arrived" if added == having[0] else "came back"
        cause = f"It {verb} in {package} {added}, so the installed {package} is too old for {writer}."
        ways += [f"downgrade {user}"] * (user not in (None, REMOTE_CODE))
    else:
        last = max(each for each in having if each < now)
        removed = min((each for each in case.database.releases(package) if each > last), default=now)
        cause = f"It was removed {f'in {package} {removed}' if removed in lacking else f'after {package} {last}'}, "
        cause += f"and {writer} was written for an earlier release."
        ways.insert(0, f"{'update' if user == REMOTE_CODE else 'upgrade'} {user}" if user else None)
        if rename or not user:
            ways.insert(0, f"in the calling code, {rename.instead if rename else f'stop using {missing.name}'}")
    return Finding(
        f"{package}-name-{'too-new' if added else 'removed'}",
        "error",
        "version",
        f"{case.named(package)} {'does not yet have' if added else 'no longer has'} {missing.dotted}",
        cause,
        either(ways),
        (package,),
        (derived(f"the wheels of {package} {min(*having, *lacking)} to {max(*having, *lacking)}"),),
        tuple(remedy(package, having, case)),
    )


def _never_taken(missing: Missing, package: str, lacking: Sequence[Version]) -> Finding:
    callee = missing.owner.removesuffix(".__init__")
    return Finding(
        "keyword-in-no-release",
        "error",
        "code",
        f"{callee} has no argument {missing.name}",
        f"No release of {package} from {lacking[0]} to {lacking[-1]} takes it. It is misspelt, belongs to another "
        f"class, or comes from a fork or a later {package}.",
        f"Remove {missing.name} from the call or the configuration file, or pass it to the class that takes it.",
        (package,),
        (derived(f"the wheels of {package} {lacking[0]} to {lacking[-1]}"),),
    )
