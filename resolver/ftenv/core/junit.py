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
    root = Element("testsuites")
    failures, skipped = sum(bool(each.failure) for each in cases), sum(bool(each.skipped) for each in cases)
    totals = {"tests": len(cases), "failures": failures, "skipped": skipped, "errors": 0}
    suite = SubElement(root, "testsuite", {name: str(count) for name, count in totals.items()}, name=suite_name)
    for case in cases:
        element = SubElement(suite, "testcase", classname=group, name=case.name, time=f"{case.seconds:.1f}")
        if case.failure:
            text = printable(case.failure)
            SubElement(element, "failure", message=text.partition("\n")[0]).text = text
        elif case.skipped:
            SubElement(element, "skipped", message=printable(case.skipped))
        if case.output:
            SubElement(element, "system-out").text = printable(case.output)
    indent(root)
    return f"{tostring(root, encoding='unicode')}\n"


def printable(text: str) -> str:
    """Without secrets. XML cannot hold a control character at all."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in scrub(text))
