"""Exit codes and signals, as launchers, shells and schedulers report them."""

import re
from collections.abc import Iterable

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
_EXIT_CODE = re.compile(
    r"(?:(?:[Ee]xit|[Rr]eturn)[ _]?(?:[Cc]ode|status)|exited with(?: code| status)?)[ :=]{1,6}(-?\d{1,3})\b(?![.:]\d)"
)
_SIGNAL_NUMBER = re.compile(r"(?:Signal|(?:[Cc]aught|by|on|with|[Rr]eceived) signal:?) (\d{1,2})\b")
_SIGNAL_NAME = re.compile(r"(?:died with <Signals\.|(?:with|by|got) signal:? |\*\*\* )(SIG[A-Z]+)")
_SIGNAL_IN_WORDS = re.compile(
    r"(?:^|\d +|: )(Illegal instruction|Aborted|Bus error|Floating point exception|Killed|Segmentation fault)"
    r"(?:\.?$| ?\(core dumped\)|  | (?:python|torchrun|accelerate|deepspeed|CUDA_))"
)


class Exit(Struct, frozen=True):
    code: int
    """As it was reported. A signal that was reported by name is its negated number."""
    line: str

    @property
    def signal(self) -> str | None:
        """The name of the signal that the code stands for, if any."""
        # Python negates a signal's number and a shell adds 128. DeepSpeed passes -9 on, which a shell shows as 247.
        numbers = [-self.code, self.code - 128]
        if self.code < 253:
            numbers.append(256 - self.code)
        for number in numbers:
            if number in _SIGNALS:
                return _SIGNALS[number]
        return None

    def describe(self) -> str:
        return f"{self.code} ({self.signal})" if self.signal else str(self.code)


def exits(lines: Iterable[str]) -> list[Exit]:
    """Return the first report of each code but 0."""
    first_reports: dict[int, Exit] = {}
    for line in lines:
        if code := _code_in(line):
            first_reports.setdefault(code, Exit(code, line))
    return list(first_reports.values())


def _code_in(line: str) -> int:
    """Return the exit code that `line` reports, or 0 if it reports none that is known."""
    if found := _EXIT_CODE.search(line):
        return int(found[1])
    if found := _SIGNAL_NUMBER.search(line):
        return -int(found[1])
    if found := _SIGNAL_NAME.search(line) or _SIGNAL_IN_WORDS.search(line):
        return -_NUMBERS.get(found[1], 0)
    return 0
