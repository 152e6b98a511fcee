"""Lines that programs print about themselves, as found in logs."""

import re

from ftenv.core.target import Gpu
from ftenv.readers.reports.gpus import is_gpu
from ftenv.readers.reports.sheet import DRIVER, MAX_LINE, VERSION, Claim, Sheet, Trust

_DEEPSPEED = re.compile(rf"DeepSpeed info: version=({VERSION})")
_NVCC = re.compile(r"Cuda compilation tools, release ([0-9]{1,2}\.[0-9])")
_KERNEL_MODULE = re.compile(rf"NVRM version: NVIDIA UNIX .{{0,40}}? ({DRIVER})")
_SITE = re.compile(r"/lib(?:64)?/python(3\.[0-9]{1,2})/(?:site|dist)-packages\b")
_UNSLOTH_LINE = re.compile(r"==\(\(====\)\)==|O\^O/|Bfloat16 = ")
_UNSLOTH_PACKAGE = re.compile(rf"(Unsloth|Transformers|vLLM|Pytorch|Torch|Triton|Xformers)(?::| =)? ({VERSION})")
_UNSLOTH_CUDA = re.compile(r"CUDA Toolkit(?::| =) ([0-9]{2})\.([0-9])")
_UNSLOTH_GPU = re.compile(r"/\| (?:GPU: )?(.{2,60}?)\.(?: Num GPUs = ([0-9]{1,2})\.)? Max memory")


def read_banners(sheet: Sheet) -> None:
    for number, whole in list(sheet.lines.items()):
        line = whole[:MAX_LINE]
        if found := _SITE.search(line):
            sheet.fact("python", found[1], Trust.INDIRECT, number)
            sheet.take(number, "paths")
        elif found := _DEEPSPEED.search(line):
            sheet.package("deepspeed", found[1], Trust.RUNNING, number)
            sheet.take(number, "DeepSpeed log")
        elif found := _NVCC.search(line):
            sheet.fact("nvcc", found[1], Trust.LISTED, number)
            sheet.take(number, "nvcc --version")
        elif found := _KERNEL_MODULE.search(line):
            sheet.fact("driver", found[1], Trust.LISTED, number)
            sheet.take(number, "/proc/driver/nvidia/version")
        elif _UNSLOTH_LINE.search(line):
            for name, version in _UNSLOTH_PACKAGE.findall(line):
                sheet.package(name, version, Trust.RUNNING, number)
            if cuda := _UNSLOTH_CUDA.search(line):
                sheet.variants["torch"].append(Claim(f"cu{cuda[1]}{cuda[2]}", Trust.RUNNING, number))
            sheet.take(number, "Unsloth banner")
        elif (found := _UNSLOTH_GPU.search(line)) and is_gpu(found[1], sheet.database.hardware):
            if found[2]:
                sheet.machines.append(Claim((Gpu(found[1]),) * int(found[2]), Trust.RUNNING, number))
            else:
                sheet.models.append(Claim(Gpu(found[1]), Trust.RUNNING, number))
            sheet.take(number, "Unsloth banner")
