"""Exit codes and signals, as launchers, shells and schedulers report them."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

# Linux's numbers, whatever machine reads the log.
_SIGNALS = {
    1: "SIGHUP",
    2: "SIGINT",
    4: "SIGILL",
    6: "SIGABRT",
    7: "SIGBUS",
    8: "SIGFPE",
    9: "SIGKILL",
    11: "SIGSEGV",
    15: "SIGTERM",
}
_NUMBERS = {name: number for number, name in _SIGNALS.items()} | {
    "Illegal instruction": 4,
    "Aborted": 6,
    "Bus error": 7,
    "Floating point exception": 8,
    "Killed": 9,
    "Segmentation fault": 11,
}
_CODE = re.compile(
    r"(?:(?:[Ee]xit|[Rr]eturn)[ _]?(?:[Cc]ode|status)|exited with(?: code| status)?)[ :=]{1,6}(-?\d{1,3})\b(?![.:]\d)"
)
_NUMBER = re.compile(r"(?:Signal|(?:[Cc]aught|by|on|with|[Rr]eceived) signal:?) (\d{1,2})\b")
_NAME = re.compile(r"(?:died with <Signals\.|(?:with|by|got) signal:? |\*\*\* )(SIG[A-Z]+)")
_WORDS = re.compile(
    r"(?:^|\d +|: )(Illegal instruction|Aborted|Bus error|Floating point exception|Killed|Segmentation fault)"
    r"(?:\.?$| ?\(core dumped\)|  | (?:python|torchrun|accelerate|deepspeed|CUDA_))"
)


class Exit(Struct, frozen=True):
    code: int
    """As it was reported. A signal that was reported by name is its negated number."""
    line: str

    @property
    def signal(self) -> str | None:
        """Python negates a signal's number and a shell adds 128. DeepSpeed passes -9 on, which a shell shows as 247."""
        numbers = (-self.code, self.code - 128, 256 - self.code if self.code < 253 else 0)
        return next((_SIGNALS[number] for number in numbers if number in _SIGNALS), None)

    def describe(self) -> str:
        return f"{self.code} ({self.signal})" if self.signal else str(self.code)


def exits(lines: Iterable[str]) -> list[Exit]:
    """The first report of each code but 0."""
    found: dict[int, Exit] = {}
    for line in lines:
        for code in filter(None, _codes(line)):
            found.setdefault(code, Exit(code, line))
    return list(found.values())


def _codes(line: str) -> Iterator[int]:
    if found := _CODE.search(line):
        yield int(found[1])
    elif found := _NUMBER.search(line):
        yield -int(found[1])
    elif found := _NAME.search(line) or _WORDS.search(line):
        yield -_NUMBERS.get(found[1], 0)
