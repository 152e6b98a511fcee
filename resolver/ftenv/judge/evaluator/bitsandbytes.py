"""Does bitsandbytes ship a library for torch's CUDA version, with kernels for this GPU?"""

from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked, Remedy
from ftenv.core.versions import nearest, public, specifier_for
from ftenv.database.builds import BitsandbytesBuild
from ftenv.judge.evaluator.subject import Results, Subject, sm


def check_bitsandbytes(subject: Subject) -> Results:
    version = subject.version("bitsandbytes")
    cuda = subject.torch_cuda
    if version is None or cuda is None:
        return
    build = _builds_by_release(subject).get(public(version))
    if build is None:
        yield NotChecked(f"bitsandbytes {version}", f"no {subject.arch} wheel of it is in the database")
        return
    if _works(build, cuda, subject):
        return

    fix, remedies = _ways_out(version, build, cuda, subject)
    library = build.library_for(cuda)
    if library is None:
        shipped = ", ".join(str(each.cuda) for each in build.libraries)
        yield Finding(
            id="bitsandbytes-cuda-library-missing",
            severity="warning" if subject.target.gpus == () else "error",
            category="version",
            title=f"bitsandbytes {version} has no library for torch's CUDA {cuda}",
            cause=(
                f"It ships libraries for CUDA {shipped}, and loads only the one that matches torch. On a GPU, "
                "quantization and 8-bit optimizers fail, and in older releases so does the import."
            ),
            fix=fix,
            packages=("bitsandbytes", "torch"),
            evidence=build.evidence,
            remedies=remedies,
        )
        return

    models = subject.target.models
    unsupported = next(capability for capability in models if not library.run_on(capability))
    yield Finding(
        id="bitsandbytes-gpu-unsupported",
        severity="error" if "qlora" in subject.environment.features else "warning",
        category="hardware",
        title=f"bitsandbytes {version} has no kernels for {models[unsupported]} ({sm(unsupported)})",
        cause=(
            f"Its CUDA {library.cuda} library is built for {library.describe()}, so quantization and 8-bit "
            "optimizers fail on this GPU."
        ),
        fix=fix,
        packages=("bitsandbytes",),
        evidence=build.evidence,
        remedies=remedies,
    )


def _builds_by_release(subject: Subject) -> dict[Version, BitsandbytesBuild]:
    """Return the build of each release that has a wheel for the target's CPU architecture."""
    builds = {}
    for build in subject.database.bitsandbytes:
        if build.arch == subject.arch:
            for release in build.versions:
                builds[release] = build
    return builds


def _works(build: BitsandbytesBuild, cuda: Version, subject: Subject) -> bool:
    """Return whether the build has a library for `cuda` that runs on every GPU of the target."""
    library = build.library_for(cuda)
    if library is None:
        return False
    return all(library.run_on(capability) for capability in subject.target.models)


def _ways_out(
    version: Version, build: BitsandbytesBuild, cuda: Version, subject: Subject
) -> tuple[str, tuple[Remedy, ...]]:
    """Return the fix and its remedies: another bitsandbytes, or a torch for another CUDA."""
    remedies = []
    builds = _builds_by_release(subject)
    working_releases = {release for release, other in builds.items() if _works(other, cuda, subject)}
    if working_releases:
        fix = f"pip install bitsandbytes=={nearest(version, working_releases)}"
        remedies.append(Remedy("bitsandbytes", specifier_for(working_releases, builds)))
    else:
        fix = "Do without bitsandbytes"

    torch_cudas = {torch.cuda for torch in subject.builds if torch.cuda}
    working_cudas = {other for other in torch_cudas if _works(build, other, subject)}
    if working_cudas:
        listed = ", ".join(str(other) for other in sorted(working_cudas))
        fix += f", or use a torch built for CUDA {listed}."
    working_torch = subject.default_torch_for(working_cudas)
    if working_torch:
        remedies.append(Remedy("torch", working_torch))
    return fix, tuple(remedies)
