"""Compiled packages that were built for another torch."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ftenv.core.finding import Finding, derived
from ftenv.core.versions import public
from ftenv.judge.diagnosis.case import Case, Hit
from ftenv.judge.diagnosis.cause import Basis, Hypothesis

_SYMBOL = (
    r"(?P<path>[^\s:'\"(]{0,300}) ?: undefined symbol: "
    r"(?P<symbol>_Z[A-Z]{1,4}(?:2at|3c10|4c10d|5torch|6caffe2)\w*|(?:aoti_)?torch_\w+|THP\w+)"
)
_TORCHVISION = (
    r"operator torchvision::\w+ does not exist",
    r"No such operator torchvision::",
    r"partially initialized module 'torchvision' .{0,200}has no attribute 'extension'",
    r"Couldn't load custom C\+\+ ops",
    r"Could not run 'torchvision::\w+' with arguments from the 'CUDA' backend",
)
_UNLOADABLE = (
    r"Could not load this library: \S{0,300}/(?P<package>torchaudio|torchvision|torchao|xformers)/",
    r"libtorch_(?:cuda|hip)\w*\.so: cannot open shared object file",
)
_OTHER_CUDA = r"PyTorch and (torchvision|TorchAudio) were compiled with different CUDA"
_CUDAS = r"PyTorch has CUDA [Vv]ersion[ =](\d+\.\d+) \w+ \w+ has CUDA [Vv]ersion[ =](\d+\.\d+)"
_JIT_CACHE = "torch_extensions"


def extensions(case: Case) -> Iterator[Hypothesis]:
    if hit := case.find(_SYMBOL):
        yield _candidate(_undefined_symbol(hit.match["path"], hit.match["symbol"], case), hit)
    elif hit := case.find(*_UNLOADABLE):
        package = hit.match.groupdict().get("package") or _importer(case)
        if package:
            finding = _other_torch(package, "Its compiled library cannot be loaded beside this torch.", case)
            yield Hypothesis(finding, "likely", Basis.GENERAL, hit.line)
    if hit := case.find(*_TORCHVISION):
        sign = "Its operators did not load, and libraries that import torchvision report that as an error of their own."
        yield _candidate(_other_torch("torchvision", sign, case), hit)
    if hit := case.find(_OTHER_CUDA):
        yield _candidate(_other_cuda(hit.match[1].lower(), case), hit)


def _candidate(finding: Finding, hit: Hit) -> Hypothesis:
    return Hypothesis(finding, "certain", Basis.COMPUTED, hit.line)


def _importer(case: Case) -> str | None:
    """The innermost package but torch that was being imported."""
    frames = case.log.error.frames if case.log.error else ()
    packages = (case.package_at(frame.path) for frame in reversed(frames) if frame.function == "<module>")
    return next((name for name in packages if name not in (None, "torch")), None)


def _undefined_symbol(path: str, symbol: str, case: Case) -> Finding:
    file = PurePosixPath(path).name
    sign = f"{file} needs the symbol {symbol[:80]}, which this torch does not export."
    if "__cxx11" in symbol:
        sign += " It uses the C++11 ABI, which default torch wheels have only from 2.7."
    elif "Ss" in symbol:
        sign += " It may use the old C++ ABI, which torch wheels left in 2.7."
    if _JIT_CACHE in path:
        fix = f"Delete {path.partition(_JIT_CACHE)[0]}{_JIT_CACHE}, so that it is rebuilt against this torch."
        return _finding("stale-torch-extension", f"The cached {file} was compiled for another torch", sign, fix)
    package = case.package_at(path) or file.partition(".")[0] or "an extension"
    # A library at the top of site-packages has a name of its own, as flash_attn_2_cuda has. Its importer tells.
    if (importer := _importer(case)) and package.startswith(importer):
        package = importer
    package = "flash-attn" if "flash_attn" in path else package
    if package != "torch":
        return _other_torch(package, sign, case)
    return _finding(
        "torch-libraries-mixed",
        "Libraries of two torch builds are loaded together",
        f"{sign} Another libtorch comes first on LD_LIBRARY_PATH, or two installs overlap.",
        "Unset LD_LIBRARY_PATH. If that does not help, uninstall torch with both pip and conda and reinstall it.",
    )


def _other_torch(package: str, sign: str, case: Case) -> Finding:
    if judged := case.checked.get(f"{package}-torch-mismatch"):
        return judged
    torch = case.versions("torch")
    if package in case.database.companions:
        builds = case.database.companions[package]
        fitting = [each.version for each in builds if torch and all(public(one) in each.torch for one in torch)]
        pin = f"{package}=={max(fitting)}" if fitting else package
        fix = (
            f"Reinstall {pin} and torch together, as a matching pair from the same index; or uninstall {package} "
            "if you do not use it."
        )
    else:
        fix = (
            f"Install the wheel of {package} that matches this torch, its CUDA version and its C++ ABI; or rebuild it "
            f"from source: pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation {package}"
        )
    if package == "flash-attn":
        fix = fix.replace("pip install", "FLASH_ATTENTION_FORCE_BUILD=TRUE pip install")
    return _finding(
        f"{package}-torch-mismatch",
        f"{case.named(package)} was built for another torch than the installed {case.named('torch')}",
        f"{sign} A compiled extension works only with the torch build that it was compiled against.",
        fix,
        package,
    )


def _other_cuda(package: str, case: Case) -> Finding:
    hit = case.find(_CUDAS)
    cudas = f"torch is built for CUDA {hit.match[1]} and {package} for {hit.match[2]}. " if hit else ""
    backend = f"cu{hit.match[1].replace('.', '')}" if hit else "auto"
    return case.checked.get(f"{package}-cuda-mismatch") or _finding(
        f"{package}-cuda-mismatch",
        f"{package} and torch were built for different CUDA versions",
        f"{cudas}They came from different indexes, or only one of them was upgraded.",
        f"Reinstall both as a matching pair from one index: uv pip install --reinstall-package {package} torch "
        f"{package} --torch-backend {backend}",
        package,
    )


def _finding(name: str, title: str, cause: str, fix: str, *packages: str) -> Finding:
    evidence = (derived("the library and the symbol or operator that the error names"),)
    return Finding(name, "error", "version", title, cause, fix, (*packages, "torch"), evidence)
