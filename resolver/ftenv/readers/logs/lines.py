"""From a log's text to lines as the program wrote them."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ftenv.core.secrets.text import scrub

_LONGEST = 4000

_COLOUR = r"\[[0-9][0-9;]{0,24}m"
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-9;?]{0,32}[@-~]|\][^\a\x1b\n]{0,2048}(?:\a|\x1b\\))"
    rf"|(?:\^\[|\\x1[bB]|\\033|\\u001[bB]|\\e|#033|ESC|[\u241b\ufffd\u2190])?{_COLOUR}"
)
_CONTROLS = [*range(9), *range(11, 32), *range(127, 160), *range(0x200B, 0x2010), *range(0x202A, 0x202F), 0xFEFF]
_CHARACTERS = {**dict.fromkeys(_CONTROLS), **str.maketrans("\t\xa0\u202f\u2018\u2019\u201c\u201d", "   ''\"\"")}
# Colab and VS Code turn a traceback's paths and line numbers into links.
_LINKS = re.compile(r"\[([^][\n]{1,400})\]\((?:https://localhost|vscode-|file:)[^)\s]{0,600}\)")
_BAR = re.compile(r"\d{1,3}%\|[^|\n]{0,400}\| ?[\d.]{1,12}\w?/[\d.]{1,12}\w? \[[^\]\n]{0,200}\]")
_TIME = r"(?:\d{4}[-/]\d\d[-/]\d\d[T _]|\d\d[-/]\d\d(?:/\d{4})? )?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_SOURCES = (
    r"\[(?:rank|default)\d+\]:",
    r"\[\d+,(?:mpirank:)?\d+[^\]]{0,40}\]<std(?:out|err)>:",  # mpirun, SageMaker
    r"\([\w.:]{0,80} ?pid=\d+[^)]{0,80}\)",  # Ray, vLLM
    r"\[pod/[^\]]{1,200}\]",
    r"\d{1,4}:(?= |$)",  # srun --label
    r"\d{1,3}(?:\.\d{1,3}){3}:(?= |$)",  # pdsh
    r"[a-z][\w.-]{0,60}[-_]\d+ {1,20}\|(?= |$)",  # Compose
)
_DECORATIONS = (
    rf"\[{_TIME}\]:?|{_TIME}(?::| -| std(?:out|err) [FP])?(?= |$)",
    rf"[EWI]\d{{4}} {_TIME} \d+ [^\] ]{{1,200}}\]",
    rf"(?:CRITICAL|ERROR|WARNING|INFO) {_TIME} \[?[\w./]{{1,80}}:\d+\]",
    r"#\d{1,3} \d+\.\d+(?= |$)",  # BuildKit
    r"\+ Exception Group|\|(?= |$)",
    r"std(?:out|err):|ErrorMessage \"|E(?=   )|>(?!>>)|`{1,3}(?=Traceback|File |[\w.]{1,80}Error)",
)
_PREFIX = re.compile(rf" *(?:({'|'.join(_SOURCES)})|{'|'.join(_DECORATIONS)})")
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
    """Or less: logged as information."""


def clean(text: str) -> list[Line]:
    raws = scrub(_plain(text)).split("\n")
    distinct = dict.fromkeys(raws)
    unknown = _unknown_prefixes(distinct)
    cleaned = {raw: _cleaned(raw, unknown) for raw in distinct}
    return [line for raw in raws for line in cleaned[raw]]


def _cleaned(raw: str, unknown: re.Pattern[str] | None) -> list[Line]:
    line, source = _without_prefixes(raw, unknown)
    if line and not _WORDS.search(line):  # carets under code, and rows of numbers
        return []
    is_warning = bool(_WARNING.search(raw, 0, 400))
    return [Line(part, source, is_warning and not index) for index, part in enumerate(_parts(line))]


def _plain(text: str) -> str:
    """Without colours, control characters, and what a web page or a log collector did to it."""
    if text.count("e[0m") + text.count("e[39m") == text.count("[0m") + text.count("[39m") > 0:
        text = re.sub(f"e{_COLOUR}", "", text)  # Discourse shows ESC as an e
    text = re.sub(r"\r\n?|#015|<br ?/?>", "\n", _ESCAPES.sub("", text)).replace("#011", " ")
    if "&quot;" in text or "&#39;" in text:
        text = html.unescape(text)
    return _BAR.sub("\\g<0>\n", _LINKS.sub(r"\1", text).translate(_CHARACTERS))


def _unknown_prefixes(lines: Iterable[str]) -> re.Pattern[str] | None:
    """What an unlisted launcher or logger puts before each line shows before the lines of a traceback."""
    framed = (line for line in lines if "(most recent" in line or '", line' in line)
    openings = "\n".join(_without_prefixes(line, None)[0][:600] for line in framed)
    prefixes = (prefix.strip() for prefix in _UNKNOWN_PREFIX.findall(openings) if not _BREAK.search(prefix))
    shapes = Counter(re.sub(r"\d+", r"\\d+", re.escape(prefix)) for prefix in prefixes)
    repeated = [shape for shape, count in shapes.most_common(16) if count > 1]
    return re.compile(f" *({'|'.join(repeated)})") if repeated else None


def _without_prefixes(line: str, unknown: re.Pattern[str] | None) -> tuple[str, str]:
    position, source = 0, ""
    for _ in range(8):
        found = _PREFIX.match(line, position) or (unknown and unknown.match(line, position))
        if not found:
            break
        position, source = found.end(), source + re.sub(_TIME, "", found[1]) if found[1] else source
    return line[position:].strip(), source


def _parts(line: str) -> Iterator[str]:
    """The lines that were joined into this one: by JSON, by a web page, or by ranks that wrote at once."""
    if "\\n" in line and 'File "' in (unescaped := re.sub(r"\\(['\"])", r"\1", line)):
        pieces = unescaped.split("\\n")
    else:
        pieces = [line]
    for piece in pieces:
        is_flattened = '", line ' in piece or "(most recent" in piece
        for part in filter(None, _BREAK.split(piece)) if is_flattened and piece[0] not in "╭┌" else [piece]:
            for each in _FLATTENED_EXCEPTION.split(part, 1) if is_flattened and _BREAK.match(part) else [part]:
                yield from _wrapped(each.strip())


def _wrapped(line: str) -> Iterator[str]:
    """A line of bounded length, so that no pattern can be slow on it. The pieces of a longer one overlap."""
    if len(line) <= _LONGEST:
        yield line
    else:
        yield from (line[start : start + _LONGEST] for start in range(0, len(line), _LONGEST - 500))
