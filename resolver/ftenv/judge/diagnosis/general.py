"""A missing name that the database does not know, judged by its kind and by where it was wanted."""

import sys
from dataclasses import replace

from packaging.utils import canonicalize_name

from ftenv.database.frames.history import exporter, releases_with
from ftenv.judge.diagnosis.behind import Pair, which_is_behind
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.cause import Hypothesis, from_traceback
from ftenv.judge.diagnosis.history import class_owner
from ftenv.judge.diagnosis.missing import BUILT_IN_TYPES, Missing, last_code
from ftenv.judge.diagnosis.own_mistakes import may_be_the_users
from ftenv.judge.diagnosis.patchers import out_of_step, patcher_of

_UNKNOWN_USER = "the code that uses it"


def shadowed(missing: Missing, case: Case) -> Hypothesis | None:
    """Return a hypothesis if a file or folder of the user's is imported in place of a package."""
    module = missing.owner.partition(".")[0]
    package = case.known_package(module)
    if not package or "-packages" in missing.place:
        return None
    if missing.place == "unknown location" and module == missing.owner:
        found = f"a folder named {module} with no __init__.py"
    elif missing.place.endswith(f"/{module}.py") or f"'{module}' is not a package" in missing.raised.message:
        found = f"a file {module}.py"
    else:
        return None
    return from_traceback(
        finding_id="package-shadowed",
        title=f"Something else named {module} is imported instead of the package",
        cause=(
            f"Python found {found} first: one of the project's own, or what a broken uninstall left in site-packages."
        ),
        fix=(
            f"Run `python -c 'import {module}; print({module})'` in the same folder, and rename what it shows. If that "
            f"is in site-packages, delete it and reinstall {package}."
        ),
        category="code",
    )


def without_data(missing: Missing, case: Case) -> Hypothesis | None:
    """Return the best guess at why the name is missing, or None if it looks like the script's own mistake."""
    if missing.kind == "module" and not missing.owner:
        return _absent_module(missing, case)
    if missing.owner in BUILT_IN_TYPES or (missing.user and may_be_the_users(missing.raised)):
        return None
    if patcher := patcher_of(missing.user, case):
        return out_of_step(patcher, f"it needs {missing.dotted}", case)
    if missing.user == REMOTE_CODE:
        return _remote_code(missing, case)

    if missing.kind in ("name", "module"):
        package = case.known_package(missing.owner) or case.package_at(missing.place)
        if not package or package == REMOTE_CODE:
            return None
        return _mismatch(missing, package, case)

    # A script's missing attribute is more often its own mistake than a matter of versions.
    if missing.kind == "attribute" and not missing.user:
        return None
    package = class_owner(missing, case)
    if package and missing.user != package:
        return replace(_mismatch(missing, package, case), confidence="possible")
    if missing.kind == "keyword":
        return _unknown_keyword(missing, case)
    return None


def _absent_module(missing: Missing, case: Case) -> Hypothesis | None:
    """Return the hypothesis for a top-level module that cannot be found."""
    name = missing.name
    if name in sys.stdlib_module_names or name.startswith("_"):
        return None
    known_package = case.known_package(name)
    if not known_package and not missing.user:
        return from_traceback(
            finding_id="module-not-found",
            title=f"Python cannot find the module {name}",
            cause="It is neither installed in the environment that ran nor on the import path.",
            fix=(
                f"If {name} is part of the project, run from the project's root, set PYTHONPATH, or `pip install -e .` "
                "there. Otherwise install its package with `python -m pip install`."
            ),
            category="config",
        )
    package = known_package or canonicalize_name(name)
    importer = case.named(missing.user) if missing.user else "The script"
    return from_traceback(
        finding_id="module-not-installed",
        title=f"{package} is not installed in the environment that ran",
        cause=(
            f"{importer} imports it, and this Python lacks it. If it seems to be installed, then pip and the launcher "
            "belong to different environments."
        ),
        fix=f"Install it with the same interpreter: python -m pip install {package}",
        packages=(package,),
        confidence="likely" if known_package else "possible",
    )


