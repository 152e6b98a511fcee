"""What a secret's name and value look like, wherever they stand."""

import re

REMOVED = "[removed]"

NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|[_-]pass|[_-]pwd|[_-]pat"
    r"|(?:api|access|account|secret|private|auth|license|subscription|wandb)[_-]?key)(?![a-z])"
)
"""How the name of a secret ends."""

QUOTE = r"\\{0,3}['\"]"
"""A quotation mark, perhaps escaped inside a repr or JSON."""
_NEW_LINE = r"(?:\n|\\{1,4}n)"
NEXT_ARGUMENT = rf"(?: +\\{{1,4}}{_NEW_LINE} {{0,40}}| +|{QUOTE},\s{{0,40}}|{_NEW_LINE} {{0,40}}- )"
"""What stands between a flag and its value: in a shell, in Python's or JSON's list, and in YAML's."""

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DIGEST_LENGTHS = (40, 56, 60, 64)  # a commit, and the hashes by which indexes file their wheels
_LONGEST_SHORT_COMMIT = 19


def looks_random(word: str) -> bool:
    """Return whether `word` has a long run of letters and digits that does not fall into words."""
    if _UUID.fullmatch(word):
        return False
    long_runs = re.findall(r"[A-Za-z0-9]{12,}", word)
    return any(_is_random_run(run) for run in long_runs)


def _is_random_run(run: str) -> bool:
    if re.fullmatch(r"[0-9a-f]+", run):
        return len(run) > _LONGEST_SHORT_COMMIT and len(run) not in _DIGEST_LENGTHS
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", run)
    # Names such as Qwen2ForCausalLM have longer pieces, and the longer a run, the less often chance gives it those.
    longest_random_piece = 3.2 if len(run) < 20 else 4.5
    mean_piece = len(run) / len(pieces)
    return mean_piece < longest_random_piece
