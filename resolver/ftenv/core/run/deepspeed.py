"""accelerate's DeepSpeed settings, under DeepSpeed's own names."""

from ftenv.core.place import Place
from ftenv.core.run.setting import Setting, Table

_DEFAULT_STAGE = 2


def inline_config(launch: Table) -> Table | None:
    """Return the DeepSpeed config that accelerate's config amounts to, or None if it does not use DeepSpeed."""
    kind = launch.get("distributed_type")
    if kind.text != "deepspeed":
        return None
    settings = launch.get("deepspeed_config").value
    if not isinstance(settings, Table):
        settings = Table(kind.place)
    return as_deepspeed_config(settings, origin=kind)


def as_deepspeed_config(settings: Table, origin: Setting) -> Table:
    """Return accelerate's `settings` under DeepSpeed's names. `origin` is what turns DeepSpeed on.

    If the settings point to a config of DeepSpeed's own, the result is open and empty.
    """
    place = origin.place
    if not settings.first("deepspeed_config_file", "hf_ds_config").is_off:
        return Table(place, sure=origin.sure, is_open=True)
    zero = _section(
        place,
        stage=settings.get("zero_stage", _DEFAULT_STAGE),
        offload_optimizer=_section(place, device=settings.get("offload_optimizer_device")),
        offload_param=_section(place, device=settings.get("offload_param_device")),
    )
    entries = {
        "zero_optimization": zero,
        "gradient_accumulation_steps": settings.get("gradient_accumulation_steps", "auto"),
    }
    return Table(place, entries, sure=origin.sure)


def _section(place: Place, **entries: Setting) -> Setting:
    return Setting(Table(place, entries), place)
