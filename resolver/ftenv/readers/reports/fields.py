"""Reads reports of labelled values: collect_env, ds_report, and the `env` of transformers, accelerate and trl.

Each `_read_…` function claims what one value says, and returns whether it understood the value.
"""

import re
from collections.abc import Callable

from packaging.version import Version

from ftenv.core.finding import NotChecked
from ftenv.core.target import Gpu
from ftenv.core.versions import variant_for
from ftenv.readers.reports.gpus import is_gpu
from ftenv.readers.reports.pasted import UNCOUNTED
from ftenv.readers.reports.sheet import DRIVER, PYTHON, VERSION, Fact, Sheet, Trust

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
# The labels that give one fact, each with a pattern whose group is that fact.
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
_MB_PER_UNIT = {"KB": 2**-10, "MB": 1, "GB": 2**10, "TB": 2**20}
_UNKNOWN_TOOL = "version fields"


def read_fields(sheet: Sheet) -> None:
    """Claim what the lines of the form `label: value` give."""
    understood: dict[int, str | None] = {}  # by line: the tool that its label gives away, if any
    for number, found in sheet.matches(_FIELD):
        label = re.sub(r" \(.*?\)", "", found["label"]).lower()
        value = found["value"].strip("`")
        if _read_field(sheet, number, label.replace("`", ""), value) or label in _TOOLS:
            understood[number] = _TOOLS.get(label)

    named_tools = [tool for tool in understood.values() if tool]
    current_tool = named_tools[0] if named_tools else _UNKNOWN_TOOL
    for number, tool in understood.items():
        if tool:
            current_tool = tool
        sheet.take(number, current_tool)


def _read_field(sheet: Sheet, number: int, label: str, value: str) -> bool:
    if label in _FACTS:
        return _read_fact(sheet, number, label, value)
    if label in _SIZES:
        return _read_size(sheet, number, label, value)
    if label in _READERS:
        return _READERS[label](sheet, number, value)
    if label.endswith(" version") or label == "deepspeed info":
        return _read_package(sheet, number, label, value)
    return False


def _read_fact(sheet: Sheet, number: int, label: str, value: str) -> bool:
    fact, pattern = _FACTS[label]
    found = re.match(pattern, value)
    if not found:
        return False
    trust = Trust.RUNNING if fact == "python" else Trust.LISTED
    sheet.add_fact(fact, found[1], trust, number)
    return True


def _read_size(sheet: Sheet, number: int, label: str, value: str) -> bool:
    found = re.match(r"(?P<amount>[0-9]{1,6}(?:\.[0-9]+)?) (?P<unit>[KMGT]B)", value)
    if not found:
        return False
    megabytes = round(float(found["amount"]) * _MB_PER_UNIT[found["unit"]])
    sheet.add_fact(_SIZES[label], str(megabytes), Trust.LISTED, number)
    return True


def _read_package(sheet: Sheet, number: int, label: str, value: str) -> bool:
    without_last_word = label.rpartition(" ")[0]
    name = sheet.package_name(without_last_word)
    if name not in sheet.database.covered and name not in sheet.names.also_reported:
        return False
    version = re.match(VERSION, value)
    if not version:
        return False
    if version[0].count(".") < 2:  # a template filled in by hand
        return False
    sheet.add_package(name, version[0], Trust.RUNNING, number)
    return True


def _read_platform(sheet: Sheet, number: int, value: str) -> bool:
    if system := re.match(r"(Windows|macOS|Darwin)-", value):
        sheet.doubts.append(NotChecked(f"what is particular to {system[1]}", "the database describes Linux builds"))
        return True
    if not value.startswith("Linux-"):
        return False
    if arch := re.search(r"-(x86_64|aarch64)(?:-with|$)", value):
        sheet.add_fact("arch", arch[1], Trust.LISTED, number)
    if glibc := re.search(rf"-with-glibc({_RELEASE})", value):
        sheet.add_fact("platform_glibc", glibc[1], Trust.LISTED, number)
    return True


