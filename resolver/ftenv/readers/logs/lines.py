"""From a log's text to lines as the program wrote them."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ftenv.core.secrets.text import scrub

_LONGEST_LINE = 4000
_OVERLAP = 500
_MOST_PREFIXES = 8

_COLOUR = r"\[[0-9][0-9;]{0,24}m"
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-9;?]{0,32}[@-~]|\][^\a\x1b\n]{0,2048}(?:\a|\x1b\\))"
    rf"|(?:\^\[|\\x1[bB]|\\033|\\u001[bB]|\\e|#033|ESC|[\u241b\ufffd\u2190])?{_COLOUR}"
)
_INVISIBLE = [*range(9), *range(11, 32), *range(127, 160), *range(0x200B, 0x2010), *range(0x202A, 0x202F), 0xFEFF]
_PLAIN_SPACES_AND_QUOTES = str.maketrans("\t\xa0\u202f\u2018\u2019\u201c\u201d", "   ''\"\"")
_PLAIN_CHARACTERS = {**dict.fromkeys(_INVISIBLE), **_PLAIN_SPACES_AND_QUOTES}
# Colab and VS Code turn a traceback's paths and line numbers into links.
_LINKS = re.compile(r"\[([^][\n]{1,400})\]\((?:https://localhost|vscode-|file:)[^)\s]{0,600}\)")
_BAR = re.compile(r"\d{1,3}%\|[^|\n]{0,400}\| ?[\d.]{1,12}\w?/[\d.]{1,12}\w? \[[^\]\n]{0,200}\]")
_TIME = r"(?:\d{4}[-/]\d\d[-/]\d\d[T _]|\d\d[-/]\d\d(?:/\d{4})? )?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
# The prefixes that say which process wrote a line.
_SOURCES = (
    r"\[(?:rank|default)\d+\]:",
    r"\[\d+,(?:mpirank:)?\d+[^\]]{0,40}\]<std(?:out|err)>:",  # mpirun, SageMaker
    r"\([\w.:]{0,80} ?pid=\d+[^)]{0,80}\)",  # Ray, vLLM
    r"\[pod/[^\]]{1,200}\]",
    r"\d{1,4}:(?= |$)",  # srun --label
    r"\d{1,3}(?:\.\d{1,3}){3}:(?= |$)",  # pdsh
    r"[a-z][\w.-]{0,60}[-_]\d+ {1,20}\|(?= |$)",  # Compose
)
# The prefixes that say nothing of use.
_DECORATIONS = (
    rf"\[{_TIME}\]:?|{_TIME}(?::| -| std(?:out|err) [FP])?(?= |$)",
    rf"[EWI]\d{{4}} {_TIME} \d+ [^\] ]{{1,200}}\]",
    rf"(?:CRITICAL|ERROR|WARNING|INFO) {_TIME} \[?[\w./]{{1,80}}:\d+\]",
    r"#\d{1,3} \d+\.\d+(?= |$)",  # BuildKit
    r"\+ Exception Group|\|(?= |$)",
    r"std(?:out|err):|ErrorMessage \"|E(?=   )|>(?!>>)|`{1,3}(?=Traceback|File |[\w.]{1,80}Error)",
)
_PREFIX = re.compile(rf" *(?:({'|'.join(_SOURCES)})|{'|'.join(_DECORATIONS)})")
_RAYS_COUNT = re.compile(r"\[repeated \d+x across cluster\](?: \(Ray deduplicates.*)?")
_OPENING = r'Traceback \(most recent call last\)|File "[^"\n]{1,400}", line \d'
_UNKNOWN_PREFIX = re.compile(rf"^(.{{1,160}}?[]:|)>-]) +(?:{_OPENING})", re.MULTILINE)
_BREAK = re.compile(rf"(?={_OPENING}|During handling of the above|The above exception was)")
_FLATTENED_EXCEPTION = re.compile(r" (?=[\w.]{1,80}(?:Error|Exception): )")
_WORDS = re.compile(r"[^\d\s^~.,]")
_WARNING = re.compile(
    r"Warning: |WARNING|(?:^|\[)(?:INFO|DEBUG)\b|[Ww]arning[]:]|(?:^|\[|\]:|: )W\d{0,4} |(?<!NCCL )WARN "
)


class Line(NamedTuple):
    text: str
    source: str = ""
    """The rank or worker that wrote it, as its prefix names it."""
    is_warning: bool = False
    """Whether it was logged as a warning, or as something milder."""


def clean(text: str) -> list[Line]:
    """Return the lines of a `plain` text without secrets, and without the prefixes of launchers and loggers."""
    raw_lines = scrub(text).split("\n")
    distinct = dict.fromkeys(raw_lines)
    learned_prefix = _learn_prefixes(distinct)
    cleaned = {raw: _clean_line(raw, learned_prefix) for raw in distinct}
    lines: list[Line] = []
    for raw in raw_lines:
        parts = cleaned[raw]
        if lines and len(parts) == 1 and _announces_more(lines[-1]):
            parts = [parts[0]._replace(is_warning=True)]
        lines += parts
    return lines


def _announces_more(line: Line) -> bool:
    """Return whether it is a Python warning whose text goes on in the next line."""
    return line.text.endswith(":") and "Warning: " in line.text


def _clean_line(raw: str, learned_prefix: re.Pattern[str] | None) -> list[Line]:
    text, source = _without_prefixes(raw, learned_prefix)
    is_ellipsis = text.startswith(("...", ". . .")) and not text.strip(". ")
    if text and not is_ellipsis and not _WORDS.search(text):  # carets under code, and rows of numbers
        return []
    is_warning = bool(_WARNING.search(raw, 0, 400))
    lines = []
    for part in _parts(text):
        lines.append(Line(part, source, is_warning))
        is_warning = False  # only the first part follows the logger's level
    return lines


def plain(text: str) -> str:
    """Return `text` without colours, control characters, and what a web page or a log collector did to it."""
    resets = text.count("[0m") + text.count("[39m")
    resets_after_an_e = text.count("e[0m") + text.count("e[39m")
    if resets and resets == resets_after_an_e:  # Discourse shows ESC as an e
        text = re.sub(f"e{_COLOUR}", "", text)
    text = _ESCAPES.sub("", text)
    text = re.sub(r"\r\n?|#015|<br ?/?>", "\n", text)
    text = text.replace("#011", " ")
    if "&quot;" in text or "&#39;" in text:
        text = html.unescape(text)
    text = _LINKS.sub(r"\1", text)
    text = text.translate(_PLAIN_CHARACTERS)
    return _BAR.sub("\\g<0>\n", text)  # other output often follows a progress bar on its line


def _learn_prefixes(lines: Iterable[str]) -> re.Pattern[str] | None:
    """Return a pattern for what an unlisted launcher or logger puts before each line.

    It shows before the lines of a traceback, whose own start is known.
    """
    openings = []
    for line in lines:
        if "(most recent" in line or '", line' in line:
            text, _ = _without_prefixes(line, None)
            openings.append(text[:600])

    shapes: Counter[str] = Counter()
    for prefix in _UNKNOWN_PREFIX.findall("\n".join(openings)):
        if not _BREAK.search(prefix):
            with_any_numbers = re.sub(r"\d+", r"\\d+", re.escape(prefix.strip()))
            shapes[with_any_numbers] += 1

    repeated = [shape for shape, count in shapes.most_common(16) if count > 1]
    if not repeated:
        return None
    return re.compile(f" *({'|'.join(repeated)})")


def _without_prefixes(line: str, learned_prefix: re.Pattern[str] | None) -> tuple[str, str]:
    """Return the line's own text, and the source that its prefixes name."""
    position = 0
    source = ""
    for _ in range(_MOST_PREFIXES):
        found = _PREFIX.match(line, position)
        if not found and learned_prefix:
            found = learned_prefix.match(line, position)
        if not found:
            break
        position = found.end()
        if found[1]:
            source += re.sub(_TIME, "", found[1])
    text = line[position:]
    if "[repeated " in text:
        text = _RAYS_COUNT.sub("", text)
    return text.strip(), source


