"""Reports of labelled values: collect_env, ds_report, and the `env` of transformers, accelerate and trl."""

import re
from collections.abc import Callable

from packaging.version import Version

from ftenv.core.finding import NotChecked
from ftenv.core.target import Gpu
from ftenv.core.versions import variant_for
from ftenv.readers.reports.gpus import is_gpu
from ftenv.readers.reports.pasted import UNCOUNTED
from ftenv.readers.reports.sheet import DRIVER, PYTHON, VERSION, Claim, Fact, Sheet, Trust, package_name

_FIELD = re.compile(r"(?:[-*•] )?(?P<label>[`A-Za-z][\w `()/?.-]{0,60}?)(?: ?: | \.{3,} )(?P<value>.+)")
_RELEASE = r"[0-9]{1,2}\.[0-9]{1,2}"

# The labels that only one tool prints. The others count for the tool that was last seen.
_TOOLS = {
    "`transformers` version": "transformers env",
    "`accelerate` version": "accelerate env",
    "trl version": "trl env",
    "is debug build": "collect_env",
    "cuda used to build pytorch": "collect_env",
    "nvidia driver version": "collect_env",
    "deepspeed info": "ds_report",
    "torch install path": "ds_report",
}
_FACTS: dict[str, tuple[Fact, str]] = {
    "python version": ("python", rf"(?:Python )?({PYTHON})"),
    "python": ("python", rf"({PYTHON}) [(|]"),  # sys.version
    "nvidia driver version": ("driver", f"({DRIVER})"),
    "libc version": ("glibc", rf"glibc-({_RELEASE})"),
    "architecture": ("arch", r"(x86_64|aarch64)$"),
    "os": ("arch", r".*\((x86_64|aarch64)\)$"),
    "cuda runtime version": ("nvcc", rf"({_RELEASE})\.[0-9]+$"),  # collect_env reads it from nvcc
    "nvcc version": ("nvcc", f"({_RELEASE})"),
}
_TARGET_PARTS: dict[Fact, str] = {
    "driver": rf"driver ({DRIVER}|[0-9]{{3}})",
    "arch": "(x86_64|aarch64)",
    "glibc": f"glibc ({_RELEASE})",
    "python": f"Python ({PYTHON})",
}
_SIZES: dict[str, Fact] = {"system ram": "ram_mb", "shared memory size": "shm_mb"}
_UNITS = {"KB": 2**-10, "MB": 1, "GB": 2**10, "TB": 2**20}
_ALSO_REPORTED = frozenset({"tensorflow", "flax", "jax", "jaxlib", "llm-blender", "openai"})
_UNNAMED = "version fields"


def read_fields(sheet: Sheet) -> None:
    understood = []
    for number, found in sheet.matches(_FIELD):
        spelled = re.sub(r" \(.*?\)", "", found["label"]).lower()
        label, value = spelled.replace("`", ""), found["value"].strip("`")
        if _read(sheet, number, label, value) or spelled in _TOOLS:
            understood.append((number, _TOOLS.get(spelled)))
    tool = next((tool for _, tool in understood if tool), _UNNAMED)
    for number, named in understood:
        tool = named or tool
        sheet.take(number, tool)


def _read(sheet: Sheet, number: int, label: str, value: str) -> bool:
    if label in _FACTS:
        fact, pattern = _FACTS[label]
        if found := re.match(pattern, value):
            sheet.fact(fact, found[1], Trust.RUNNING if fact == "python" else Trust.LISTED, number)
        return found is not None
    if label in _SIZES:
        if found := re.match(r"([0-9]{1,6}(?:\.[0-9]+)?) ([KMGT]B)", value):
            sheet.fact(_SIZES[label], str(round(float(found[1]) * _UNITS[found[2]])), Trust.LISTED, number)
        return found is not None
    if label in _READERS:
        return _READERS[label](sheet, number, value)
    return (label.endswith(" version") or label == "deepspeed info") and _package(sheet, number, label, value)


def _package(sheet: Sheet, number: int, label: str, value: str) -> bool:
    name, found = package_name(label.rpartition(" ")[0]), re.match(VERSION, value)
    if not found or not (name in sheet.database.covered or name in _ALSO_REPORTED):
        return False
    if found[0].count(".") < 2:  # a template filled in by hand
        return False
    sheet.package(name, found[0], Trust.RUNNING, number)
    return True


