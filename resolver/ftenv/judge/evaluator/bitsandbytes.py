"""Does bitsandbytes ship a library for torch's CUDA version, with kernels for this GPU?"""

from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked, Remedy
from ftenv.core.versions import nearest, only, public
from ftenv.database.builds import BitsandbytesBuild
from ftenv.judge.evaluator.subject import Results, Subject, sm


def check_bitsandbytes(subject: Subject) -> Results:
    version, cuda = subject.version("bitsandbytes"), subject.torch_cuda
    if version is None or cuda is None:
        return
    builds = {
        release: build
        for build in subject.database.bitsandbytes
        if build.arch == subject.arch
        for release in build.versions
    }
    build = builds.get(public(version))
    if build is None:
        yield NotChecked(f"bitsandbytes {version}", f"no {subject.arch} wheel of it is in the database")
        return
    if _serves(build, cuda, subject):
        return
    working = {release for release, other in builds.items() if _serves(other, cuda, subject)}
    cudas = {torch.cuda for torch in subject.builds if torch.cuda and _serves(build, torch.cuda, subject)}
    torches = subject.default_torch_for(cudas)
    remedies = [Remedy("bitsandbytes", only(working, builds))] if working else []
    remedies += [Remedy("torch", torches)] if torches else []
    fix = f"pip install bitsandbytes=={nearest(version, working)}" if working else "Do without bitsandbytes"
    if cudas:
        fix += f", or use a torch built for CUDA {', '.join(map(str, sorted(cudas)))}."
    library = build.library_for(cuda)
    if library is None:
        shipped = ", ".join(str(library.cuda) for library in build.libraries)
        yield Finding(
            "bitsandbytes-cuda-library-missing",
            "warning" if subject.target.gpus == () else "error",
            "version",
            f"bitsandbytes {version} has no library for torch's CUDA {cuda}",
            f"It ships libraries for CUDA {shipped}, and loads only the one that matches torch. On a GPU, "
            "quantization and 8-bit optimizers fail, and in older releases so does the import.",
            fix,
            ("bitsandbytes", "torch"),
            build.evidence,
            tuple(remedies),
        )
        return
    capability, name = next(model for model in subject.target.models.items() if not library.run_on(model[0]))
    yield Finding(
        "bitsandbytes-gpu-unsupported",
        "error" if "qlora" in subject.environment.features else "warning",
        "hardware",
        f"bitsandbytes {version} has no kernels for {name} ({sm(capability)})",
        f"Its CUDA {library.cuda} library is built for {library.describe()}, so quantization and 8-bit "
        "optimizers fail on this GPU.",
        fix,
        ("bitsandbytes",),
        build.evidence,
        tuple(remedies),
    )


def _serves(build: BitsandbytesBuild, cuda: Version, subject: Subject) -> bool:
    library = build.library_for(cuda)
    return library is not None and all(map(library.run_on, subject.target.models))
