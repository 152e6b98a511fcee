"""Reading a training framework's own config file, as `matrices/configs.toml` says."""

from dataclasses import replace
from fnmatch import fnmatchcase

from ftenv.core.errors import InputError
from ftenv.core.place import Place
from ftenv.core.run.framework import FrameworkConfig
from ftenv.core.run.script import Script
from ftenv.core.run.setting import UNKNOWN, Call, Setting, Table
from ftenv.database.configs import ConfigFormat, ConfigFormats, ConfigSign, Wanted

_TRAINER = "transformers.Trainer"
_TRUTH_VALUES = {"true": True, "false": False}


def framework_config(table: Table, formats: ConfigFormats, *, is_named: bool) -> FrameworkConfig | None:
    """Return what the file says, or None if it is no framework's. Raises InputError if it could be several's.

    Less is asked of a file that the user has named as a config than of one that was only found.
    """
    candidates = [each for each in formats.frameworks if table.get(each.model).text.strip()]
    fitting = {each.name: (each, mark) for each in candidates if (mark := _first_mark(each.marks, table))}
    if is_named and not fitting:
        fitting = {each.name: (each, mark) for each in candidates if (mark := _first_mark(each.weak_marks, table))}
    if len(fitting) > 1:
        readings = [f"{name}'s ({mark.replace(' ', ', ')})" for name, (_, mark) in fitting.items()]
        raise InputError(f"{table.place.file} has keys of several frameworks: {' and '.join(readings)}; keep one's")
    for framework, _ in fitting.values():
        return _read(table, framework, formats)
    return None


def _first_mark(marks: tuple[str, ...], table: Table) -> str | None:
    for mark in marks:
        if all(table.get(key).value is not None for key in mark.split()):
            return mark
    return None


def _completed(table: Table, framework: ConfigFormat) -> Table:
    """Return the settings as the framework sees them. A key without a value counts as left out."""
    completed = Table.of(framework.defaults, table.place)
    for key, setting in table.entries.items():
        if setting.value is None:
            continue
        if setting.text in _TRUTH_VALUES:
            setting = replace(setting, value=_TRUTH_VALUES[setting.text])
        elif "${" in setting.text:  # it is filled in when the run starts
            setting = replace(setting, value=UNKNOWN)
        elif isinstance(setting.value, list):
            setting = replace(setting, value=tuple(setting.value))
        completed.entries[framework.aliases.get(key, key)] = setting
    return completed


def _read(written: Table, framework: ConfigFormat, formats: ConfigFormats) -> FrameworkConfig:
    table = _completed(written, framework)
    arguments = Call(table.place, name=framework.makes)
    for name in formats.arguments:
        setting = table.get(framework.renamed.get(name, name))
        if setting.value is not None:
            arguments.entries[name] = setting

    signs: dict[str, Setting] = {}
    packages: dict[str, Setting] = {}
    for sign in framework.signs:
        place = _place_of(sign, table)
        if place is None:
            continue
        for feature in sign.hints:
            signs.setdefault(feature, Setting(True, place, sure=False))
        signs |= dict.fromkeys(sign.features, Setting(True, place))
        packages |= dict.fromkeys(sign.packages, Setting(True, place))
        arguments.entries |= Table.of(sign.sets, place).entries
        arguments.name = sign.makes or arguments.name

    # The framework sees to the trainer's model and datasets, so they are left open.
    trainer = Call(table.place, {"args": Setting(arguments, table.place)}, is_open=True, name=_TRAINER)
    return FrameworkConfig(
        name=framework.name,
        package=framework.package,
        model=written.get(framework.model),
        script=Script(file=table.place.file, calls=(arguments, trainer)),
        signs=signs,
        packages=packages,
        launcher=table.get(framework.launcher) if framework.launcher else None,
    )


def _place_of(sign: ConfigSign, table: Table) -> Place | None:
    """Return the last line that the sign rests on, or None if it does not apply."""
    settings = {key: table.get(key) for key in sign.when}
    if not all(_fits(settings[key], wanted) for key, wanted in sign.when.items()):
        return None
    return max((setting.place for setting in settings.values()), key=lambda place: place.line)


def _fits(setting: Setting, wanted: Wanted) -> bool:
    value = setting.value
    if value is UNKNOWN:
        return False
    if isinstance(wanted, bool):
        is_set = bool(value.entries if isinstance(value, Table) else value)
        return is_set == wanted
    items = value if isinstance(value, tuple) else (value,)
    words = [str(item).lower().removesuffix(".0") for item in items if isinstance(item, str | int | float)]
    return any(fnmatchcase(word, pattern) for word in words for pattern in wanted)
