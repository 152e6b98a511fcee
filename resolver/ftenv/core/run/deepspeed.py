"""accelerate's DeepSpeed settings, under DeepSpeed's own names."""

from ftenv.core.run.setting import Setting, Table


def inline_config(launch: Table) -> Table | None:
    """accelerate's own few DeepSpeed settings, under DeepSpeed's names."""
    kind = launch.get("distributed_type")
    if kind.text != "deepspeed":
        return None
    inner = launch.get("deepspeed_config").value
    return _translated(inner if isinstance(inner, Table) else Table(kind.place), kind)


def _translated(settings: Table, origin: Setting) -> Table:
    def nested(**entries: Setting) -> Setting:
        return Setting(Table(origin.place, entries), origin.place)

    if not settings.first("deepspeed_config_file", "hf_ds_config").is_off:
        return Table(origin.place, sure=origin.sure, is_open=True)
    zero = nested(
        stage=settings.get("zero_stage", 2),
        offload_optimizer=nested(device=settings.get("offload_optimizer_device")),
        offload_param=nested(device=settings.get("offload_param_device")),
    )
    steps = settings.get("gradient_accumulation_steps", "auto")
    return Table(origin.place, {"zero_optimization": zero, "gradient_accumulation_steps": steps}, origin.sure)
