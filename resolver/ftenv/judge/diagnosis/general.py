"""A missing name that the data does not know: what its kind and its place tell."""

import sys
from dataclasses import replace

from packaging.utils import canonicalize_name

from ftenv.database.frames.history import releases_with
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.cause import Hypothesis, general
from ftenv.judge.diagnosis.history import class_owner
from ftenv.judge.diagnosis.missing import Missing
from ftenv.judge.diagnosis.packages import PATCHERS, patcher

_BUILT_IN = ("NoneType", "Tensor", "Parameter", "str", "int", "float", "bool", "list", "tuple", "dict", "function")


def shadowed(missing: Missing, case: Case) -> Hypothesis | None:
    """A file or folder of the user's with a package's name."""
    module = missing.owner.partition(".")[0]
    is_folder = missing.place == "unknown location" and module == missing.owner
    is_file = missing.place.endswith(f"/{module}.py") or f"'{module}' is not a package" in missing.raised.message
    if not case.known_package(module) or not (is_folder or is_file) or "-packages" in missing.place:
        return None
    return general(
        "package-shadowed",
        f"Something else named {module} is imported instead of the package",
        f"Python found {f'a folder named {module} with no __init__.py' if is_folder else f'a file {module}.py'} "
        "first: one of the project's own, or what a broken uninstall left in site-packages.",
        f"Run `python -c 'import {module}; print({module})'` in the same folder, and rename what it shows. If that "
        f"is in site-packages, delete it and reinstall {case.known_package(module)}.",
        category="code",
    )


def without_data(missing: Missing, case: Case) -> Hypothesis | None:
    if missing.kind == "module" and not missing.owner:
        return _absent(missing, case)
    if missing.owner in _BUILT_IN:
        return None
    if missing.user in PATCHERS:
        return patcher(f"it needs {missing.dotted}", case)
    if missing.user == REMOTE_CODE:
        return _remote_code(missing, case)
    if missing.kind in ("name", "module"):
        package = case.known_package(missing.owner) or case.package_at(missing.place)
        return _mismatch(missing, package, case) if package and package != REMOTE_CODE else None
    # A script's missing attribute is more often its own mistake than a matter of versions.
    package = class_owner(missing, case)
    if package and (missing.kind == "keyword" or missing.user) and missing.user != package:
        return replace(_mismatch(missing, package, case), confidence="possible")
    return _unknown_keyword(missing, case) if missing.kind == "keyword" else None


def _absent(missing: Missing, case: Case) -> Hypothesis | None:
    name, package = missing.name, case.known_package(missing.name)
    if name in sys.stdlib_module_names or name.startswith("_"):
        return None
    if package or missing.user:
        package = package or canonicalize_name(name)
        cause = f"{case.named(missing.user) if missing.user else 'The script'} imports it, and this Python lacks it."
        return general(
            "module-not-installed",
            f"{package} is not installed in the environment that ran",
            f"{cause} If it seems to be installed, then pip and the launcher belong to different environments.",
            f"Install it with the same interpreter: python -m pip install {package}",
            package,
            confidence="likely" if case.known_package(name) else "possible",
        )
    return general(
        "module-not-found",
        f"Python cannot find the module {name}",
        "It is neither installed in the environment that ran nor on the import path.",
        f"If {name} is part of the project, run from the project's root, set PYTHONPATH, or `pip install -e .` there. "
        "Otherwise install its package with `python -m pip install`.",
        category="config",
    )


def _mismatch(missing: Missing, package: str, case: Case) -> Hypothesis:
    """That two packages do not fit is plain, though not which releases would."""
    user = missing.user
    if user == package:
        return general(
            "package-files-mixed",
            f"{case.named(package)} cannot find its own {missing.dotted}",
            f"Files of two releases of {package} are mixed: it was upgraded while Python was running, as in a "
            "notebook, or one install was written over another.",
            f"Restart the kernel or process. If that does not help, uninstall {package} until none is left, and "
            "reinstall it.",
            package,
        )
    having = set(releases_with(package, missing.dotted, database=case.database) or ())
    if missing.kind == "name" and having and having >= set(case.versions(package) or case.database.releases(package)):
        return general(
            "package-damaged",
            f"{case.named(package)} should have {missing.dotted}, and cannot give it",
            "The name is in this release. The package was upgraded while Python was running, its files are damaged, "
            "or its lazy import hides the failure of a dependency, such as a torchvision built for another torch.",
            f"Restart the kernel or process. Then run `ftenv doctor --deep`, or reinstall {package}.",
            package,
            confidence="possible",
        )
    other = user or "the code that uses it"
    dates = case.released(package), case.released(user) if user else None
    fix = f"If {package} is the older of the two, upgrade {package}. Otherwise upgrade {other}, or downgrade {package}"
    if dates[0] and dates[1]:
        fix = f"Upgrade {package}, the older of the two" if dates[0] < dates[1] else f"Upgrade {user}, the older one"
        fix += f"; or downgrade {user if dates[0] < dates[1] else package}"
    if rename := case.database.rename(package, missing.owner, missing.name):
        fix = f"In the calling code, {rename.instead}; or upgrade {other}; or downgrade {package}"
    return general(
        "name-not-in-release",
        f"The installed {case.named(package)} lacks {missing.dotted}",
        f"{case.named(user) if user else 'The code that uses it'} was written for another version of {package}. The "
        "database does not say which releases have the name.",
        f"{fix}.",
        *filter(None, (user, package)),
        confidence="likely" if user or missing.is_hidden else "possible",
    )


def _unknown_keyword(missing: Missing, case: Case) -> Hypothesis | None:
    """A keyword that a package's own line spells out is not the script's, handed through."""
    code = missing.raised.frames[-1].code if missing.raised.frames else ""
    if not missing.user or "forward" in missing.owner or not (f"{missing.name}=" in code or code.endswith("(")):
        return None
    callee = missing.owner.removesuffix(".__init__")
    return general(
        "keyword-not-in-release",
        f"{case.named(missing.user)} calls {missing.dotted}, which does not take that keyword",
        f"{missing.user} was written for another version of the library that defines {callee}.",
        f"Upgrade {missing.user}, and upgrade the library that defines {callee}; `pip check` may show which is behind.",
        missing.user,
        confidence="possible",
    )


def _remote_code(missing: Missing, case: Case) -> Hypothesis:
    return general(
        "remote-code-outdated",
        f"The model's remote code uses {missing.dotted}, which is not there",
        f"Code that is loaded with trust_remote_code was written for another release than this "
        f"{case.named('transformers')}, most often an older one.",
        "If transformers supports the model itself, drop trust_remote_code. Otherwise fetch the model's latest "
        "revision, or downgrade transformers to the transformers_version in its config.json.",
        "transformers",
        confidence="likely" if missing.owner.startswith("transformers") else "possible",
    )