def _read_torch_cuda(sheet: Sheet, number: int, value: str) -> bool:
    cuda = re.match(r"[0-9]{1,2}\.[0-9](?![0-9])", value)
    if not cuda:  # this says little: the build may be for the CPU, ROCm or XPU, or torch may not import
        return False
    sheet.add_variant("torch", variant_for(Version(cuda[0])), Trust.RUNNING, number)
    return True


def _read_torch_rocm(sheet: Sheet, number: int, value: str) -> bool:
    if not re.match(_RELEASE, value):
        return False
    sheet.add_variant("torch", "rocm", Trust.RUNNING, number)
    return True


def _read_install_path(sheet: Sheet, number: int, value: str) -> bool:
    python = re.search(r"[/\\]python(3\.[0-9]{1,2})[/\\]", value)
    if not python:
        return False
    sheet.add_fact("python", python[1], Trust.RUNNING, number)
    return True


def _read_first_gpu(sheet: Sheet, number: int, value: str) -> bool:
    if not is_gpu(value, sheet.database.hardware):
        return False
    sheet.add_model(_gpu(value), Trust.RUNNING, number)
    return True


def _read_gpu_count(sheet: Sheet, number: int, value: str) -> bool:
    if not re.fullmatch(r"[1-9][0-9]?", value):
        return False
    sheet.counts.add(int(value))
    return True


def _read_all_gpus(sheet: Sheet, number: int, value: str) -> bool:
    names = value.split(", ")
    if not all(is_gpu(name, sheet.database.hardware) for name in names):
        return False
    sheet.add_machine([_gpu(name) for name in names], Trust.RUNNING, number)
    return True


def _read_target(sheet: Sheet, number: int, value: str) -> bool:
    """Read a target as `ftenv doctor` words it for people: `2 x A100, driver 550.54.14, x86_64`."""
    parts = value.split(", ")
    gpus = []
    for part in parts[:8]:
        cards = re.fullmatch(r"(?P<count>[0-9]{1,3}) x (?P<name>.+)", part)
        if cards and is_gpu(cards["name"], sheet.database.hardware):
            gpus += [_gpu(cards["name"])] * int(cards["count"])
    if not gpus and parts[0] not in ("no GPU", "GPU unknown"):
        return False

    if UNCOUNTED in parts:
        for gpu in gpus:
            sheet.add_model(gpu, Trust.RUNNING, number)
    elif parts[0] != "GPU unknown":
        sheet.add_machine(gpus, Trust.RUNNING, number)
    for fact, pattern in _TARGET_PARTS.items():
        if found := re.search(rf", {pattern}(?:,|$)", value):
            sheet.add_fact(fact, found[1], Trust.RUNNING, number)
    return True


def _gpu(name: str) -> Gpu:
    return Gpu(name, mig=" MIG " in name)


def _read_parallelism(sheet: Sheet, number: int, value: str) -> bool:
    """Read the answer to a question. It is free text, so only one that consists of features is believed."""
    answer = re.sub(r"zero[ -]?(?:stage[ -]?)?", "zero", value.lower())  # "ZeRO stage 3" becomes zero3
    named = set(re.findall(r"[\w-]+", answer)) - {"yes", "with"}
    known = sheet.database.features.features
    if not named or not named.issubset(known):
        return False
    sheet.features |= named
    return True


_READERS: dict[str, Callable[[Sheet, int, str], bool]] = {
    "platform": _read_platform,
    "python platform": _read_platform,
    "cuda used to build pytorch": _read_torch_cuda,
    "torch cuda version": _read_torch_cuda,
    "rocm used to build pytorch": _read_torch_rocm,
    "torch hip version": _read_torch_rocm,
    "torch install path": _read_install_path,
    "target": _read_target,
    "gpu type": _read_first_gpu,
    "gpu number": _read_gpu_count,
    "cuda device": _read_first_gpu,
    "cuda device(s)": _read_all_gpus,
    "accelerator(s)": _read_all_gpus,
    "using distributed or parallel set-up in script?": _read_parallelism,
}
