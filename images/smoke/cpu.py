"""All that it takes to run the GPU code on CPU ranks. On GPUs, nothing here has any effect."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
from typing import Any, Iterator
from unittest import mock

import torch
import transformers

from .job import Job
from .packages import accepts, at_least, need


def options(job: Job) -> dict[str, Any]:
    """For TrainingArguments."""
    if not job.on_cpu:
        return {}
    arguments = transformers.TrainingArguments.__init__
    chosen: dict[str, Any] = {"use_cpu" if accepts(arguments, "use_cpu") else "no_cuda": True}
    if os.environ["WORLD_SIZE"] != "1":
        chosen["ddp_backend" if accepts(arguments, "ddp_backend") else "xpu_backend"] = "gloo"
        _let_accelerate_name_devices()
    return chosen


def _let_accelerate_name_devices() -> None:
    """accelerate sets each rank's device, and names it to barriers. Older releases of torch allow that only on GPUs."""
    functions = vars(torch.cpu)
    functions.setdefault("device_count", lambda: 1)
    functions.setdefault("set_device", lambda _device: None)
    if not at_least("torch", "2.1"):
        vars(torch.distributed)["barrier"] = _barrier_without_devices


def _barrier_without_devices(*arguments: Any, **keywords: Any) -> Any:
    keywords.pop("device_ids", None)
    return torch.distributed.distributed_c10d.barrier(*arguments, **keywords)


def unindexed_device(job: Job) -> dict[str, str]:
    """accelerate calls the device `cpu:0`, which neither torch.load nor FSDP takes for the CPU."""
    return {"ACCELERATE_TORCH_DEVICE": "cpu"} if job.on_cpu else {}


def autocast_attention(job: Job) -> dict[str, Any]:
    """For from_pretrained. Older releases of torch leave their fused attention out of the CPU's autocast."""
    is_left_out = job.on_cpu and not at_least("torch", "2.3") and at_least("transformers", "4.36")
    return {"attn_implementation": "eager"} if is_left_out else {}


def need_4bit(job: Job) -> None:
    if job.on_cpu:
        need(job, "bitsandbytes", "0.46", "4-bit loading on a CPU")
        need(job, "transformers", "4.53", "4-bit loading on a CPU")


def fsdp_config(job: Job) -> dict[str, str]:
    """Only a GPU can broadcast the first weights. Every rank loads the same ones anyway."""
    return {"sync_module_states": "false"} if job.on_cpu else {}


@contextlib.contextmanager
def fsdp(job: Job, version: int) -> Iterator[None]:
    with contextlib.ExitStack() as patches:
        if job.on_cpu:
            need(job, "torch", "2.3", "FSDP on a CPU")
            patches.enter_context(_as_on_gpus())
            # Moving weights to the CPU, where they are already, copies nothing, and some releases then free them.
            never = mock.PropertyMock(return_value=False)
            patches.enter_context(mock.patch("torch.distributed.fsdp.FullStateDictConfig.offload_to_cpu", never))
        if job.on_cpu and version == 2:
            need(job, "torch", "2.9", "FSDP2 on a CPU")  # in 2.7, gloo's reduce-scatter sums when asked to average
            patches.enter_context(mock.patch("torch.distributed.fsdp.fully_shard", _on_cpu_mesh(job)))
        yield


def deepspeed(job: Job) -> contextlib.AbstractContextManager[Any]:
    if not job.on_cpu:
        return contextlib.nullcontext()
    need(job, "deepspeed", "0.14.1", "DeepSpeed on a CPU")
    need(job, "torch", "2.3", "DeepSpeed on a CPU")  # for gloo's all-gather into one tensor
    os.environ["LOCAL_SIZE"] = os.environ["LOCAL_WORLD_SIZE"]  # or it runs numactl to count the devices
    backend = importlib.import_module("deepspeed.comm.torch")
    # Its shared-memory all-reduce takes minutes to compile, and leaves files in /dev/shm.
    with mock.patch.object(backend, "build_shm_op", return_value=None, create=True):
        importlib.import_module("deepspeed").init_distributed("gloo")
    return _as_on_gpus()


def _as_on_gpus() -> contextlib.AbstractContextManager[Any]:
    """accelerate takes up FSDP, and in older releases DeepSpeed, only on GPUs. Otherwise it silently runs DDP."""
    from accelerate.state import AcceleratorState, PartialState
    from accelerate.utils import DistributedType

    initialize = AcceleratorState.__init__

    def initialize_for_plugin(state: Any, *arguments: Any, **keywords: Any) -> None:
        initialize(state, *arguments, **keywords)
        for name in ("fsdp", "deepspeed"):
            if (plugin := keywords.get(f"{name}_plugin")) and state.distributed_type == DistributedType.MULTI_CPU:
                vars(state)[f"{name}_plugin"] = plugin
                state.distributed_type = PartialState._shared_state["distributed_type"] = DistributedType[name.upper()]

    return mock.patch.object(AcceleratorState, "__init__", initialize_for_plugin)


def _on_cpu_mesh(job: Job) -> Any:
    """A CUDA build of torch would make its default mesh of GPUs."""
    from torch.distributed.device_mesh import DeviceMesh
    from torch.distributed.fsdp import fully_shard

    mesh = DeviceMesh.from_group(torch.distributed.group.WORLD, job.device.type)

    @functools.wraps(fully_shard)
    def shard(module: Any, **keywords: Any) -> Any:
        return fully_shard(module, **{**keywords, "mesh": mesh})

    return shard
