"""ftenv smoke"""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from ftenv.cli import options as opt
from ftenv.cli.output import Output
from ftenv.cli.trials import Trial
from ftenv.core.errors import InputError
from ftenv.core.target_flags import TargetFlags
from ftenv.core.writing import refuse_foreign
from ftenv.database.database import load_database
from ftenv.system.smoke.nodes import nodes_from
from ftenv.system.smoke.scenarios import SCENARIOS, chosen_scenarios

_SCENARIO_HELP = f"Run only these, repeated or with commas: all, {', '.join(SCENARIOS)}."


@click.command()
@click.argument(
    "folder", type=opt.PATH, required=False, metavar="[DIR]", help="The lock's folder, whose .venv is tested."
)
@click.option("--python", type=opt.PATH, metavar="EXE", help="Test this interpreter or venv instead.")
@click.option("--cpu", is_flag=True, help="Use 2 CPU ranks even where there is a GPU.")
@opt.timeout
@click.option("--record", type=opt.PATH, metavar="FILE", help="After a pass, write a known-good stack.")
@opt.as_json
@opt.matrices
@opt.require_gpus
@click.option("--image", metavar="NAME", help="Validate this Docker image instead.")
@opt.gpu
@opt.driver
@click.option("--scenario", "scenarios", multiple=True, metavar="NAME", help=_SCENARIO_HELP)
@click.option("--model", metavar="NAME", help="A hub model or a folder, in place of a tiny one.")
@click.option("--junit", type=opt.PATH, metavar="FILE", help="Also write the results as JUnit XML.")
@click.option("--nproc-per-node", type=click.IntRange(1), metavar="N", help="Default: every GPU, or 2.")
@click.option("--nnodes", type=click.IntRange(1), metavar="N", help="How many nodes run this. Default: srun's.")
@click.option("--node-rank", type=click.IntRange(0), metavar="N", help="This node's number, from 0.")
@click.option("--rdzv-endpoint", metavar="HOST[:PORT]", help="Where node 0 listens.")
def smoke(
    folder: Path | None,
    python: Path | None,
    cpu: bool,
    timeout: float,
    record: Path | None,
    as_json: bool,
    matrices: Path | None,
    require_gpus: int,
    image: str | None,
    gpu: str | None,
    driver: str | None,
    scenarios: Sequence[str],
    model: str | None,
    junit: Path | None,
    nproc_per_node: int | None,
    nnodes: int | None,
    node_rank: int | None,
    rdzv_endpoint: str | None,
) -> int:
    """Train a tiny model by each strategy and prove the result: on every visible GPU, else on 2 CPU ranks.

    \b
    Example: ftenv smoke --python ~/venvs/train --scenario ddp,zero3
    """
    if cpu and require_gpus:
        raise InputError("--cpu and --require-gpus contradict each other")
    if junit:
        refuse_foreign(junit, r"<testsuites?\b", "name another file with --junit")
    names = [name.strip() for each in scenarios for name in each.split(",")]
    named = chosen_scenarios(names, ()) if names else None
    trial = Trial(Output(as_json=as_json), load_database(matrices), named, cpu, require_gpus, timeout, record, junit)
    if image is not None:
        flags = {"DIR": folder, "--model": model, "--nproc-per-node": nproc_per_node, "--nnodes": nnodes}
        opt.refuse("does not go with --image", {**flags, "--node-rank": node_rank, "--rdzv-endpoint": rdzv_endpoint})
        return trial.of_image(image, python, TargetFlags(gpu=gpu, driver=driver))
    opt.refuse("names an image's target, so it needs --image", {"--gpu": gpu, "--driver": driver})
    nodes = nodes_from(nnodes, node_rank, rdzv_endpoint, os.environ)
    return trial.of_environment(folder, python, nodes, nproc_per_node, model)
