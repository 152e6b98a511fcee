"""How a library declares and calls a method, and whether a user's override can take that call."""

import re
from typing import NamedTuple

_CALL = re.compile(r"(?P<path>\w+(?:>\w+)*)\((?P<positional>\d+)(?P<keywords>(?:,\w+)*)\)")
_DECLARATION = re.compile(r"\w+\((?P<parameters>[\w=*,]*)\)")


class FunctionDeclaration(NamedTuple):
    """The parameters of a library's function, with `self`. It is spelt `log(self,logs,start_time=,*,key=,**kwargs)`."""

    names: frozenset[str]
    positional: tuple[str, ...]
    required: frozenset[str]
    takes_any_positional: bool
    takes_any_keyword: bool

    @classmethod
    def parse(cls, text: str) -> "FunctionDeclaration | None":
        match = _DECLARATION.fullmatch(text)
        if match is None:
            return None
        words = match["parameters"].split(",")
        named = [word for word in words if word and not word.startswith("*")]
        before_star = match["parameters"].partition("*")[0]
        return cls(
            names=frozenset(word.removesuffix("=") for word in named),
            positional=tuple(re.findall(r"\w+", before_star)),
            required=frozenset(word for word in named if not word.endswith("=")),
            takes_any_positional="*args" in words,
            takes_any_keyword="**kwargs" in words,
        )


class Parameters(NamedTuple):
    """What a user's method takes, without `self`."""

    names: tuple[str, ...]
    """Those that can be passed by keyword, in their order."""
    positional: int
    """How many it can take by position."""
    required: int
    """How many of those have no default."""
    takes_any_positional: bool
    takes_any_keyword: bool


class CallShape(NamedTuple):
    """One call, spelt `train>training_step(2,num_items_in_batch)`."""

    path: tuple[str, ...]
    """The methods through which a run gets there. The last one makes the call."""
    positional: int
    keywords: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "CallShape | None":
        match = _CALL.fullmatch(text)
        if match is None:
            return None
        return cls(tuple(match["path"].split(">")), int(match["positional"]), tuple(match["keywords"].split(",")[1:]))

    def __str__(self) -> str:
        arguments = ",".join([str(self.positional), *self.keywords])
        return f"{'>'.join(self.path)}({arguments})"

    def fits(self, parameters: Parameters) -> bool:
        if self.positional > parameters.positional and not parameters.takes_any_positional:
            return False
        filled = parameters.names[: min(self.positional, parameters.positional)]
        for keyword in self.keywords:
            if keyword in filled:
                return False
            if keyword not in parameters.names and not parameters.takes_any_keyword:
                return False
        still_required = parameters.names[self.positional : parameters.required]
        return all(name in self.keywords for name in still_required)
