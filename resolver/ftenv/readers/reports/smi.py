"""Reads nvidia-smi: its table, -L, -q, --version and --query-gpu. collect_env lists GPUs as -L does."""

import re

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.target import Gpu
from ftenv.readers.reports.gpus import is_gpu
from ftenv.readers.reports.sheet import DRIVER, MAX_LINE, Sheet, Trust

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
_MIG_ENABLED = re.compile(r"\| Enabled ?\|?$")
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
_QUERY_COMMAND = re.compile(r"--query-gpu[= ][\"']?(?P<columns>[\w.,]+)")
_USEFUL_COLUMNS = {"name", "driver_version", "compute_cap", "memory.total"}


def read_smi(sheet: Sheet) -> None:
    """Claim the driver and the GPUs that any form of nvidia-smi's output gives."""
    for number, found in sheet.matches(_HEADER):
        _take_driver(sheet, number, found)
    _read_tables(sheet)
    _read_lists(sheet)
    _read_query(sheet)
    _read_csv(sheet)


def _take_driver(sheet: Sheet, number: int, found: re.Match[str]) -> None:
    if found["driver"]:
        sheet.add_fact("driver", found["driver"], Trust.LISTED, number)
    if found["cuda"]:
        sheet.add_fact("driver_cuda", found["cuda"], Trust.LISTED, number)
    sheet.take(number, "nvidia-smi")


class _Listings:
    """Collects numbered GPUs into listings, each of one machine. An index that does not rise starts another."""

    def __init__(self) -> None:
        self.listings: list[tuple[int, dict[int, Gpu]]] = []
        """The number of each listing's first line, and its GPUs by index."""
        self.current: dict[int, Gpu] = {}
        self.last_index = 0

    def add(self, number: int, gpu: Gpu, index: int | None = None) -> None:
        """Add the GPU that a line names. Without an index, it follows the others of its listing."""
        if index is None:
            index = len(self.current)
        if not self.current or index <= self.last_index:
            self.current = {}
            self.listings.append((number, self.current))
        if index < MAX_GPUS:
            self.current[index] = gpu
            self.last_index = index

    def end_listing(self) -> None:
        self.current = {}

    def claim_on(self, sheet: Sheet) -> None:
        for number, gpus in self.listings:
            sheet.add_machine(gpus.values(), Trust.LISTED, number)


def _read_tables(sheet: Sheet) -> None:
    """Read the default output.

    As on a live machine, a GPU in MIG mode counts as its first slice: a process can use only one.
    """
    listings = _Listings()
    for number, whole in list(sheet.lines.items()):
        if "|" not in whole:
            continue
        line = whole[:MAX_LINE]
        if row := _ROW.match(line):
            listings.add(number, _table_gpu(sheet, number, row["name"]), int(row["index"]))
            sheet.take(number, "nvidia-smi")
        elif mig_slice := _SLICE.match(line):
            index = int(mig_slice["index"])
            parent = listings.current.get(index)
            if parent is None:
                continue
            has_a_slice = parent.mig and parent.memory_mb
            if not has_a_slice:
                listings.current[index] = replace(parent, memory_mb=int(mig_slice["memory"]), mig=True)
    listings.claim_on(sheet)


def _table_gpu(sheet: Sheet, number: int, name: str) -> Gpu:
    """Return the GPU whose row starts at this line. Its second line has the memory, and its third the MIG mode."""
    third_line = sheet.lines.get(number + 2, "")
    if _MIG_ENABLED.search(third_line[:MAX_LINE]):
        return Gpu(name, mig=True)
    memory = _MEMORY.search(sheet.line_after(number), 0, MAX_LINE)
    return Gpu(name, memory_mb=int(memory[1]) if memory else None)


def _read_lists(sheet: Sheet) -> None:
    """Read `nvidia-smi -L`, and the same lines in collect_env, which drops the UUIDs."""
    listings = _Listings()
    for number, found in sheet.matches(_LISTED):
        name = found["name"]
        if name is None:  # a MIG device of the GPU above
            if listings.current:
                parent = listings.current[listings.last_index]
                listings.current[listings.last_index] = replace(parent, mig=True)
        elif found["uuid"] or is_gpu(name, sheet.database.hardware):
            for index in found["indexes"].split(","):  # XTuner lists equal ones together
                listings.add(number, Gpu(name), int(index))
            sheet.take(number, "nvidia-smi -L" if found["uuid"] else "collect_env")
    listings.claim_on(sheet)


