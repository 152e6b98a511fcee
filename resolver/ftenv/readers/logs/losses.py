"""The figures that a run logs at each step: as a dict, as `name: value` pairs, or as a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_NUMBER = r"(?:[-+]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:e[-+]?\d{1,3})?|-?nan|-?inf(?:inity)?)"
# Each field of a step, with the names that trainers give it. A name may have any of the prefixes.
_NAMES = {
    "loss": ("loss", "training loss", "train loss", "lm loss", "pg_loss"),
    "eval_loss": ("eval_loss", "eval/loss", "val_loss", "val/loss", "validation loss", "eval loss"),
    "grad_norm": ("grad_norm", "grad norm"),
    "learning_rate": ("learning_rate", "learning rate", "lr"),
    "accuracy": ("mean_token_accuracy", "token_acc"),
    "entropy": ("entropy",),
    "epoch": ("epoch",),
    "reward": ("reward", "critic/rewards/mean"),
    "margin": ("rewards/margins",),
}
_PREFIXES = ("train/", "actor/")
_FIELDS = {name: field for field, names in _NAMES.items() for name in names}
_PAIR = re.compile(
    r"(?<![\w/.-])(?<![a-z] )"  # not the end of a longer name, such as aux loss
    rf"(?:{'|'.join(_PREFIXES)})?({'|'.join(_FIELDS)})['\"]?(?: ?:|=) {{0,4}}"
    rf"(?:np\.float\d\d\(|tensor\()?['\"]?({_NUMBER})(?![\w/]|\.\d)"
)
_TABLE_HEADING = re.compile(r"\W{0,4}(?:step|epoch)\W{1,40}training loss\b")
_COLUMN = re.compile(r"(?:training|validation) loss|mean token accuracy|num tokens|\S+(?: / \S+)*")
_CELL = re.compile(rf"{_NUMBER}|no log")
_RULE_OF_TABLE = re.compile(r"[-|:+ ]*")
_LONGEST_LINE = 20_000


@dataclass(frozen=True)
class LossLine:
    """What one line tells of training. A figure that it does not give is None."""

    loss: float | None = None
    eval_loss: float | None = None
    grad_norm: float | None = None
    learning_rate: float | None = None
    accuracy: float | None = None
    """The share of tokens that the model predicted."""
    entropy: float | None = None
    epoch: float | None = None
    reward: float | None = None
    """Only reinforcement learning logs one."""
    margin: float | None = None
    """Between the chosen and the rejected answer. Only preference training logs one."""


def read_losses(text: str) -> tuple[tuple[LossLine, ...], ...]:
    """Return the loss lines of each run in `text`. A post may show several, so an earlier epoch starts another."""
    runs: list[list[LossLine]] = []
    epoch = 0.0
    for line in _loss_lines(text.lower()):
        if not runs or (line.epoch is not None and line.epoch < epoch):
            runs.append([])
        runs[-1].append(line)
        if line.epoch is not None:
            epoch = line.epoch
    return tuple(tuple(run) for run in runs)


def _loss_lines(text: str) -> Iterator[LossLine]:
    columns: list[str] = []
    for whole in text.split("\n"):
        line = whole[:_LONGEST_LINE]
        if columns and _RULE_OF_TABLE.fullmatch(line):
            continue
        if columns and (row := _row(line, columns)):
            yield row
        elif _TABLE_HEADING.match(line):
            columns = _COLUMN.findall(line.replace("|", " "))
        else:
            columns = []
            if "loss" in line or "grad_norm" in line:
                yield from _pairs(line)


def _pairs(line: str) -> Iterator[LossLine]:
    """Yield the steps on one line, which has several if the text has lost its line ends."""
    for part in line.split("}"):
        figures: dict[str, float] = {}
        for name, value in _PAIR.findall(part):
            figures.setdefault(_FIELDS[name], float(value))
        if "pg_loss" in part:  # a policy's loss, whether or not its reward is on this line
            figures.setdefault("reward", 0.0)
        if figures.keys() & {"loss", "eval_loss", "grad_norm"}:
            yield LossLine(**figures)


def _row(line: str, columns: list[str]) -> LossLine | None:
    """Return a row of a notebook's table, or None if the table has ended."""
    cells = _CELL.findall(line)
    if len(cells) < 2 or _CELL.sub("", line).strip(" |"):
        return None
    figures = {}
    for column, cell in zip(columns, cells, strict=False):
        field = _FIELDS.get(column) or _FIELDS.get(column.replace(" ", "_"))
        if field and cell != "no log":
            figures[field] = float(cell)
    return LossLine(**figures)
