"""Finding the DeepSpeed config that accelerate's config or the script names."""

from dataclasses import replace
from pathlib import Path

from ftenv.core.finding import NotChecked
from ftenv.core.run.deepspeed import _translated, inline_config
from ftenv.core.run.script import Script
from ftenv.core.run.setting import Setting, Table
from ftenv.core.secrets.text import excerpt
from ftenv.readers.run.documents import read_document


def named_config(launch: Table | None, script: Script) -> tuple[Table | None, list[NotChecked]]:
    """The script's choice comes first, as it does in Trainer."""
    for pointer in _pointers(launch, script):
        if type(pointer.value) is Table:
            return replace(pointer.value, sure=pointer.sure), []
        # Paths are relative to where the run starts, which is most often here or beside the file that names them.
        folders = (Path(), *Path(pointer.place.file).parents[:2]) if isinstance(pointer.value, str) else ()
        if path := next(filter(_is_file, (folder / str(pointer.value) for folder in folders)), None):
            return replace(read_document(path), sure=pointer.sure), []
        reason = f"{excerpt(str(pointer.value), 200)} was not found" if folders else "it is computed as the script runs"
        unread = NotChecked(f"the DeepSpeed config named at {pointer.place}", f"{reason}; give it with --config")
        return Table(pointer.place, sure=pointer.sure, is_open=True), [unread]
    plugins = [_translated(call, call.made) for call in script.named("DeepSpeedPlugin")]
    return next(iter(plugins), inline_config(launch) if launch else None), []


def _pointers(launch: Table | None, script: Script) -> list[Setting]:
    """An argument of unknown value may be None, so it comes last, and only perhaps points to a config."""
    optional = [
        script.arguments.get("deepspeed"),
        *(call.get("hf_ds_config") for call in script.named("DeepSpeedPlugin")),
    ]
    pointers = [each for each in optional if each.is_on or type(each.value) is Table]
    pointers += [call.first("config", "config_params") for call in script.calls if call.name == "deepspeed.initialize"]
    if launch and launch.get("distributed_type").text == "deepspeed":
        file = launch.get("deepspeed_config.deepspeed_config_file")
        pointers += [file] if file.text not in ("", "none") else []
    elif (given := script.arguments.entries.get("deepspeed")) and not given.is_literal:
        pointers.append(given.given(False))
    return pointers


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # a name that is too long, or a folder that may not be entered
        return False
