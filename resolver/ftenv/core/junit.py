"""Results as JUnit XML, which CI systems display."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ftenv.core.secrets.text import scrub


@dataclass(frozen=True)
class JunitCase:
    name: str
    seconds: float
    failure: str | None = None
    """Its first line is the message."""
    skipped: str | None = None
    output: str = ""


def junit(suite_name: str, group: str, cases: Sequence[JunitCase]) -> str:
    """Return an XML document with one suite. `group` is the class name of each case."""
    root = Element("testsuites")
    suite = SubElement(
        root,
        "testsuite",
        tests=str(len(cases)),
        failures=str(sum(1 for case in cases if case.failure)),
        skipped=str(sum(1 for case in cases if case.skipped)),
        errors="0",
        name=suite_name,
    )
    for case in cases:
        suite.append(_element_for(case, group))
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _element_for(case: JunitCase, group: str) -> Element:
    element = Element("testcase", classname=group, name=case.name, time=f"{case.seconds:.1f}")
    if case.failure:
        text = printable(case.failure)
        failure = SubElement(element, "failure", message=text.partition("\n")[0])
        failure.text = text
    elif case.skipped:
        SubElement(element, "skipped", message=printable(case.skipped))
    if case.output:
        output = SubElement(element, "system-out")
        output.text = printable(case.output)
    return element


def printable(text: str) -> str:
    """Return `text` without secrets, and with ? for each control character, which XML cannot hold at all."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in scrub(text))