def _mismatch(missing: Missing, package: str, case: Case) -> Hypothesis:
    """Return the hypothesis for a name that `package` lacks, when it is not known which releases would fit."""
    if missing.user == package:
        return _files_mixed(missing, package, case)
    if missing.kind == "name" and not missing.user and (home := _true_home(missing, package, case)):
        return _wrong_package(missing, package, home)
    if missing.kind in ("name", "module") and _should_have(package, missing.dotted, case):
        return _damaged(missing, package, case)

    user = missing.user
    writer = case.named(user) if user else "The code that uses it"
    cause = f"{writer} was written for another version of {package}."
    fix = f"If {package} is old, upgrade {package}. Otherwise upgrade {_UNKNOWN_USER}, or downgrade {package}."
    if user:
        reason, fix = which_is_behind(Pair(user, package), case)
        cause += f" {reason}"
    if rename := case.database.rename(package, missing.owner, missing.name):
        fix = f"In the calling code, {rename.instead}; or upgrade {user or _UNKNOWN_USER}; or downgrade {package}."
    return from_traceback(
        finding_id="name-not-in-release",
        title=f"The installed {case.named(package)} lacks {missing.dotted}",
        cause=f"{cause} The database does not say which releases have the name.",
        fix=fix,
        packages=(user, package) if user else (package,),
        confidence="likely" if user or missing.is_hidden else "possible",
    )


def _true_home(missing: Missing, package: str, case: Case) -> str | None:
    """Return the other package that has the name, if no release of `package` has had it."""
    if releases_with(package, missing.dotted, database=case.database) != ():
        return None
    home = exporter(missing.name, (), database=case.database)
    return home if home != package else None


def _wrong_package(missing: Missing, package: str, home: str) -> Hypothesis:
    return from_traceback(
        finding_id="name-of-other-package",
        title=f"{missing.name} belongs to {home}, not to {package}",
        cause=f"No release of {package} in the database has {missing.dotted}.",
        fix=f"Import it from {home.replace('-', '_')}.",
        category="code",
    )


def _should_have(package: str, name: str, case: Case) -> bool:
    """Return whether `name` is in every release that the installed package may be."""
    having = releases_with(package, name, database=case.database)
    if not having:
        return False
    candidates = case.versions(package) or case.database.releases(package)
    return set(candidates) <= set(having)


def _files_mixed(missing: Missing, package: str, case: Case) -> Hypothesis:
    return from_traceback(
        finding_id="package-files-mixed",
        title=f"{case.named(package)} cannot find its own {missing.dotted}",
        cause=(
            f"Files of two releases of {package} are mixed: it was upgraded while Python was running, as in a "
            "notebook, or one install was written over another."
        ),
        fix=(
            f"Restart the kernel or process. If that does not help, uninstall {package} until none is left, and "
            "reinstall it."
        ),
        packages=(package,),
    )


def _damaged(missing: Missing, package: str, case: Case) -> Hypothesis:
    return from_traceback(
        finding_id="package-damaged",
        title=f"{case.named(package)} should have {missing.dotted}, and cannot give it",
        cause=(
            "The name is in this release. The package was upgraded while Python was running, its files are damaged or "
            "overwritten by another package's, or its lazy import hides the failure of a dependency, such as a "
            "torchvision built for another torch."
        ),
        fix=f"Restart the kernel or process. Then run `ftenv doctor --deep`, or reinstall {package}.",
        packages=(package,),
        confidence="possible",
    )


def _unknown_keyword(missing: Missing, case: Case) -> Hypothesis | None:
    """Return a hypothesis if a package's own line spells the keyword out. Otherwise it may be the script's."""
    user = missing.user
    if not user or "forward" in missing.owner:
        return None
    code = last_code(missing.raised)
    if f"{missing.name}=" not in code and not code.endswith("("):
        return None
    callee = missing.owner.removesuffix(".__init__")
    return from_traceback(
        finding_id="keyword-not-in-release",
        title=f"{case.named(user)} calls {missing.dotted}, which does not take that keyword",
        cause=f"{user} was written for another version of the library that defines {callee}.",
        fix=f"Upgrade {user}, and upgrade the library that defines {callee}; `pip check` may show which is behind.",
        packages=(user,),
        confidence="possible",
    )


def _remote_code(missing: Missing, case: Case) -> Hypothesis:
    return from_traceback(
        finding_id="remote-code-outdated",
        title=f"The model's remote code uses {missing.dotted}, which is not there",
        cause=(
            "Code that is loaded with trust_remote_code was written for another release than this "
            f"{case.named('transformers')}, most often an older one."
        ),
        fix=(
            "If transformers supports the model itself, drop trust_remote_code. Otherwise fetch the model's latest "
            "revision, or downgrade transformers to the transformers_version in its config.json."
        ),
        packages=("transformers",),
        confidence="likely" if missing.owner.startswith("transformers") else "possible",
    )
