"""Reads the lines that programs print about themselves, as found in logs."""

import re

from ftenv.core.target import Gpu
from ftenv.readers.reports.gpus import is_gpu
from ftenv.readers.reports.sheet import DRIVER, MAX_LINE, VERSION, Sheet, Trust

_DEEPSPEED = re.compile(rf"DeepSpeed info: version=({VERSION})")
_NVCC = re.compile(r"Cuda compilation tools, release ([0-9]{1,2}\.[0-9])")
_KERNEL_MODULE = re.compile(rf"NVRM version: NVIDIA UNIX .{{0,40}}? ({DRIVER})")
_SITE = re.compile(r"/lib(?:64)?/python(3\.[0-9]{1,2})/(?:site|dist)-packages\b")
_UNSLOTH_LINE = re.compile(r"==\(\(====\)\)==|O\^O/|Bfloat16 = ")
_UNSLOTH_PACKAGE = re.compile(rf"(Unsloth|Transformers|vLLM|Pytorch|Torch|Triton|Xformers)(?::| =)? ({VERSION})")
_UNSLOTH_CUDA = re.compile(r"CUDA Toolkit(?::| =) (?P<major>[0-9]{2})\.(?P<minor>[0-9])")
_UNSLOTH_GPU = re.compile(r"/\| (?:GPU: )?(?P<name>.{2,60}?)\.(?: Num GPUs = (?P<count>[0-9]{1,2})\.)? Max memory")


def read_banners(sheet: Sheet) -> None:
    """Claim what banners and `site-packages` paths give, wherever on a line they stand."""
    for number, whole in list(sheet.lines.items()):
        line = whole[:MAX_LINE]
        if found := _SITE.search(line):
            sheet.add_fact("python", found[1], Trust.INDIRECT, number)
            sheet.take(number, "paths")
        elif found := _DEEPSPEED.search(line):
            sheet.add_package("deepspeed", found[1], Trust.RUNNING, number)
            sheet.take(number, "DeepSpeed log")
        elif found := _NVCC.search(line):
            sheet.add_fact("nvcc", found[1], Trust.LISTED, number)
            sheet.take(number, "nvcc --version")
        elif found := _KERNEL_MODULE.search(line):
            sheet.add_fact("driver", found[1], Trust.LISTED, number)
            sheet.take(number, "/proc/driver/nvidia/version")
        elif _UNSLOTH_LINE.search(line):
            _read_unsloth_versions(sheet, number, line)
        elif found := _UNSLOTH_GPU.search(line):
            _read_unsloth_gpu(sheet, number, found)


def _read_unsloth_versions(sheet: Sheet, number: int, line: str) -> None:
    for name, version in _UNSLOTH_PACKAGE.findall(line):
        sheet.add_package(name, version, Trust.RUNNING, number)
    if cuda := _UNSLOTH_CUDA.search(line):
        sheet.add_variant("torch", f"cu{cuda['major']}{cuda['minor']}", Trust.RUNNING, number)
    sheet.take(number, "Unsloth banner")


def _read_unsloth_gpu(sheet: Sheet, number: int, found: re.Match[str]) -> None:
    if not is_gpu(found["name"], sheet.database.hardware):
        return
    gpu = Gpu(found["name"])
    if found["count"]:
        sheet.add_machine([gpu] * int(found["count"]), Trust.RUNNING, number)
    else:
        sheet.add_model(gpu, Trust.RUNNING, number)
    sheet.take(number, "Unsloth banner")
