"""Whether a model's name is a hub id or a path."""

import re

_PART = r"\w(?:[\w.-]{0,94}\w)?"
_HUB_ID = re.compile(rf"(?:{_PART}/)?{_PART}", re.ASCII)
_USUAL_FOLDER = re.compile(
    r"(?:(?:my|local|base|final|best|hf|saved|merged|trained|pretrained|finetuned)[_-])?"
    r"(?:models?|checkpoints?|ckpts?|weights|outputs?|out|results?|runs?|saves?|saved|logs?|experiments?|exps?"
    r"|adapters?|artifacts|pretrained|merged|data|cache|tmp|temp|work|workspace|path|home|mnt|scratch)"
    r"(?:[_-](?:dir|dirs|path|\d+))?",
    re.IGNORECASE,
)
_USUAL_FILE = re.compile(r"(?:checkpoint|global_step|step|epoch)[_-]?\d+|.*\.(?:json|bin|pth?|ckpt|safetensors|gguf)")


def may_be_hub_id(name: str) -> bool:
    """Return False for a name that the hub would refuse, and for one like `outputs/run1` or `sft/checkpoint-500`."""
    if not _HUB_ID.fullmatch(name) or "--" in name or ".." in name:
        return False
    parts = name.split("/")
    return not _USUAL_FOLDER.fullmatch(parts[0]) and not _USUAL_FILE.fullmatch(parts[-1])
