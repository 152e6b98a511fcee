"""Batch arithmetic, for both the checks before a run and the diagnosis of its log."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class DeepSpeedBatch:
    """DeepSpeed requires total = micro batch x accumulation steps x processes. None is a factor that is not given."""

    total: int
    micro: int | None
    steps: int | None
    processes: int | None

    @property
    def is_complete(self) -> bool:
        return None not in (self.micro, self.steps, self.processes)

    @property
    def product(self) -> int:
        """The product of the factors that are given."""
        factors = (self.micro, self.steps, self.processes)
        return math.prod(factor for factor in factors if factor is not None)

    @property
    def missing_factor(self) -> int | None:
        """The whole number that brings the product up to the total, if there is one."""
        if self.total % self.product:
            return None
        return self.total // self.product

    @property
    def fits(self) -> bool:
        """Whether it can multiply out. DeepSpeed derives a factor that is left out, so the rest need only divide."""
        if self.is_complete:
            return self.total == self.product
        return self.missing_factor is not None


@dataclass(frozen=True)
class GenerationBatch:
    """GRPO requires a batch, counted over all processes, to hold whole groups of a prompt's generations."""

    factors: tuple[int, ...]
    generations: int

    @property
    def size(self) -> int:
        return math.prod(self.factors)

    @property
    def fits(self) -> bool:
        return self.size % self.generations == 0

    @property
    def fitting_size(self) -> int:
        """The smallest multiple of the size that holds whole groups."""
        return math.lcm(self.size, self.generations)

    def fitting_generations(self, most: int) -> list[int]:
        """Return the numbers of generations, from 2 to `most`, that divide the size."""
        candidates = range(2, min(self.size, most) + 1)
        return [number for number in candidates if self.size % number == 0]
