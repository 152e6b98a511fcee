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
from ftenv.database.builds import (
    Assembler,
    BitsandbytesBuild,
    CompanionBuild,
    EngineBuild,
    Kernels,
    TorchBuild,
    TritonBuild,
)
from ftenv.maintain.refresh.wheels import Wheel, read_matching, requirement_on
from ftenv.system.fatbin import FALLS_BACK, bitsandbytes_libraries, common_architectures, spell

# c10::detail::torchCheckFail, as it is mangled when it takes a std::__cxx11::string.
_CXX11_SYMBOL = b"_ZN3c106detail14torchCheckFailEPKcS2_jRKNSt7__cxx11"
_OLD_ABI_SYMBOL = b"_ZN3c106detail14torchCheckFailEPKcS2_jRKSs"


def torch(wheel: Wheel, archive: ZipFile) -> TorchBuild:
    if wheel.released is None:
        raise FtenvError(f"the index gives no upload time for {wheel.filename}")
    version_file = read_matching(archive, "torch/version.py")
    cuda = re.search(r"^cuda\b.*= '([\d.]+)'", version_file, re.MULTILINE)
    library = archive.read("torch/lib/libtorch_python.so")
    targets = _longest_target_list(library) if cuda else ""
    oldest_python = wheel.pythons[0]
    newest_python = wheel.pythons[-1]
    return TorchBuild(
        version=wheel.version,
        arch=wheel.arch,
        released=wheel.released,
        python=SpecifierSet(f">=3.{oldest_python},<3.{newest_python + 1}"),
        cuda=Version(cuda[1]) if cuda else None,
        sm=" ".join(re.findall(r"sm_(\w+)", targets)),
        ptx=" ".join(re.findall(r"compute_(\w+)", targets)),
        glibc=_glibc_floor(wheel, library),
        cxx11_abi=_CXX11_SYMBOL in library,
        triton=requirement_on(archive, "triton"),
    )


def _longest_target_list(library: bytes) -> str:
    """Return the longest text in the library that is like "sm_80 sm_90 compute_90"."""
    lists: list[bytes] = re.findall(rb"sm_\d+[af]?(?: (?:sm|compute)_\d+[af]?)+", library)
    return max(lists, key=len).decode()


def _glibc_floor(wheel: Wheel, library: bytes) -> Version:
    # The old manylinux1 tags understate the floor, so the library's own symbols count too.
    from_tags = re.findall(r"manylinux_2_(\d+)", wheel.filename)
    from_symbols = re.findall(rb"GLIBC_2\.(\d+)", library)
    highest = max(int(minor) for minor in from_tags + from_symbols)
    return Version(f"2.{highest}")


def vision_or_audio(wheel: Wheel, archive: ZipFile) -> CompanionBuild:
    version_file = read_matching(archive, r"torch(vision|audio)/version\.py")
    tag = re.search(r"__version__ = '.*\+(\w+)'", version_file)
    loader = read_matching(archive, r"torch(vision|audio)/_?extension(/utils)?\.py")
    check: Literal["major", "minor"] | None = None
    if re.search(r"minor != |ta_version != t_version", loader):
        check = "minor"
    elif "major != " in loader:
        check = "major"
    return CompanionBuild(
        version=wheel.version,
        # torchaudio 2.11.0 declares nothing; it has the number of the torch that it was built with.
        torch=requirement_on(archive, "torch") or SpecifierSet(f">={wheel.version}"),
        cuda=cuda_of(tag[1]) if tag else None,
        cuda_check=check,
    )


def xformers(wheel: Wheel, archive: ZipFile) -> CompanionBuild:
    build = json.loads(read_matching(archive, r"xformers/cpp_lib\.json") or "{}")
    cuda = build.get("version", {}).get("cuda")  # such as 1201, for 12.1
    arch_list = build.get("env", {}).get("TORCH_CUDA_ARCH_LIST") or ""
    targets = arch_list.replace(".", "")
    distinct_targets = dict.fromkeys(re.findall(r"\d+[af]?", targets))
    return CompanionBuild(
        version=wheel.version,
        torch=requirement_on(archive, "torch") or SpecifierSet(),
        cuda=Version(f"{cuda // 100}.{cuda % 100}") if cuda else None,
        sm=" ".join(distinct_targets),
        ptx=" ".join(re.findall(r"(\d+[af]?)\+PTX", targets)),
    )


def engine(libraries: str, wheel: Wheel, archive: ZipFile) -> EngineBuild:
    """Read the files whose names match `libraries`."""
    contents = [archive.read(name) for name in archive.namelist() if re.fullmatch(libraries, name)]
    machine_code, ptx = common_architectures(contents)
    cudas = [cuda for cuda in map(_linked_cuda, contents) if cuda]
    if not machine_code or not cudas:
        raise FtenvError(f"{wheel.filename} has no CUDA library that matches {libraries}")

    cxx11_abi = None
    if any(_CXX11_SYMBOL in library for library in contents):
        cxx11_abi = True
    elif any(_OLD_ABI_SYMBOL in library for library in contents):
        cxx11_abi = False
    return EngineBuild(
        versions=(wheel.version,),
        arch=wheel.arch,
        kernels=Kernels(max(cudas), spell(machine_code), spell(ptx)),
        glibc=max(_glibc_floor(wheel, library) for library in contents),
        torch=requirement_on(archive, "torch") or SpecifierSet(),
        cxx11_abi=cxx11_abi,
    )


def _linked_cuda(library: bytes) -> Version | None:
    """Return the release that nvcc noted, as it does from 12.8 on, or else the major version of the runtime."""
    found = re.search(rb"tools, release (\d+\.\d+)", library) or re.search(rb"libcudart\.so\.(\d+)", library)
    return Version(found[1].decode()) if found else None


def triton(wheel: Wheel, archive: ZipFile) -> TritonBuild:
    assemblers = [_assembler(archive, "ptxas", used_from=None)]
    compiler = read_matching(archive, r"triton/backends/nvidia/compiler\.py")
    switch = re.search(r"def get_ptxas\(arch.*\n.*arch (?:>=|<) (\d+)(\d)", compiler)
    if switch:
        capability = Version(f"{switch[1]}.{switch[2]}")
        assemblers.append(_assembler(archive, "ptxas-blackwell", used_from=capability))
    return TritonBuild(version=wheel.version, ptxas=tuple(assemblers))


def _assembler(archive: ZipFile, name: str, used_from: Version | None) -> Assembler:
    """Read a bundled ptxas, which Triton uses from the compute capability `used_from` on."""
    paths = [path for path in archive.namelist() if path.endswith(f"/bin/{name}")]
    program = archive.read(paths[0])
    release = re.findall(rb"tools, release (\d+\.\d+)", program)[0].decode()
    targets = {int(target) for target in re.findall(rb"-D__CUDA_ARCH__=(\d+)0\0", program)}
    return Assembler(Version(release), spell(targets), used_from)


def bitsandbytes(wheel: Wheel, archive: ZipFile) -> BitsandbytesBuild:
    loader = read_matching(archive, r"bitsandbytes/cextension\.py")
    libraries = bitsandbytes_libraries(archive.namelist(), archive.read)
    return BitsandbytesBuild(
        versions=(wheel.version,),
        arch=wheel.arch,
        libraries=from_data(libraries, tuple[Kernels, ...]),
        falls_back=FALLS_BACK in loader,
    )
