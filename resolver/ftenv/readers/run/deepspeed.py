"""Finding the DeepSpeed config that accelerate's config or the script names."""

from dataclasses import replace
from pathlib import Path

from ftenv.core.finding import NotChecked
from ftenv.core.run.deepspeed import as_deepspeed_config, inline_config
from ftenv.core.run.script import Script
from ftenv.core.run.setting import Setting, Table
from ftenv.core.secrets.text import excerpt
from ftenv.readers.run.documents import read_document


def named_config(launch: Table | None, script: Script) -> tuple[Table | None, list[NotChecked]]:
    """Return the run's DeepSpeed config, or None if it has none; and what could not be read."""
    if pointer := _pointer(launch, script):
        return _follow(pointer)
    if plugins := script.named("DeepSpeedPlugin"):
        return as_deepspeed_config(plugins[0], origin=plugins[0].made), []
    if launch:
        return inline_config(launch), []
    return None, []


def _pointer(launch: Table | None, script: Script) -> Setting | None:
    """Return the setting that holds or names a config. The script's choice comes first, as it does in Trainer."""
    optional = [script.arguments.get("deepspeed")]
    for plugin in script.named("DeepSpeedPlugin"):
        optional.append(plugin.get("hf_ds_config"))
    for setting in optional:
        if setting.is_on or type(setting.value) is Table:
            return setting

    for call in script.calls:
        if call.name == "deepspeed.initialize":
            return call.first("config", "config_params")

    if launch and launch.get("distributed_type").text == "deepspeed":
        file = launch.get("deepspeed_config.deepspeed_config_file")
        return None if file.text in ("", "none") else file

    # An argument of unknown value may be None, so it comes last, and only perhaps points to a config.
    argument = script.arguments.entries.get("deepspeed")
    if argument and not argument.is_literal:
        return argument.given(False)
    return None


def _follow(pointer: Setting) -> tuple[Table, list[NotChecked]]:
    """Return the config that `pointer` holds or names. One that cannot be read is open and empty."""
    if type(pointer.value) is Table:
        return replace(pointer.value, sure=pointer.sure), []

    if not isinstance(pointer.value, str):
        reason = "it is computed as the script runs"
    elif path := find_named_file(pointer.value, named_in=Path(pointer.place.file)):
        return replace(read_document(path), sure=pointer.sure), []
    else:
        reason = f"{excerpt(pointer.value, 200)} was not found"
    unread = NotChecked(f"the DeepSpeed config named at {pointer.place}", f"{reason}; give it with --config")
    return Table(pointer.place, sure=pointer.sure, is_open=True), [unread]


def find_named_file(name: str, named_in: Path) -> Path | None:
    """A path is relative to where the run starts, which is most often here or beside the file that names it."""
    for folder in (Path(), *named_in.parents[:2]):
        if _is_file(folder / name):
            return folder / name
    return None


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # a name that is too long, or a folder that may not be entered
        return False
