"""A rule's `when.settings`: the settings of a run, held against a value or a range."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ftenv.core.environment import Environment
from ftenv.database.rules import Bounds, SettingValue
from ftenv.judge.evaluator.subject import Truth

if TYPE_CHECKING:  # most calls have no run, and `doctor` does not wait for these modules then
    from ftenv.core.run.setting import Setting


def find_setting(name: str, environment: Environment) -> Setting | None:
    """Return the setting with a name such as `trainer.optim`, or None if the file that holds it was not given."""
    if environment.run is None:
        return None
    run = environment.run.run
    tables = {"trainer": run.arguments, "deepspeed": run.deepspeed, "accelerate": run.launch}
    source, _, path = name.partition(".")
    table = tables[source]
    return None if table is None else table.get(path)


def setting_holds(name: str, wanted: SettingValue, environment: Environment) -> Truth:
    """Return whether the run's setting is as wanted. It is unknown unless the run is sure to use a stated value."""
    setting = find_setting(name, environment)
    if setting is None:
        is_unused = name.startswith("deepspeed.") and "deepspeed" in environment.unused
        return False if is_unused else None
    if not setting.sure or not setting.is_literal:
        return None
    if setting.value is None:  # the library's default applies, and that differs from release to release
        return None
    if name.startswith("deepspeed.") and setting.text == "auto":  # Trainer fills it in as the run starts
        return True if wanted == "auto" else None
    if isinstance(wanted, bool | str):
        return _as_word(setting.value) == _as_word(wanted)
    number = _as_number(setting.value)
    if number is None:
        return False
    return number in wanted if isinstance(wanted, Bounds) else number == wanted


def _as_word(value: object) -> str:
    """Return the value in lower case. YAML reads an unquoted NO as false, so the two count as one."""
    word = str(value).lower()
    return "false" if word == "no" else word


def _as_number(value: object) -> float | None:
    """Return the value as a number, if it is one. Configs also hold "8", and YAML reads 1e-5 as text."""
    try:
        return float(str(value))
    except ValueError:
        return None
