"""Packages that compile against torch: a prebuilt wheel where one fits, else the toolchain that is needed."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.errors import UnreachableError
from ftenv.core.lock import Decision
from ftenv.core.pin import Pin
from ftenv.core.secrets.text import scrub
from ftenv.core.solving import PackageIndex, Problem
from ftenv.database.builds import TorchBuild
from ftenv.database.rules import Prebuilt
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.goal import Goal


class _NoWheelError(Exception):
    """The message says why."""


def settle(
    goal: Goal, result: Candidate, unbuilt: Collection[str], index: PackageIndex, mirror: str | None
) -> Iterator[tuple[Pin, Decision]]:
    """The pin to lock for each such package, and the reason."""
    subject = Subject(goal.environment(result.pins), goal.target, goal.database)
    torch, cuda = f"torch {result.version('torch')}", subject.torch_cuda
    nvcc = f"nvcc {cuda.major}.x (best {cuda})" if cuda else "the nvcc of torch's CUDA version"
    for pin in (pin for pin in result.pins if pin.name in unbuilt):
        if pin.name == "deepspeed" and goal.target.gpus:
            reason = f"its ops compile against {torch} on first use, which needs {nvcc} and g++"
            yield pin, Decision(pin.name, pin.version, reason)
        elif prebuilt := goal.database.features.prebuilt.get(pin.name):
            try:
                wheel = _wheel(pin, _urls(pin, prebuilt, subject.torch_build, goal, mirror), goal, index)
            except _NoWheelError as why:
                reason = f"compiled against {torch} by `ftenv sync`, which needs {nvcc} and g++, as {why}"
                yield pin, Decision(pin.name, pin.version, reason)
            else:
                yield wheel, Decision(pin.name, wheel.version, f"the prebuilt wheel for {torch} with CUDA {cuda}")


def _urls(pin: Pin, prebuilt: Prebuilt, torch: TorchBuild | None, goal: Goal, mirror: str | None) -> list[str]:
    target = goal.target
    if not (torch and torch.cuda and torch.cxx11_abi is not None):
        raise _NoWheelError("this torch build's ABI is not known")
    for span, glibc in prebuilt.glibc.items():
        if pin.version and pin.version in span and (target.glibc or Version("0")) < glibc:
            raise _NoWheelError(f"its prebuilt wheels need glibc {glibc} (say --glibc if the target has it)")
    fields = {
        "version": pin.version,
        "torch": f"{torch.version.major}.{torch.version.minor}",
        "abi": str(torch.cxx11_abi).upper(),
        "python": f"cp{str(target.python).replace('.', '')}",
        "arch": target.arch,
    }
    paths = (
        prebuilt.path.format(cuda=label, **fields) for label in prebuilt.cuda if label[:2] == str(torch.cuda.major)
    )
    return [f"{(mirror or prebuilt.base).rstrip('/')}/{path.replace('+', '%2B')}" for path in paths]


def _wheel(pin: Pin, urls: list[str], goal: Goal, index: PackageIndex) -> Pin:
    names = {url.rpartition("/")[2] for url in urls}
    if locked := next((each for each in goal.kept if (each.url or "").rpartition("/")[2] in names), None):
        return replace(locked, via=pin.via)
    for url in urls:
        try:
            return index.hashed([replace(pin, url=url)], Problem(()))[0]
        except UnreachableError as error:
            if "404 Not Found" not in str(error):
                raise _NoWheelError(f"{scrub(url).split('/')[2]} could not be asked for a prebuilt wheel") from None
    raise _NoWheelError("no prebuilt wheel exists for this torch build")
