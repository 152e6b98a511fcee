"""conda's environment.yml."""

import re
from pathlib import Path

from msgspec import Struct
from packaging.utils import canonicalize_name

from ftenv.core.documents import parse_document
from ftenv.core.errors import InputError
from ftenv.core.files import read_limited, validate
from ftenv.core.finding import NotChecked
from ftenv.core.python_limit import PythonLimit
from ftenv.core.requirements import Requirements
from ftenv.core.secrets.text import excerpt
from ftenv.database.builds import COMPANIONS
from ftenv.database.stacks import CORE
from ftenv.readers.requirements.pip_file import Fetch, parse_requirements
from ftenv.readers.requirements.specs import read_spec

MAX_KB = 256
# conda's other names may be system libraries, or someone else's package on pip's index.
_SAME_NAME = {
    *CORE,
    *COMPANIONS,
    *("diffusers", "einops", "evaluate", "flash-attn", "huggingface-hub", "jinja2", "matplotlib", "ninja", "nltk"),
    *("numpy", "pandas", "pillow", "protobuf", "pyarrow", "pyyaml", "requests", "safetensors", "scikit-learn"),
    *("scipy", "sentencepiece", "tensorboard", "tiktoken", "timm", "tokenizers", "tqdm", "wandb"),
}
_NAMES = {name: name for name in _SAME_NAME} | dict.fromkeys(("pytorch", "pytorch-gpu", "pytorch-cpu"), "torch")
_REPLACED = re.compile(r"pip|cpuonly|pytorch-(cuda|mutex)|cuda.*|cudnn|nccl")  # by torch's wheels
_SPEC = re.compile(r"(?:[^\s:]+::)?(?P<name>\w[\w.+-]*)\s*(?P<limit>[^#]*)")
_SHOWN = 12


class _Pip(Struct, forbid_unknown_fields=True):
    pip: list[str] | None


class _File(Struct):
    dependencies: list[str | _Pip]


def read_conda(path: Path, *, fetch: Fetch | None = None) -> Requirements:
    parts, left_out = [], []
    for entry in validate(parse_document(read_limited(path, MAX_KB), path), _File, path).dependencies:
        if isinstance(entry, _Pip):
            parts.append(parse_requirements("\n".join(entry.pip or ()), path, f"{path}, pip entry", fetch=fetch))
            continue
        spec = _SPEC.fullmatch(entry.strip())
        if spec is None:
            raise InputError(f"{path}: {excerpt(entry, 80)!a} is not a conda package")
        name = canonicalize_name(spec["name"])
        if name == "python":
            alternatives = [_specifier(side) for side in spec["limit"].split("|")]
            parts.append(Requirements(python=(PythonLimit.of(alternatives, str(path)),)))
        elif name in _NAMES:
            parts.append(read_spec(_NAMES[name] + _specifier(spec["limit"]), str(path), path.parent))
        elif not _REPLACED.fullmatch(name):
            left_out.append(name)
    if left_out:
        names = ", ".join(left_out[:_SHOWN]) + f" and {len(left_out) - _SHOWN} more" * (len(left_out) > _SHOWN)
        why = f"conda's {names} stay out of the lock; list under `pip:` those that pip should install"
        parts.append(Requirements(unread=(NotChecked(path.name, why),)))
    return Requirements.joined(parts)


def _specifier(limit: str) -> str:
    """Without the build. To conda, `=2.1` and a bare `2.1*` mean any 2.1.x; before a build, exactly 2.1."""
    version, *build = re.split(
        r"(?<=[\w*])[= ]+(?=[\w*])", re.sub(r"(?<=[<>=,])\s+|\s+(?=,)", "", limit.strip()), maxsplit=1
    )
    if not (plain := re.fullmatch(r"(={0,2})([0-9][\w.]*?)(\.?\*)?", version)):
        return version.strip("=*") and version
    is_series = plain[3] or (plain[1] == "=" and not build and plain[2].count(".") < 2)
    return f"=={plain[2]}{'.*' * bool(is_series)}"
