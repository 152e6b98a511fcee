"""Packages that compile against torch: a prebuilt wheel where one fits, else the toolchain that is needed."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.errors import UnreachableError
from ftenv.core.lock import Decision
from ftenv.core.pin import AgainstTorch, Pin
from ftenv.core.secrets.text import scrub
from ftenv.core.solving import PackageIndex, Problem
from ftenv.core.target import Target
from ftenv.database.builds import TorchBuild
from ftenv.database.rules import Prebuilt
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.planner.goal import Goal


class _NoWheelError(Exception):
    """No prebuilt wheel can be locked. The message says why."""


def settle_compiled(
    goal: Goal, pins: Sequence[Pin], unbuilt: Collection[str], index: PackageIndex, mirror: str | None
) -> tuple[dict[str, Pin], list[Decision]]:
    """Return the prebuilt wheels that replace some of the `unbuilt` pins, and how each such package is built."""
    database = goal.database
    subject = Subject(goal.environment(pins), goal.target, database)
    torch = f"torch {subject.version('torch')}"
    cuda = subject.torch_cuda
    nvcc = f"nvcc {cuda.major}.x (best {cuda})" if cuda else "the nvcc of torch's CUDA version"

    wheels = {}
    decisions = []
    for pin in pins:
        if pin.name not in unbuilt:
            continue
        compiled = database.packages.compiled.get(pin.name)
        prebuilt = database.features.prebuilt.get(pin.name)
        if compiled and compiled.when == "first-use" and goal.target.gpus:
            reason = f"its ops compile against {torch} on first use, which needs {nvcc} and g++"
            decisions.append(Decision(pin.name, pin.version, reason))
        elif prebuilt:
            try:
                urls = _wheel_urls(pin, prebuilt, subject.torch_build, goal.target, mirror)
                wheel = _find_wheel(pin, urls, goal.kept, index)
            except _NoWheelError as why:
                reason = f"compiled against {torch} by `ftenv sync`, which needs {nvcc} and g++, as {why}"
                decisions.append(Decision(pin.name, pin.version, reason))
            else:
                wheels[wheel.name] = wheel
                reason = f"the prebuilt wheel for {torch} with CUDA {cuda}"
                decisions.append(Decision(pin.name, wheel.version, reason))
        elif pin.against_torch:
            needs_nvcc = pin.against_torch.cuda and goal.target.gpus
            reason = _how_built(pin.against_torch, torch, nvcc if needs_nvcc else None)
            decisions.append(Decision(pin.name, pin.version, reason))
    return wheels, decisions


def _how_built(build: AgainstTorch, torch: str, nvcc: str | None) -> str:
    reason = f"built against {torch} by `ftenv sync`"
    if nvcc:
        reason = f"compiled against {torch} by `ftenv sync`, which needs {nvcc} and g++"
    reason += ", as it has no wheel for the target"
    if build.requirements_unknown:
        reason += ". Its requirements could not be read, so it is taken to need only torch: name any others yourself"
    return reason


def _wheel_urls(
    pin: Pin, prebuilt: Prebuilt, torch: TorchBuild | None, target: Target, mirror: str | None
) -> list[str]:
    """Return the addresses at which a wheel for this torch may be, one for each label of its CUDA major version."""
    if torch is None or torch.cuda is None or torch.cxx11_abi is None:
        raise _NoWheelError("this torch build's ABI is not known")
    target_glibc = target.glibc or Version("0")
    for releases, glibc in prebuilt.glibc.items():
        if pin.version and pin.version in releases and target_glibc < glibc:
            raise _NoWheelError(f"its prebuilt wheels need glibc {glibc} (say --glibc if the target has it)")

    base = (mirror or prebuilt.base).rstrip("/")
    urls = []
    for label in prebuilt.cuda:
        if label[:2] != str(torch.cuda.major):
            continue
        path = prebuilt.path.format(
            version=pin.version,
            cuda=label,
            torch=f"{torch.version.major}.{torch.version.minor}",
            abi=str(torch.cxx11_abi).upper(),
            python="cp" + str(target.python).replace(".", ""),
            arch=target.arch,
        )
        urls.append(f"{base}/{path.replace('+', '%2B')}")
    return urls


def _find_wheel(pin: Pin, urls: Sequence[str], kept: Sequence[Pin], index: PackageIndex) -> Pin:
    """Return the existing lock's wheel if it is one of these files, else the first of them that exists."""
    file_names = {_file_name(url) for url in urls}
    for locked in kept:
        if locked.url and _file_name(locked.url) in file_names:
            return replace(locked, via=pin.via)

    for url in urls:
        try:
            return index.hashed([replace(pin, url=url)], Problem(()))[0]
        except UnreachableError as error:
            if "404 Not Found" not in str(error):
                host = scrub(url).split("/")[2]
                raise _NoWheelError(f"{host} could not be asked for a prebuilt wheel") from None
    raise _NoWheelError("no prebuilt wheel exists for this torch build")


def _file_name(url: str) -> str:
    return url.rpartition("/")[2]
