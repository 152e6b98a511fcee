"""The command lines in launch scripts, notebooks and READMEs that start a Python program."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ftenv.core.place import Place

# A quoted string, or anything up to a space. An unclosed quote counts as an ordinary character.
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_ASSIGNMENT = re.compile(r"(?P<name>[A-Za-z_]\w*)=(?P<value>.*)")
_VARIABLE = re.compile(r"\$(?P<plain>\w+)|\$\{(?P<name>\w+)(?:\[@\]|:?[-=](?P<default>[^}]*))?\}")
_FLAG = re.compile(r"--(?P<name>[A-Za-z][\w-]*)(?:=(?P<value>.*))?")
_ENDS_A_COMMAND = re.compile(r"&&?|\|\|?|;|\d?>.*|&>.*")
_MAX_WORDS = 2000


@dataclass(frozen=True)
class ShellWord:
    text: str
    place: Place


@dataclass(frozen=True)
class Flag:
    name: str
    """With underscores."""
    value: str | None
    place: Place


@dataclass(frozen=True)
class CommandLine:
    program: str
    """The path of a file, which for `-m package.module` is package/module.py."""
    arguments: tuple[ShellWord, ...]
    folder: Path
    """That of the file that has the line."""

    @property
    def flags(self) -> Iterator[Flag]:
        """A flag's value is the next word. One that follows no `=` and no word is a switch."""
        texts = [word.text for word in self.arguments]
        for word, following in zip(self.arguments, [*texts[1:], "--"], strict=False):
            if flag := _FLAG.fullmatch(word.text):
                value = flag["value"] or (None if following.startswith("--") else following)
                yield Flag(flag["name"].replace("-", "_"), value, word.place)


def command_lines(lines: list[tuple[Place, str]], folder: Path) -> Iterator[CommandLine]:
    """Yield each command among these lines of shell that names a Python file or module."""
    variables: dict[str, list[ShellWord]] = {}
    for words in _statements(lines):
        if words[0].text in ("export", "local", "readonly"):
            words = words[1:]
        if words and (assignment := _ASSIGNMENT.fullmatch(words[0].text)):
            if assignment["value"].startswith("("):
                variables[assignment["name"]] = _expanded(_array_items(words), variables)
                continue
            if len(words) == 1:
                variables[assignment["name"]] = _expanded([ShellWord(assignment["value"], words[0].place)], variables)
                continue
        yield from _programs(_expanded(words, variables), folder)


def _statements(lines: list[tuple[Place, str]]) -> Iterator[list[ShellWord]]:
    """Yield the words of each statement, which a backslash or an open array continues on the next line."""
    words: list[ShellWord] = []
    is_in_array = False
    for place, line in lines:
        line = line.rstrip()
        for text in _WORD.findall(line.removesuffix("\\")):
            if text.startswith("#"):
                break
            is_in_array = (is_in_array or "=(" in text) and not text.endswith(")")
            words.append(ShellWord(text, place))
        if words and not is_in_array and not line.endswith("\\"):
            yield words
            words = []
    if words:
        yield words


def _array_items(words: list[ShellWord]) -> list[ShellWord]:
    first = ShellWord(words[0].text.partition("(")[2], words[0].place)
    items = [ShellWord(word.text.removesuffix(")"), word.place) for word in (first, *words[1:])]
    return [item for item in items if item.text]


def _expanded(words: list[ShellWord], variables: dict[str, list[ShellWord]]) -> list[ShellWord]:
    """Return the words without their quotes, and with each variable that is known in its place."""
    found: list[ShellWord] = []
    for word in words:
        text = _unquoted(word.text)
        whole = _VARIABLE.fullmatch(text)
        if whole and (known := variables.get(whole["plain"] or whole["name"])):
            found += known
        elif whole and whole["default"]:
            found.append(ShellWord(_unquoted(whole["default"]), word.place))
        elif " --" in text:  # flags that are gathered in one string
            found += [ShellWord(part, word.place) for part in text.split()]
        else:
            found.append(ShellWord(text, word.place))
    return found[:_MAX_WORDS]


def _unquoted(text: str) -> str:
    try:
        return "".join(shlex.split(text))
    except ValueError:
        return text


def _programs(words: list[ShellWord], folder: Path) -> Iterator[CommandLine]:
    command: list[ShellWord] = []
    for word in [*words, ShellWord(";", Place("", 0))]:
        if not _ENDS_A_COMMAND.fullmatch(word.text):
            command.append(word)
            continue
        if line := _program(command, folder):
            yield line
        command = []


def _program(words: list[ShellWord], folder: Path) -> CommandLine | None:
    """What comes before the program is the launcher's own, as is the module of `python -m torch.distributed.run`."""
    for position, word in enumerate(words):
        if word.text.endswith(".py"):
            return CommandLine(word.text, tuple(words[position + 1 :]), folder)
    modules = [position for position, (word, _) in enumerate(pairwise(words), 1) if word.text in ("-m", "--module")]
    if not modules:
        return None
    path = words[modules[-1]].text.replace(".", "/")
    return CommandLine(f"{path}.py", tuple(words[modules[-1] + 1 :]), folder)
