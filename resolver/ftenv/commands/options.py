"""Reading and checking the values in a request."""

from collections.abc import Mapping, Sequence

from ftenv.core.errors import InputError


def split_names(values: Sequence[str] | None) -> list[str] | None:
    """`--with`, `--allow` and the like may be repeated and comma-separated. Return None if none is given."""
    if not values:
        return None
    text = " ".join(values).lower()
    return text.replace("_", "-").replace(",", " ").split()


def refuse_options(options: Mapping[str, object], why: str) -> None:
    """Raise if any of `options` is given. `why` completes a sentence that starts with its name."""
    for name, value in options.items():
        if value:
            raise InputError(f"{name} {why}")


def refuse_short_timeout(seconds: float) -> None:
    if not seconds >= 1:  # written this way, it refuses NaN too
        raise InputError("--timeout takes 1 second or more")
