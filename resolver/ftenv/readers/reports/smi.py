"""nvidia-smi: its table, -L, -q, --version and --query-gpu. collect_env lists GPUs as -L does."""

import re
from collections.abc import Iterator

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.target import Gpu
from ftenv.readers.reports.gpus import is_gpu
from ftenv.readers.reports.sheet import DRIVER, MAX_LINE, Claim, Sheet, Trust

MAX_GPUS = 1024

# The first number is the tool's own version, which under WSL2 is not the driver's. R610 renamed both labels.
_HEADER = re.compile(
    rf".{{0,100}}?NVIDIA-SMI \S+ (?:Driver|KMD) Version: (?P<driver>{DRIVER})"
    r"(?: CUDA (?:UMD )?Version: (?P<cuda>[0-9]{1,2}\.[0-9]))?"
)
_ROW = re.compile(
    r"(?:[^|]{0,100}\| ?)?(?P<index>[0-9]{1,3}) (?P<name>[^|]{2,60}?) ?(?:On|Off|WDDM|TCC|MCDM|N/A) ?\| ?"
    r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:"
)
_MEMORY = re.compile(r"[0-9]Mi?B ?/ ?([0-9]{1,7})Mi?B")
_SLICE = re.compile(r"\|? ?(?P<index>[0-9]{1,3})(?: [0-9]+){3} \| [0-9]+MiB / (?P<memory>[0-9]{1,7})MiB")
_LISTED = re.compile(
    r"(?:GPU models and configuration ?: )?GPU (?P<indexes>[0-9]{1,3}(?:,[0-9]{1,3}){0,63}): "
    r"(?P<name>[\w .()-]{2,60}?)(?P<uuid> \(UUID.*)?$"
    r"|MIG [0-9]\S+ Device [0-9]+:"
)
_QUERIED = re.compile(
    r"(?P<start>=+NVSMI LOG=+|NVIDIA-SMI version :)"
    rf"|(?:Driver|DRIVER|KMD) [Vv]ersion : (?P<driver>{DRIVER})"
    r"|CUDA (?:UMD )?[Vv]ersion : (?P<cuda>[0-9]{1,2}\.[0-9])$"
    r"|Product Name : (?P<name>.{2,60})$"
)
_COLUMNS = {"name", "driver_version", "compute_cap", "memory.total"}


def read_smi(sheet: Sheet) -> None:
    for number, found in sheet.matches(_HEADER):
        _driver(sheet, number, found, "nvidia-smi")
    _tables(sheet)
    _lists(sheet)
    _query(sheet)
    _csv(sheet)


def _driver(sheet: Sheet, number: int, found: re.Match[str], form: str) -> None:
    if found["driver"]:
        sheet.fact("driver", found["driver"], Trust.LISTED, number)
    if found["cuda"]:
        sheet.fact("driver_cuda", found["cuda"], Trust.LISTED, number)
    sheet.take(number, form)


class _Machines:
    """Numbered GPUs. A number that does not rise starts another listing."""

    def __init__(self) -> None:
        self.listings: list[tuple[int, dict[int, Gpu]]] = []
        self.current: dict[int, Gpu] = {}
        self.index = 0

    def add(self, number: int, index: int, gpu: Gpu) -> None:
        if not self.current or index <= self.index:
            self.current = {}
            self.listings.append((number, self.current))
        if index < MAX_GPUS:
            self.current[index], self.index = gpu, index

    def claims(self) -> Iterator[Claim[tuple[Gpu, ...]]]:
        return (Claim(tuple(gpus.values()), Trust.LISTED, number) for number, gpus in self.listings)


def _tables(sheet: Sheet) -> None:
    """As on a live machine, a GPU in MIG mode counts as its first slice: a process can use only one."""
    machines = _Machines()
    for number, line in [(number, line[:MAX_LINE]) for number, line in sheet.lines.items() if "|" in line]:
        if row := _ROW.match(line):
            memory = _MEMORY.search(sheet.lines.get(number + 1) or sheet.lines.get(number + 2, ""), 0, MAX_LINE)
            mig = re.search(r"\| Enabled ?\|?$", sheet.lines.get(number + 2, "")[:MAX_LINE]) is not None
            gpu = Gpu(row["name"], memory_mb=int(memory[1]) if memory and not mig else None, mig=mig)
            machines.add(number, int(row["index"]), gpu)
            sheet.take(number, "nvidia-smi")
        elif part := _SLICE.match(line):
            parent = machines.current.get(int(part["index"]))
            if parent and not (parent.mig and parent.memory_mb):
                machines.current[int(part["index"])] = replace(parent, memory_mb=int(part["memory"]), mig=True)
    sheet.machines += machines.claims()


