"""One function a package: from an open wheel to its row in `matrices/builds/`."""

import json
import re
from typing import Literal
from zipfile import ZipFile

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.errors import FtenvError
from ftenv.core.record import from_data
from ftenv.core.versions import cuda_of
from ftenv.database.builds import Assembler, BitsandbytesBuild, CompanionBuild, Kernels, TorchBuild, TritonBuild
from ftenv.maintain.refresh.wheels import Wheel, requirement_on, text
from ftenv.system.fatbin import FALLS_BACK, bitsandbytes_libraries, spell


def torch(wheel: Wheel, archive: ZipFile) -> TorchBuild:
    if wheel.released is None:
        raise FtenvError(f"the index gives no upload time for {wheel.filename}")
    cuda = re.search(r"^cuda\b.*= '([\d.]+)'", text(archive, "torch/version.py"), re.MULTILINE)
    library = archive.read("torch/lib/libtorch_python.so")
    lists = re.findall(rb"sm_\d+[af]?(?: (?:sm|compute)_\d+[af]?)+", library)
    targets = max(lists, key=len).decode() if cuda else ""
    # The old manylinux1 tags understate the floor, so the library's own symbols count too.
    needed = re.findall(r"manylinux_2_(\d+)", wheel.filename) + re.findall(rb"GLIBC_2\.(\d+)", library)
    return TorchBuild(
        version=wheel.version,
        arch=wheel.arch,
        released=wheel.released,
        python=SpecifierSet(f">=3.{wheel.pythons[0]},<3.{wheel.pythons[-1] + 1}"),
        cuda=Version(cuda[1]) if cuda else None,
        sm=" ".join(re.findall(r"sm_(\w+)", targets)),
        ptx=" ".join(re.findall(r"compute_(\w+)", targets)),
        glibc=Version(f"2.{max(map(int, needed))}"),
        cxx11_abi=b"_ZN3c106detail14torchCheckFailEPKcS2_jRKNSt7__cxx11" in library,
        triton=requirement_on(archive, "triton"),
    )


def vision_or_audio(wheel: Wheel, archive: ZipFile) -> CompanionBuild:
    tag = re.search(r"__version__ = '.*\+(\w+)'", text(archive, r"torch(vision|audio)/version\.py"))
    source = text(archive, r"torch(vision|audio)/_?extension(/utils)?\.py")
    check: Literal["major", "minor"] | None = None
    if re.search(r"minor != |ta_version != t_version", source):
        check = "minor"
    elif "major != " in source:
        check = "major"
    return CompanionBuild(
        version=wheel.version,
        # torchaudio 2.11.0 declares nothing; it has the number of the torch that it was built with.
        torch=requirement_on(archive, "torch") or SpecifierSet(f">={wheel.version}"),
        cuda=cuda_of(tag[1]) if tag else None,
        cuda_check=check,
    )


def xformers(wheel: Wheel, archive: ZipFile) -> CompanionBuild:
    build = json.loads(text(archive, r"xformers/cpp_lib\.json") or "{}")
    cuda = build.get("version", {}).get("cuda")
    targets = (build.get("env", {}).get("TORCH_CUDA_ARCH_LIST") or "").replace(".", "")
    return CompanionBuild(
        version=wheel.version,
        torch=requirement_on(archive, "torch") or SpecifierSet(),
        cuda=Version(f"{cuda // 100}.{cuda % 100}") if cuda else None,
        sm=" ".join(dict.fromkeys(re.findall(r"\d+[af]?", targets))),
        ptx=" ".join(re.findall(r"(\d+[af]?)\+PTX", targets)),
    )


def triton(wheel: Wheel, archive: ZipFile) -> TritonBuild:
    compiler = text(archive, r"triton/backends/nvidia/compiler\.py")
    switch = re.search(r"def get_ptxas\(arch.*\n.*arch (?:>=|<) (\d+)(\d)", compiler)
    used_from = {
        "ptxas": None,
        **({"ptxas-blackwell": Version(f"{switch[1]}.{switch[2]}")} if switch else {}),
    }
    assemblers = []
    for name, capability in used_from.items():
        program = archive.read(next(path for path in archive.namelist() if path.endswith(f"/bin/{name}")))
        release = re.findall(rb"tools, release (\d+\.\d+)", program)[0].decode()
        targets = set(map(int, re.findall(rb"-D__CUDA_ARCH__=(\d+)0\0", program)))
        assemblers.append(Assembler(Version(release), spell(targets), capability))
    return TritonBuild(version=wheel.version, ptxas=tuple(assemblers))


def bitsandbytes(wheel: Wheel, archive: ZipFile) -> BitsandbytesBuild:
    loader = text(archive, r"bitsandbytes/cextension\.py")
    return BitsandbytesBuild(
        versions=(wheel.version,),
        arch=wheel.arch,
        libraries=from_data(bitsandbytes_libraries(archive.namelist(), archive.read), tuple[Kernels, ...]),
        falls_back=FALLS_BACK in loader,
    )