def _platform(sheet: Sheet, number: int, value: str) -> bool:
    if system := re.match(r"(Windows|macOS|Darwin)-", value):
        sheet.doubts.append(NotChecked(f"what is particular to {system[1]}", "the database describes Linux builds"))
        return True
    if not value.startswith("Linux-"):
        return False
    if arch := re.search(r"-(x86_64|aarch64)(?:-with|$)", value):
        sheet.fact("arch", arch[1], Trust.LISTED, number)
    if glibc := re.search(rf"-with-glibc({_RELEASE})", value):
        sheet.fact("platform_glibc", glibc[1], Trust.LISTED, number)
    return True


def _torch_cuda(sheet: Sheet, number: int, value: str) -> bool:
    """No CUDA version says little: the build may be for the CPU, ROCm or XPU, or torch may not import."""
    if found := re.match(r"[0-9]{1,2}\.[0-9](?![0-9])", value):
        sheet.variants["torch"].append(Claim(variant_for(Version(found[0])), Trust.RUNNING, number))
    return found is not None


def _torch_rocm(sheet: Sheet, number: int, value: str) -> bool:
    if found := re.match(_RELEASE, value):
        sheet.variants["torch"].append(Claim("rocm", Trust.RUNNING, number))
    return found is not None


def _install_path(sheet: Sheet, number: int, value: str) -> bool:
    if found := re.search(r"[/\\]python(3\.[0-9]{1,2})[/\\]", value):
        sheet.fact("python", found[1], Trust.RUNNING, number)
    return found is not None


def _first_gpu(sheet: Sheet, number: int, value: str) -> bool:
    if known := is_gpu(value, sheet.database.hardware):
        sheet.models.append(Claim(_gpu(value), Trust.RUNNING, number))
    return known


def _gpu_count(sheet: Sheet, number: int, value: str) -> bool:
    if found := re.fullmatch(r"[1-9][0-9]?", value):
        sheet.counts.add(int(value))
    return found is not None


def _all_gpus(sheet: Sheet, number: int, value: str) -> bool:
    names = value.split(", ")
    if known := all(is_gpu(name, sheet.database.hardware) for name in names):
        sheet.machines.append(Claim(tuple(map(_gpu, names)), Trust.RUNNING, number))
    return known


def _target(sheet: Sheet, number: int, value: str) -> bool:
    """As `ftenv doctor` words it for people."""
    parts = value.split(", ")
    cards = filter(None, (re.fullmatch(r"([0-9]{1,3}) x (.+)", part) for part in parts[:8]))
    gpus = tuple(
        _gpu(card[2]) for card in cards if is_gpu(card[2], sheet.database.hardware) for _ in range(int(card[1]))
    )
    if not gpus and parts[0] not in ("no GPU", "GPU unknown"):
        return False
    if UNCOUNTED in parts:
        sheet.models += (Claim(gpu, Trust.RUNNING, number) for gpu in gpus)
    elif parts[0] != "GPU unknown":
        sheet.machines.append(Claim(gpus, Trust.RUNNING, number))
    for fact, pattern in _TARGET_PARTS.items():
        if found := re.search(rf", {pattern}(?:,|$)", value):
            sheet.fact(fact, found[1], Trust.RUNNING, number)
    return True


def _gpu(name: str) -> Gpu:
    return Gpu(name, mig=" MIG " in name)


def _parallelism(sheet: Sheet, number: int, value: str) -> bool:
    """The answer is free text, so only one that consists of features is believed."""
    named = set(re.findall(r"[\w-]+", re.sub(r"zero[ -]?(?:stage[ -]?)?", "zero", value.lower()))) - {"yes", "with"}
    if known := bool(named) and named <= sheet.database.features.features.keys():
        sheet.features |= named
    return known


_READERS: dict[str, Callable[[Sheet, int, str], bool]] = {
    "platform": _platform,
    "python platform": _platform,
    "cuda used to build pytorch": _torch_cuda,
    "torch cuda version": _torch_cuda,
    "rocm used to build pytorch": _torch_rocm,
    "torch hip version": _torch_rocm,
    "torch install path": _install_path,
    "target": _target,
    "gpu type": _first_gpu,
    "gpu number": _gpu_count,
    "cuda device": _first_gpu,
    "cuda device(s)": _all_gpus,
    "accelerator(s)": _all_gpus,
    "using distributed or parallel set-up in script?": _parallelism,
}
