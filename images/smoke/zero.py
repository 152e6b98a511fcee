"""DeepSpeed's ZeRO, stages 2 and 3."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Iterator

import torch

from . import cpu, isolation, models, proofs, trainers
from .job import Job
from .packages import need
from .report import ProofError
from .sharded import prove_sharded
from .trainers import Recipe, Run

ADDED_TOKENS = 8
BUCKET = 1_000_000  # the default, of 500 million elements, is allocated whatever the model's size


def zero2(job: Job) -> None:
    with _started(job), isolation.fresh(job):
        settings = _arguments(job, stage=2, allgather_bucket_size=BUCKET)
        run = _train(job, models.load(job), settings, 2)
    proofs.trained_well(job, Recipe(), settings, run)


def zero3(job: Job) -> None:
    with _started(job), isolation.fresh(job):
        # The arguments come first, so that from_pretrained loads under zero.Init.
        settings = _arguments(
            job, stage=3, stage3_gather_16bit_weights_on_model_save=True, stage3_param_persistence_threshold=0
        )
        model = models.load(job)
        if not all(hasattr(weight, "ds_id") for weight in model.parameters()):
            raise ProofError("wanted the model loaded under zero.Init, found whole weights")
        added = _resize(job, model)
        run = _train(job, model, settings, 3)
    proofs.trained_well(job, Recipe(build=functools.partial(_extended, added=added)), settings, run)


def _started(job: Job) -> Any:
    need(job, "deepspeed", "0.9.3")
    need(job, "transformers", "4.31")
    return cpu.deepspeed(job)


def _arguments(job: Job, **zero: Any) -> Any:
    automatic = [
        "train_batch_size",
        "train_micro_batch_size_per_gpu",
        "gradient_accumulation_steps",
        "gradient_clipping",
    ]
    config = {
        **dict.fromkeys(automatic, "auto"),
        "zero_optimization": {"reduce_bucket_size": BUCKET, **zero},
        "zero_allow_untested_optimizer": True,  # SGD
    }
    return trainers.arguments(job, Recipe(), deepspeed=config)


def _train(job: Job, model: Any, settings: Any, stage: int) -> Run:
    import deepspeed

    trainer = trainers.build(job, model, settings, job.ranks)
    run = trainers.train(job, trainer)
    engine = trainer.model_wrapped
    proofs.wrapper(job, engine, deepspeed.DeepSpeedEngine)
    found = int(engine.zero_optimization_stage())
    job.report.prove(found == stage, f"ZeRO stage {stage}", f"wanted ZeRO stage {stage}, found {found}")
    with _gathered(list(model.parameters())):
        weights = models.trainable(model)
    if job.ranks > 1:
        masters = (
            engine.optimizer.single_partition_of_fp32_groups
            if stage == 2
            else engine.optimizer.fp32_partitioned_groups_flat
        )
        prove_sharded(job, sum(part.numel() for part in masters), sum(weight.numel() for weight in weights.values()))
    trainers.finish(job, trainer, run, weights)
    return run


def _resize(job: Job, model: Any) -> list[Any]:
    """Returns the new rows of the embedding and of the head."""
    old, width = model.get_input_embeddings().weight.ds_shape
    if model.get_input_embeddings().weight is model.get_output_embeddings().weight:
        job.report.notes.append("this model ties lm_head to its embedding, so an untied resize is not tested")
    model.resize_token_embeddings(old + ADDED_TOKENS)
    with _gathered(_ends(model)):
        ends = [models.copy(weight) for weight in _ends(model)]
    wanted, found = (old + ADDED_TOKENS, width), [tuple(weight.shape) for weight in ends]
    job.report.prove(
        found == [wanted, wanted] and model.config.vocab_size == wanted[0],
        f"embedding and lm_head resized ({old} to {wanted[0]})",
        f"after resize_token_embeddings, wanted {wanted}, found the embedding {found[0]}, "
        f"lm_head {found[1]} and vocab_size {model.config.vocab_size}",
    )
    return [weight[old:] for weight in ends]


def _extended(job: Job, added: list[Any]) -> Any:
    """The same start without DeepSpeed. Only the new rows are copied, so a resize that spoils the old ones shows."""
    model = models.load(job)
    model.resize_token_embeddings(len(model.get_input_embeddings().weight) + ADDED_TOKENS)
    with torch.no_grad():
        for weight, rows in zip(_ends(model), added):
            weight[-ADDED_TOKENS:] = rows
    return model


def _ends(model: Any) -> list[Any]:
    return [model.get_input_embeddings().weight, model.get_output_embeddings().weight]


@contextlib.contextmanager
def _gathered(weights: list[Any]) -> Iterator[None]:
    """Gather one at a time. Of several, older releases wait only for the last, and gloo may finish that one first."""
    import deepspeed

    with contextlib.ExitStack() as stack:
        for weight in {id(weight): weight for weight in weights}.values():
            stack.enter_context(deepspeed.zero.GatheredParameters([weight]))
        yield
