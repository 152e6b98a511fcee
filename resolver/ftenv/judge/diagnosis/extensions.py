"""Compiled packages that were built for another torch."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from packaging.utils import canonicalize_name

from ftenv.core.finding import Finding, derived
from ftenv.core.versions import public
from ftenv.database.extensions import read_extensions
from ftenv.judge.diagnosis.case import Case, Hit
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.imports import being_imported

_UNDEFINED_SYMBOL = (
    r"(?P<path>[^\s:'\"(]{0,300}) ?: undefined symbol: "
    r"(?P<symbol>_Z[A-Z]{1,4}(?:2at|3c10|4c10d|5torch|6caffe2)\w*|(?:aoti_)?torch_\w+|THP\w+)"
)
_UNLOADABLE = "Could not load this library: "
_NO_LIBTORCH = r"libtorch_(?:cuda|hip)\w*\.so: cannot open shared object file"
_JIT_CACHE = "torch_extensions"

# These are the words of torchvision and torchaudio themselves.
_TORCHVISION_OPERATORS = (
    r"operator torchvision::\w+ does not exist",
    r"No such operator torchvision::",
    r"partially initialized module 'torchvision' .{0,200}has no attribute 'extension'",
    r"Couldn't load custom C\+\+ ops",
    r"Could not run 'torchvision::\w+' with arguments from the 'CUDA' backend",
)
_OTHER_CUDA = r"PyTorch and (?P<package>torchvision|TorchAudio) were compiled with different CUDA"
_BOTH_CUDAS = r"PyTorch has CUDA [Vv]ersion[ =](?P<torch>\d+\.\d+) \w+ \w+ has CUDA [Vv]ersion[ =](?P<other>\d+\.\d+)"


def extensions(case: Case) -> Iterator[Hypothesis]:
    """Yield a hypothesis for each sign that a compiled library does not fit torch."""
    if hit := case.find(_UNDEFINED_SYMBOL):
        finding = _undefined_symbol(hit.match["path"], hit.match["symbol"], case)
        yield Hypothesis(finding, "certain", Basis.COMPUTED, hit.line)
    elif hit := _find_unloadable_library(case):
        folder = hit.match.groupdict().get("folder")
        package = canonicalize_name(folder) if folder else _importer(case)
        if package:
            finding = _other_torch(package, "Its compiled library cannot be loaded beside this torch.", case)
            yield Hypothesis(finding, "likely", Basis.GENERAL, hit.line)

    if hit := case.find(*_TORCHVISION_OPERATORS):
        sign = "Its operators did not load, and libraries that import torchvision report that as an error of their own."
        finding = _other_torch("torchvision", sign, case)
        yield Hypothesis(finding, "certain", Basis.COMPUTED, hit.line)

    if hit := case.find(_OTHER_CUDA):
        finding = _other_cuda(hit.match["package"].lower(), case)
        yield Hypothesis(finding, "certain", Basis.COMPUTED, hit.line)


def _find_unloadable_library(case: Case) -> Hit | None:
    """Return the line on which a library failed to load. Its group `folder` names the package, if the line does."""
    if not case.find(_UNLOADABLE):
        return case.find(_NO_LIBTORCH)
    database = case.database
    packages = (*database.packages.companions, *read_extensions(database.folders).libraries.packages)
    folders = "|".join(re.escape(package.replace("-", "_")) for package in packages)
    return case.find(rf"{_UNLOADABLE}\S{{0,300}}/(?P<folder>{folders})/", _NO_LIBTORCH)


def _importer(case: Case) -> str | None:
    """Return the innermost package, other than torch, that was being imported."""
    for package in being_imported(case):
        if package not in (None, "torch"):
            return package
    return None


def _undefined_symbol(path: str, symbol: str, case: Case) -> Finding:
    file = PurePosixPath(path).name
    sign = f"{file} needs the symbol {symbol[:80]}, which this torch does not export."
    if "__cxx11" in symbol:
        sign += " It uses the C++11 ABI, which default torch wheels have only from 2.7."
    elif "Ss" in symbol:
        sign += " It may use the old C++ ABI, which torch wheels left in 2.7."

    if _JIT_CACHE in path:
        cache = path.partition(_JIT_CACHE)[0] + _JIT_CACHE
        return _finding(
            finding_id="stale-torch-extension",
            title=f"The cached {file} was compiled for another torch",
            cause=sign,
            fix=f"Delete {cache}, so that it is rebuilt against this torch.",
        )

    package = _library_owner(path, case)
    if package != "torch":
        return _other_torch(package, sign, case)
    return _finding(
        finding_id="torch-libraries-mixed",
        title="Libraries of two torch builds are loaded together",
        cause=f"{sign} Another libtorch comes first on LD_LIBRARY_PATH, or two installs overlap.",
        fix="Unset LD_LIBRARY_PATH. If that does not help, uninstall torch with both pip and conda and reinstall it.",
    )


def _library_owner(path: str, case: Case) -> str:
    """Return the package that a shared library belongs to.

    A library at the top of site-packages has a name of its own, which often starts with its package's.
    """
    for package in case.database.packages.compiled_on_install:
        if package.replace("-", "_") in path:
            return package
    stem = PurePosixPath(path).name.partition(".")[0]
    name = case.package_at(path) or stem or "an extension"
    importer = _importer(case)
    if importer and name.startswith(importer):
        return importer
    return name


def _other_torch(package: str, sign: str, case: Case) -> Finding:
    """Return the finding that `package` was built for another torch. `sign` is a sentence on how that shows."""
    finding_id = f"{package}-torch-mismatch"
    if evaluated := case.checked.get(finding_id):
        return evaluated
    is_companion = package in case.database.companions
    return _finding(
        finding_id=finding_id,
        title=f"{case.named(package)} was built for another torch than the installed {case.named('torch')}",
        cause=f"{sign} A compiled extension works only with the torch build that it was compiled against.",
        fix=_reinstall_companion(package, case) if is_companion else _rebuild(package, case),
        packages=(package,),
    )


def _reinstall_companion(package: str, case: Case) -> str:
    torch_versions = case.versions("torch")
    fitting = []
    for build in case.database.companions[package]:
        if torch_versions and all(public(version) in build.torch for version in torch_versions):
            fitting.append(build.version)
    requirement = f"{package}=={max(fitting)}" if fitting else package
    return (
        f"Reinstall {requirement} and torch together, as a matching pair from the same index; or uninstall {package} "
        "if you do not use it."
    )


def _rebuild(package: str, case: Case) -> str:
    compiled = case.database.packages.compiled.get(package)
    variables = compiled.build_variables if compiled else {}
    assignments = "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items())
    command = f"{assignments}pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation {package}"
    return (
        f"Install the wheel of {package} that matches this torch, its CUDA version and its C++ ABI; or rebuild it "
        f"from source: {command}"
    )


def _other_cuda(package: str, case: Case) -> Finding:
    finding_id = f"{package}-cuda-mismatch"
    if evaluated := case.checked.get(finding_id):
        return evaluated
    cause = "They came from different indexes, or only one of them was upgraded."
    backend = "auto"
    if hit := case.find(_BOTH_CUDAS):
        cause = f"torch is built for CUDA {hit.match['torch']} and {package} for {hit.match['other']}. {cause}"
        backend = "cu" + hit.match["torch"].replace(".", "")
    return _finding(
        finding_id=finding_id,
        title=f"{package} and torch were built for different CUDA versions",
        cause=cause,
        fix=(
            f"Reinstall both as a matching pair from one index: uv pip install --reinstall-package {package} torch "
            f"{package} --torch-backend {backend}"
        ),
        packages=(package,),
    )


def _finding(*, finding_id: str, title: str, cause: str, fix: str, packages: tuple[str, ...] = ()) -> Finding:
    """Return an error that concerns `packages` and torch."""
    return Finding(
        id=finding_id,
        severity="error",
        category="version",
        title=title,
        cause=cause,
        fix=fix,
        packages=(*packages, "torch"),
        evidence=(derived("the library and the symbol or operator that the error names"),),
    )