def _lists(sheet: Sheet) -> None:
    machines = _Machines()
    for number, found in sheet.matches(_LISTED):
        if found["name"] and (found["uuid"] or is_gpu(found["name"], sheet.database.hardware)):
            for index in found["indexes"].split(","):  # XTuner lists equal ones together
                machines.add(number, int(index), Gpu(found["name"]))
            sheet.take(number, "nvidia-smi -L" if found["uuid"] else "collect_env")
        elif not found["name"] and machines.current:
            machines.current[machines.index] = replace(machines.current[machines.index], mig=True)
    sheet.machines += machines.claims()


def _query(sheet: Sheet) -> None:
    machines, begun = _Machines(), False
    for number, found in sheet.matches(_QUERIED):
        if found["start"]:
            machines.current, begun = {}, True
        elif begun:  # elsewhere, a "CUDA Version" is as likely the toolkit's
            _driver(sheet, number, found, "nvidia-smi")
            if found["name"]:
                machines.add(number, len(machines.current), Gpu(found["name"]))
    sheet.machines += machines.claims()


def _csv(sheet: Sheet) -> None:
    machines, last = _Machines(), 0
    columns: list[str] = []
    for number, line in list(sheet.lines.items()):
        if len(line) > MAX_LINE or not (columns or ", " in line or "--query-gpu" in line):
            continue
        cells = line.split(", ")
        if named := _columns(line):
            columns, machines.current = named, {}
            continue
        row = dict(zip(columns, cells, strict=True)) if len(columns) == len(cells) else _by_shape(cells, sheet)
        driver = re.fullmatch(DRIVER, row.get("driver_version", ""))
        named_gpu = is_gpu(row.get("name", ""), sheet.database.hardware)
        if not driver and not named_gpu:
            columns = []
            continue
        if driver:
            sheet.fact("driver", driver[0], Trust.LISTED, number)
        if named_gpu and "timestamp" in row and "index" not in row:  # one GPU sampled twice looks like two
            sheet.models.append(Claim(_gpu(row), Trust.LISTED, number))
        elif named_gpu:
            if number > last + 2:
                machines.current = {}
            index = re.fullmatch(r"[0-9]{1,3}", row.get("index", ""))
            machines.add(number, int(index[0]) if index else len(machines.current), _gpu(row))
        sheet.take(number, "nvidia-smi --query-gpu")
        last = number
    sheet.machines += machines.claims()


def _columns(line: str) -> list[str]:
    """The fields of a CSV header, or of the command, which is all that names them under `noheader`."""
    command = re.search(r"--query-gpu[= ][\"']?([\w.,]+)", line)
    cells = command[1].split(",") if command else line.split(", ")
    names = [cell.partition(" [")[0].removeprefix("gpu_") for cell in cells]
    return names if _COLUMNS & set(names) and not any(" " in name for name in names) else []


def _by_shape(cells: list[str], sheet: Sheet) -> dict[str, str]:
    """Without its columns, a row is believed if it holds one GPU's name, with one driver's version or one size."""
    if len(cells) == 2 and re.fullmatch(r"[0-9]+ MiB", cells[1]):
        return {"name": cells[0].rpartition(": ")[2]}
    drivers = [cell for cell in cells if re.fullmatch(DRIVER, cell)]
    names = [cell for cell in cells if is_gpu(cell, sheet.database.hardware)] if len(drivers) == 1 else []
    return {"name": names[0], "driver_version": drivers[0]} if len(names) == 1 else {}


def _gpu(row: dict[str, str]) -> Gpu:
    capability = re.fullmatch(r"[0-9]{1,2}\.[0-9]", row.get("compute_cap", ""))
    memory = re.fullmatch(r"([0-9]{1,7})(?: MiB)?", row.get("memory.total", ""))
    return Gpu(
        row["name"],
        Version(capability[0]) if capability else None,
        int(memory[1]) if memory else None,
        mig=row.get("mig.mode.current") == "Enabled",
    )
