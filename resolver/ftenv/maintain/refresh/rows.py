"""TOML with one row a line, so that a new release is a small diff."""

import tomlkit


def inline(value: object) -> str:
    """Return `value` as TOML on one line. Only a list of tables takes more: one line for each."""
    if isinstance(value, dict):
        pairs = [f"{key} = {inline(item)}" for key, item in value.items()]
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        rows = [f"    {inline(item)}," for item in value]
        return "\n".join(["[", *rows, "  ]"])
    if isinstance(value, tuple):
        value = list(value)
    return tomlkit.item(value).as_string()
