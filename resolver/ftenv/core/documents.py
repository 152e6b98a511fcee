"""Parsing users' JSON and YAML files, within limits."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from ftenv.core.errors import InputError
from ftenv.core.secrets.text import excerpt

MAX_DEPTH = 16
MAX_ALIASES = 8

# YAML takes these for parts of a name or a value, so the file would mean something else without a word.
_PASTED = {
    "a code fence": re.compile(r"^```", re.MULTILINE),
    "a no-break space": re.compile(r"^[^#\n\xa0]*\xa0", re.MULTILINE),
    "a curly quote": re.compile(r"^[^#\n\u2018\u201c]*[\u2018\u201c]", re.MULTILINE),
}


def parse_document(text: str, path: Path) -> Any:
    """Return the values in `text`, which was read from `path`. Raises InputError with the place of a mistake."""
    if not text.strip():
        raise InputError(f"{path} is empty")
    _refuse_pasting_marks(text, path)
    is_json = path.suffix.lower() == ".json" or text.lstrip().startswith("{")
    try:
        return json.loads(text) if is_json else _parse_yaml(text, path)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno} is not valid JSON: {_json_mistake(error)}") from None
    except yaml.MarkedYAMLError as error:
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{where} is not valid YAML: {error.problem}") from None
    except RecursionError:
        raise too_deep(path) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # PyYAML's, for a tagged value
        raise InputError(f"{path} holds a value that cannot be read: {excerpt(str(error), 100)}") from None


def _refuse_pasting_marks(text: str, path: Path) -> None:
    for what, pattern in _PASTED.items():
        if found := pattern.search(text):
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(f"{path}, line {line} has {what}, left over from pasting")


def too_deep(path: Path) -> InputError:
    return InputError(f"{path} is nested deeper than the limit of {MAX_DEPTH} levels")


def _json_mistake(error: json.JSONDecodeError) -> str:
    """Name the mistake. accelerate reads a DeepSpeed config as strict JSON, so none can be passed over."""
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        return "JSON has no comments"
    text_before = error.doc[: error.pos].rstrip()
    if text_before.endswith(",") and error.doc.startswith(("}", "]"), error.pos):
        return "remove the trailing comma before the closing bracket"
    return error.msg


def _parse_yaml(text: str, path: Path) -> Any:
    # The events are counted first: building the values is what a bomb of aliases makes slow.
    depth = 0
    aliases = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
        if depth > MAX_DEPTH:
            raise too_deep(path)
        if aliases > MAX_ALIASES:
            raise InputError(f"{path} has more than the limit of {MAX_ALIASES} aliases")
    return yaml.safe_load(text)
