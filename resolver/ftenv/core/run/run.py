"""The configs and the script together: how the run is launched and what it uses."""

from dataclasses import dataclass, field
from functools import cached_property

from ftenv.core.run.script import Script
from ftenv.core.run.setting import UNKNOWN, Call, Setting, Symbol, Table
from ftenv.core.target import Gpu, Target

SPREADING = ("auto", "balanced", "balanced_low_0")
"""The values of device_map that put layers on every GPU."""


@dataclass(frozen=True)
class Run:
    launch: Table | None = None
    """accelerate's config."""
    deepspeed: Table | None = None
    """DeepSpeed's config, which is open and empty if it is used and could not be read."""
    script: Script = field(default_factory=Script)
    rows: int | None = None

    @property
    def arguments(self) -> Table:
        return self.script.arguments

    @cached_property
    def kind(self) -> str | None:
        """accelerate's distributed_type. YAML reads an unquoted NO as false."""
        return (self.launch.get("distributed_type").text or "no") if self.launch else None

    @property
    def on_cpu(self) -> bool:
        by_launch = self.launch is not None and self.launch.get("use_cpu").is_on
        return by_launch or self.kind == "multi_cpu" or self.arguments.first("use_cpu", "no_cuda").is_on

    @cached_property
    def fsdp(self) -> Setting | None:
        if self.launch and self.kind == "fsdp":
            return self.launch.get("distributed_type")
        asked = self.arguments.get("fsdp")
        if asked.is_on or (isinstance(asked.value, tuple) and asked.value):
            return asked
        return self._made("FullyShardedDataParallel", "fully_shard", "FullyShardedDataParallelPlugin")

    @cached_property
    def ddp(self) -> Setting | None:
        if self.launch and self.kind in ("multi_gpu", "multi_cpu") and not (self.fsdp or self.deepspeed):
            return self.launch.get("distributed_type") if self.launch.get("num_processes").count != 1 else None
        return self._made("DistributedDataParallel")

    @cached_property
    def distributed(self) -> Setting | None:
        """What shows that the run starts a process group."""
        if self.launch and self.kind != "no":
            return self.launch.get("distributed_type")
        if self.deepspeed:
            return Setting(True, self.deepspeed.place, self.deepspeed.sure)
        return self.fsdp or self.ddp or self._made("init_process_group")

    @cached_property
    def stage(self) -> Setting | None:
        return self.deepspeed.get("zero_optimization.stage", 0) if self.deepspeed else None

    @cached_property
    def zero3(self) -> Setting | None:
        return self.stage if self.stage and self.stage.count == 3 else None

    @cached_property
    def partitioned(self) -> list[Table]:
        """The models that ZeRO-3 partitions as they load."""
        turned_off = self.launch and self.launch.get("deepspeed_config.zero3_init_flag", True).is_off
        early = self.script.before_setup(accelerator_counts=not turned_off)
        return [model for model in self.script.models if self.zero3 and model.place not in early]

    @cached_property
    def quantization(self) -> list[Table]:
        """Wherever load_in_4bit or load_in_8bit could be said of the trained model."""
        holders: list[Table] = [*self.script.models, *filter(None, [self.script.trainer])]
        configs = [holder.get("quantization_config") for holder in holders]
        nested = [
            Table(config.value.place, config.value.entries, config.sure and config.value.sure, config.value.is_open)
            for config in configs
            if isinstance(config.value, Table)
        ]
        return [*self.script.models, *nested]

    @cached_property
    def adapters(self) -> Setting | None:
        if self.script.trainer and isinstance(self.script.trainer.get("peft_config").value, Call):
            return self.script.trainer.get("peft_config")
        loaded = [call.made for call in self.script.calls if "PeftModel" in call.name]
        return self._made("get_peft_model", "add_adapter") or next(iter(loaded), None)

    @cached_property
    def gpu_on_default(self) -> Setting | None:
        """The call that makes a GPU torch's default device."""
        device = self.script.default_device
        name = device.value.name if device and isinstance(device.value, Symbol) else device.text if device else ""
        return device if name.startswith(("cuda", "torch.cuda.")) else None

    @cached_property
    def chosen_gpus(self) -> Setting | None:
        """The script's CUDA_VISIBLE_DEVICES, or else the launcher's gpu_ids."""
        if "CUDA_VISIBLE_DEVICES" in self.script.environ:
            return self.script.environ["CUDA_VISIBLE_DEVICES"]
        ids = self.launch.get("gpu_ids") if self.launch else None
        return ids if ids and ids.value is not None and ids.text != "all" else None

    def gpus(self, target: Target) -> tuple[Gpu, ...] | None:
        """Those that the run sees. The list ends at the first number that the machine lacks."""
        if self.on_cpu or not target.gpus or self.chosen_gpus is None:
            return () if self.on_cpu else target.gpus
        ids = str(self.chosen_gpus.value).replace(" ", "").split(",") if self.chosen_gpus.is_literal else ["?"]
        if not all(each.isdecimal() and len(each) < 5 for each in ids):
            return None
        missing = next((position for position, each in enumerate(ids) if int(each) >= len(target.gpus)), None)
        return tuple(target.gpus[int(each)] for each in ids[:missing])

    def world(self, target: Target, counted: bool) -> Setting:
        """How many share each batch. Without a launcher's word, all of this machine's GPUs are only likely."""
        stated = self.launch.get("num_processes") if self.launch else None
        if stated and stated.count and self.kind != "no":
            return stated
        gpus = self.gpus(target) if counted else None
        count = UNKNOWN if gpus is None else max(len(gpus), 1)
        if stated and self.kind == "no" and not self.distributed:
            wrapped = self.dataparallel(target)
            return Setting(count, stated.place, wrapped.sure) if wrapped else Setting(1, stated.place)
        return Setting(count, (self.distributed or self.arguments).place, sure=False)

    def dataparallel(self, target: Target) -> Setting | None:
        """Trainer wraps the model when one process sees several GPUs, unless it is spread, 8-bit or Unsloth's."""
        if len(self.gpus(target) or ()) < 2 or self.distributed:
            return None
        if wrapped := self._made("DataParallel"):
            return wrapped
        maps = [model.get("device_map") for model in self.script.models]
        if not self.script.trainer or any(each.text in (*SPREADING, "sequential") for each in maps):
            return None
        is_unsloth = any(call.name.startswith("unsloth.") for call in self.script.calls)
        if is_unsloth or any(table.get("load_in_8bit").is_on for table in self.quantization):
            return None
        unplaced = bool(maps) and all(each.is_literal and each.sure for each in maps)
        return self.script.trainer.made.given(self.kind == "no" and unplaced)

    def _made(self, *names: str) -> Setting | None:
        return min((call.made for call in self.script.named(*names)), key=lambda made: not made.sure, default=None)
