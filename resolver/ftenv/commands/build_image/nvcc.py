"""Where an image's nvcc comes from."""

import tomllib
from dataclasses import dataclass
from importlib import resources

from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin
from ftenv.core.solving import Problem
from ftenv.system.containers.names import checked_reference
from ftenv.system.solvers.uv import Uv

_FIRST_WHEELS = 13


@dataclass(frozen=True)
class Nvcc:
    cuda: Version
    image: str | None = None
    pins: tuple[Pin, ...] = ()

    @property
    def newest_gcc(self) -> int | None:
        """CUDA 11 refuses gcc 12, and with it 12.0 and 12.1 cannot compile pybind11 (pybind11 issue 4606)."""
        return 11 if self.cuda < Version("12.2") else None


def nvcc_for(lock: Lock, cuda: Version | None, uv: Uv, image: str | None) -> Nvcc:
    """From `image` if there is one; else from NVIDIA's wheels or, before there were any, from NVIDIA's image."""
    if cuda is None:
        raise InputError("nvcc must match torch's CUDA version, and this lock's torch has none that is known")
    if image is None and cuda.major >= _FIRST_WHEELS:
        # Through the metapackage, or nvcc gets a newer nvvm whose output its ptxas refuses.
        version = next((pin.version for pin in lock.packages if pin.name == "cuda-toolkit"), f"{cuda}.*")
        return Nvcc(cuda, pins=uv.solve(Problem((f"cuda-toolkit[nvcc,cccl,cudart]=={version}",))))
    known = tomllib.loads(
        resources.files("ftenv.system.images.template").joinpath("cuda-images.toml").read_text("utf-8")
    )
    image = image or known.get(str(cuda))
    if image is None:
        raise InputError(f"no image is known to have nvcc {cuda}; name one with --nvcc-from, or say --no-nvcc")
    return Nvcc(cuda, checked_reference(image, "--nvcc-from"))
