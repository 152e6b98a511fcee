"""Try names and keywords in the environment that runs this. `bench/names.py` calls it, and it knows no table.

It reads [[name, keyword], ...] as JSON on stdin, and writes a verdict for each to the file that it is given:
"has", "lacks", or why that cannot be told. The keyword is empty where the name itself is asked about.
"""

import functools
import importlib
import inspect
import json
import sys
from pathlib import Path
from unittest.mock import MagicMock

STOPPER = "keyword_that_nothing_takes"
HARMLESS_VALUES = (None, False, "", {})


class MissingError(Exception):
    pass


def load(name: str):
    """Return what `from a.b import c` gives, with any attributes after it."""
    parts = name.split(".")
    found = importlib.import_module(parts[0])
    for length in range(2, len(parts) + 1):
        part = parts[length - 1]
        module = ".".join(parts[:length])
        if inspect.ismodule(found) and (length < len(parts) or not hasattr(found, part)):
            try:
                found = importlib.import_module(module)
                continue
            except ModuleNotFoundError as error:
                if not f"{module}.".startswith(f"{error.name}."):
                    raise
        if not hasattr(found, part):
            raise MissingError(module)
        found = getattr(found, part)
    return found


def refuses(error: Exception, keyword: str) -> bool:
    message = str(error)
    if isinstance(error, TypeError) and "unexpected keyword" in message:
        return f"'{keyword}'" in message.partition("Did you mean")[0]
    return isinstance(error, ValueError) and f"`{keyword}` is deprecated" in message


@functools.cache
def tiny_model() -> str:
    config = load("transformers.GPT2Config")(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
    load("transformers.GPT2LMHeadModel")(config).save_pretrained("tiny-model")
    return "tiny-model"


def try_loader(owner: str, keyword: str) -> str:
    loader = load("transformers.AutoModelForCausalLM" if owner == "AutoModel" else "transformers.GPT2LMHeadModel")
    if keyword == "pretrained_model_name_or_path":
        loader.from_pretrained(**{keyword: tiny_model()})
        return "has"
    for value in HARMLESS_VALUES:
        try:
            loader.from_pretrained(tiny_model(), **{keyword: value})
        except Exception as error:  # noqa: BLE001 - the message is the answer
            if refuses(error, keyword):
                return "lacks"
        else:
            return "has"
    return "no harmless value loads"


def stand_in_for_self(name: str) -> list[object]:
    """Return the first argument of an instance method, and nothing for any other callable."""
    owner_name, _, method = name.rpartition(".")
    owner = load(owner_name)
    if not inspect.isclass(owner) or isinstance(inspect.getattr_static(owner, method), (staticmethod, classmethod)):
        return []
    if owner_name == "datasets.Dataset":  # its decorators look at the data
        return [owner.from_dict({"text": ["a"]})]
    return [MagicMock()]


def try_keyword(name: str, keyword: str) -> str:
    owner, _, method = name.removeprefix("transformers.").partition(".")
    if owner in ("AutoModel", "PreTrainedModel") and method == "from_pretrained":
        return try_loader(owner, keyword)

    callee = load(name)
    parameters = inspect.signature(callee).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    if takes_any and keyword in parameters:
        return "has"
    try:
        # Python names the first keyword that it does not know, and the second keeps the body from running.
        result = callee(*stand_in_for_self(name), **{keyword: None, STOPPER: None})
    except Exception as error:
        if refuses(error, keyword):
            return "lacks"
        if refuses(error, STOPPER):
            return "has"
        raise
    return f"it takes any keyword, and returned {type(result).__name__}"


def verdict(name: str, keyword: str) -> str:
    try:
        if keyword:
            return try_keyword(name, keyword)
        load(name)
    except MissingError as error:
        return f"{error} is missing" if keyword else "lacks"
    except (Exception, SystemExit) as error:  # noqa: BLE001 - any other failure leaves the row unjudged
        return " ".join(f"{type(error).__name__}: {error}".split())[:200]
    return "has"


if __name__ == "__main__":
    rows = json.load(sys.stdin)
    Path(sys.argv[1]).write_text(json.dumps([verdict(name, keyword) for name, keyword in rows]))
