"""Writes the outcome of checks as JUnit XML, which CI servers show as tests."""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from replay_console.core.errors import ReplayError
from replay_console.core.system.storing import write_atomically

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def write_junit(path: str, suite: str, checks: Mapping[str, str | None], seconds: float) -> None:
    """`checks` gives each check's name with why it failed, or with None. Raises ReplayError."""
    counts = {
        "tests": str(len(checks)),
        "failures": str(sum(failure is not None for failure in checks.values())),
        "errors": "0",
        "time": f"{seconds:.3f}",
    }
    root = Element("testsuites", counts)
    cases = SubElement(root, "testsuite", counts, name=suite)
    for name, failure in checks.items():
        case = SubElement(cases, "testcase", classname=suite, name=_text(name))
        if failure is not None:
            SubElement(case, "failure", message=_text(failure.partition("\n")[0])).text = _text(failure)
    indent(root)
    try:
        write_atomically(Path(path), tostring(root, "utf-8", xml_declaration=True) + b"\n")
    except OSError as error:
        raise ReplayError(f"cannot write {path}: {error.strerror}") from error


def _text(text: str) -> str:
    return _NOT_XML.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
