"""ftenv build"""

from collections.abc import Sequence
from pathlib import Path

import click

from ftenv.cli import options as opt
from ftenv.cli.output import Output
from ftenv.core.errors import InputError
from ftenv.core.secrets.text import excerpt
from ftenv.database.database import load_database
from ftenv.readers.lockfile import lock_path


@click.command()
@click.argument("place", type=opt.PATH, required=False, metavar="[DIR]", help="The lock, or its folder.")
@click.option("--tag", "-t", "tags", multiple=True, metavar="NAME", help="Default: ftenv:<the lock's digest>.")
@click.option("--push", is_flag=True, help="Push each tag, after validation.")
@click.option("--base", metavar="IMAGE", help="Default: slim Python.")
@click.option("--pull", is_flag=True, help="Pull the base even if the engine has it.")
@click.option("--nvcc/--no-nvcc", default=None, help="Default: only for DeepSpeed, or to compile flash-attn.")
@click.option("--nvcc-from", metavar="IMAGE", help="Take nvcc from this image's /usr/local/cuda.")
@click.option("--label", "labels", multiple=True, metavar="KEY=VALUE", help="Add a label.")
@click.option("--offline", is_flag=True, help="Fetch the wheels here, and build with no network.")
@click.option("--ca-bundle", type=opt.PATH, metavar="FILE", help="Certificates to trust. Default: pip's.")
@click.option("--network", metavar="NAME", help="The build's network, such as host.")
@click.option("--no-cache", is_flag=True, help="Reuse none of Docker's layers.")
@opt.require_gpus
@opt.timeout
@click.option("--dockerfile-only", is_flag=True, help="Write the context, and build nothing.")
@click.option(
    "--output",
    "-o",
    "folder",
    type=opt.PATH,
    metavar="DIR",
    help="For the context (default: DIR/image), or a matrix's locks and reports.",
)
@click.option("--matrix", type=opt.PATH, metavar="FILE", help="Lock and build every image of this matrix.")
@click.option("--only", multiple=True, metavar="NAME", help="Only this image of the matrix.")
@click.option("--repository", metavar="NAME", help="Replaces the matrix's repository.")
@click.option("--force", is_flag=True, help="Build a matrix's unchanged images too.")
@click.option("--list", "as_list", is_flag=True, help="Name the matrix's images, and build nothing.")
@opt.as_json
@opt.matrices
def build(
    place: Path | None,
    tags: Sequence[str],
    push: bool,
    base: str | None,
    pull: bool,
    nvcc: bool | None,
    nvcc_from: str | None,
    labels: Sequence[str],
    offline: bool,
    ca_bundle: Path | None,
    network: str | None,
    no_cache: bool,
    require_gpus: int,
    timeout: float,
    dockerfile_only: bool,
    folder: Path | None,
    matrix: Path | None,
    only: Sequence[str],
    repository: str | None,
    force: bool,
    as_list: bool,
    as_json: bool,
    matrices: Path | None,
) -> int:
    """Make a Docker image of the lock, and tag it once it has been seen to train.

    \b
    Example: ftenv build -t registry.example.com/ml/train:h100 --push
    """
    # Docker's client takes longer to import than most commands take to run.
    from ftenv.cli import images as _images
    from ftenv.commands.build_image.builder import Settings
    from ftenv.commands.build_image.matrix import read_matrix
    from ftenv.commands.build_image.recipe import Choices

    if matrix:
        opt.refuse("does not go with --matrix", {"DIR": place, "--tag": tags, "--dockerfile-only": dockerfile_only})
    else:
        opt.refuse("needs --matrix", {"--only": only, "--repository": repository, "--force": force, "--list": as_list})
        opt.refuse("needs --dockerfile-only or --matrix", {"--output": folder and not dockerfile_only})
    if dockerfile_only:
        building = {"--tag": tags, "--push": push, "--pull": pull, "--network": network, "--no-cache": no_cache}
        opt.refuse(
            "does not go with --dockerfile-only, which builds nothing", {**building, "--require-gpus": require_gpus}
        )
    if offline:
        opt.refuse("does not go with --offline", {"--network": network})
    if nvcc is False:
        opt.refuse("does not go with --no-nvcc", {"--nvcc-from": nvcc_from})
    if unpaired := [label for label in labels if "=" not in label]:
        raise InputError(f"--label takes KEY=VALUE, not {excerpt(unpaired[0], 80)!a}")

    output, database = Output(as_json=as_json), load_database(matrices)
    choices = Choices(base, offline, nvcc, nvcc_from, ca_bundle, dict(each.split("=", 1) for each in labels))
    settings = Settings(push, pull, no_cache, network, require_gpus, timeout)
    command = _images.Command(output, database, choices, settings)
    if matrix:
        cells = read_matrix(matrix, database, repository, list(only))
        return (
            command.list_cells(cells) if as_list else command.build_cells(cells, folder or Path("ftenv-images"), force)
        )
    path = lock_path(place or Path())
    return command.write(path, folder or path.parent / "image") if dockerfile_only else command.build(path, tags)