def _parts(line: str) -> Iterator[str]:
    """Yield the lines that were joined into this one: by JSON, by a web page, or by ranks that wrote at once."""
    for piece in _split_at_escaped_line_ends(line):
        for part in _split_flattened_traceback(piece):
            yield from _bounded(part.strip())


def _split_at_escaped_line_ends(line: str) -> list[str]:
    if "\\n" not in line:
        return [line]
    unescaped = re.sub(r"\\(['\"])", r"\1", line)
    if 'File "' not in unescaped:
        return [line]
    return unescaped.split("\\n")


def _split_flattened_traceback(text: str) -> list[str]:
    """Return the heading, each frame and the exception of a traceback that has lost its line ends."""
    if '", line ' not in text and "(most recent" not in text:
        return [text]
    is_top_of_a_box = text[0] in "╭┌"
    pieces = [text] if is_top_of_a_box else _BREAK.split(text)
    parts = []
    for piece in pieces:
        if _BREAK.match(piece):
            parts += _FLATTENED_EXCEPTION.split(piece, maxsplit=1)
        elif piece:
            parts.append(piece)
    return parts


def _bounded(line: str) -> list[str]:
    """Cut a long line into pieces that overlap, so that no pattern can be slow on it."""
    if len(line) <= _LONGEST_LINE:
        return [line]
    starts = range(0, len(line), _LONGEST_LINE - _OVERLAP)
    return [line[start : start + _LONGEST_LINE] for start in starts]
