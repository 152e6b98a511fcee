"""A line in one of the user's files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    cell: int = 0
    """In a notebook, the cell from whose start the line is counted."""

    def __str__(self) -> str:
        cell = f", cell {self.cell}" if self.cell else ""
        return f"{self.file}{cell}, line {self.line}"

    @property
    def brief(self) -> str:
        """The form that editors follow, such as train.py:41."""
        cell = f" cell {self.cell}" if self.cell else ""
        return f"{self.file}{cell}:{self.line}"

    @property
    def order(self) -> tuple[str, int, int]:
        return self.file, self.cell, self.line
