"""Reads what shows an AMD GPU or a ROCm torch: amd-smi, rocm-smi, rocminfo, collect_env, and HIP's own errors."""

import re

from ftenv.core.target import Gpu, is_amd_name
from ftenv.readers.reports.sheet import MAX_LINE, Sheet, Trust

_NAME = r"(?P<name>[\w .()/\[\]-]{2,80}?)"
_TABLE_ROW = re.compile(rf"\| ?[0-9a-f]{{4}}:[0-9a-f]{{2}}:[0-9a-f]{{2}}\.\d {_NAME} ?\|")
_STATIC = re.compile(rf"MARKET_NAME: {_NAME}(?::.*)?$")
_PRODUCT = re.compile(rf"GPU\[\d{{1,3}}\] ?: Card [Ss]eries: {_NAME}$")
# These name a model without counting it. rocminfo lists CPUs too, some of them "with Radeon Graphics".
_MODEL = re.compile(
    rf"(?:GPU models and configuration ?|Marketing Name): (?!.*Ryzen){_NAME}(?: \(gfx.*|NoGCNArch\w+)?$"
)
_ARCHITECTURE = re.compile(r"(?:gcnArchName|TARGET_GRAPHICS_VERSION|GFX Version|^Name)\W{1,4}(gfx[0-9a-f]{3,4})\b")
_SUMMARY = re.compile(r"=+ ROCm System Management Interface")
_ROCM_TORCH = re.compile(
    r"(?:HIP\(ROCm\) version|HIP runtime version|ROCm Toolkit|torch\.version\.hip) ?[:=] ?['\"]?\d{1,2}\.\d"
    r"|\bHIP (?:error: |out of memory)|No HIP GPUs are available|Triton Error \[HIP\]|HIPBLAS_STATUS_[A-Z]"
    r"|Memory access fault by GPU node"
)


def read_amd(sheet: Sheet) -> None:
    """Claim the AMD GPUs that a tool lists, and a ROCm build wherever torch itself shows one."""
    for pattern, tool in ((_TABLE_ROW, "amd-smi"), (_STATIC, "amd-smi"), (_PRODUCT, "rocm-smi")):
        rows = [(number, Gpu(found["name"])) for number, found in sheet.matches(pattern) if is_amd_name(found["name"])]
        if rows:
            sheet.add_machine([gpu for _, gpu in rows], Trust.LISTED, rows[0][0])
            sheet.take(rows[0][0], tool)
    for number, found in sheet.matches(_MODEL):
        if is_amd_name(found["name"]):
            sheet.add_model(Gpu(found["name"]), Trust.LISTED, number)
            sheet.take(number, "collect_env" if found[0].startswith("GPU") else "rocminfo")
    for number, line in sheet.lines.items():
        may_show_it = "HIP" in line or "ROCm" in line or ".hip" in line or "GPU node" in line
        if may_show_it and _ROCM_TORCH.search(line[:MAX_LINE]):
            sheet.add_variant("torch", "rocm", Trust.RUNNING, number)


def read_unnamed_amd(sheet: Sheet) -> None:
    """Where nothing names a GPU, claim the architecture that the text gives, or just that rocm-smi ran."""
    if sheet.machines or sheet.models:
        return
    for number, line in list(sheet.lines.items()):
        if "gfx" in line and (found := _ARCHITECTURE.search(line[:MAX_LINE])):
            sheet.add_model(Gpu(f"AMD {found[1]}"), Trust.LISTED, number)
            sheet.take(number, "AMD architecture")
            return
    for number, _ in sheet.matches(_SUMMARY):
        sheet.add_model(Gpu("AMD GPU"), Trust.LISTED, number)
        sheet.take(number, "rocm-smi")
