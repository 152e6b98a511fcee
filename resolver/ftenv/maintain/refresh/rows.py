"""TOML with one row a line, so that a new release is a small diff."""

import tomlkit


def inline(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + "".join(f"    {inline(item)},\n" for item in value) + "  ]"
    return tomlkit.item(list(value) if isinstance(value, tuple) else value).as_string()