def _read_query(sheet: Sheet) -> None:
    """Read `nvidia-smi -q` and `nvidia-smi --version`."""
    listings = _Listings()
    has_started = False
    for number, found in sheet.matches(_QUERIED):
        if found["start"]:
            has_started = True
            listings.end_listing()
        elif has_started:  # elsewhere, a "CUDA Version" is as likely the toolkit's
            _take_driver(sheet, number, found)
            if found["name"]:
                listings.add(number, Gpu(found["name"]))
    listings.claim_on(sheet)


def _read_csv(sheet: Sheet) -> None:
    """Read `nvidia-smi --query-gpu=… --format=csv`."""
    listings = _Listings()
    columns: list[str] = []
    last_row = 0
    for number, line in list(sheet.lines.items()):
        may_be_csv = columns or ", " in line or "--query-gpu" in line
        if len(line) > MAX_LINE or not may_be_csv:
            continue
        if header := _column_names(line):
            columns = header
            listings.end_listing()
            continue

        row = _csv_row(line, columns, sheet)
        driver = re.fullmatch(DRIVER, row.get("driver_version", ""))
        names_a_gpu = is_gpu(row.get("name", ""), sheet.database.hardware)
        if not driver and not names_a_gpu:  # the output has ended
            columns = []
            continue

        if driver:
            sheet.add_fact("driver", driver[0], Trust.LISTED, number)
        if names_a_gpu and "timestamp" in row and "index" not in row:  # one GPU sampled twice looks like two
            sheet.add_model(_csv_gpu(row), Trust.LISTED, number)
        elif names_a_gpu:
            if number > last_row + 2:
                listings.end_listing()
            listings.add(number, _csv_gpu(row), _csv_index(row))
        sheet.take(number, "nvidia-smi --query-gpu")
        last_row = number
    listings.claim_on(sheet)


def _column_names(line: str) -> list[str]:
    """Return the columns that a line names, if any.

    The line may be a CSV header, or the command, which is all that names them under `noheader`.
    """
    command = _QUERY_COMMAND.search(line)
    cells = command["columns"].split(",") if command else line.split(", ")
    names = []
    for cell in cells:
        without_unit = cell.partition(" [")[0]
        names.append(without_unit.removeprefix("gpu_"))
    if _USEFUL_COLUMNS.isdisjoint(names) or any(" " in name for name in names):
        return []
    return names


def _csv_row(line: str, columns: list[str], sheet: Sheet) -> dict[str, str]:
    """Return the line's cells by column.

    Without its columns, a row is believed if it holds one GPU's name, with one size or one driver's version.
    """
    cells = line.split(", ")
    if len(cells) == len(columns):
        return dict(zip(columns, cells, strict=True))
    if len(cells) == 2 and re.fullmatch(r"[0-9]+ MiB", cells[1]):
        without_label = cells[0].rpartition(": ")[2]
        return {"name": without_label}
    drivers = [cell for cell in cells if re.fullmatch(DRIVER, cell)]
    if len(drivers) != 1:
        return {}
    names = [cell for cell in cells if is_gpu(cell, sheet.database.hardware)]
    if len(names) != 1:
        return {}
    return {"name": names[0], "driver_version": drivers[0]}


def _csv_index(row: dict[str, str]) -> int | None:
    index = re.fullmatch(r"[0-9]{1,3}", row.get("index", ""))
    return int(index[0]) if index else None


def _csv_gpu(row: dict[str, str]) -> Gpu:
    capability = re.fullmatch(r"[0-9]{1,2}\.[0-9]", row.get("compute_cap", ""))
    memory = re.fullmatch(r"([0-9]{1,7})(?: MiB)?", row.get("memory.total", ""))
    return Gpu(
        name=row["name"],
        capability=Version(capability[0]) if capability else None,
        memory_mb=int(memory[1]) if memory else None,
        mig=row.get("mig.mode.current") == "Enabled",
    )
