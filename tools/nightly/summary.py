"""A night's results for the terminal and for a CI server."""

import re
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from tools.nightly.history import Change
from tools.nightly.runner import Result
from tools.table import format_table

CHANGE_KINDS = ("new", "fixed", "drifting")


def printable(text: str) -> str:
    """Keeps what a workload printed from steering a terminal or breaking an XML file."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "?", text)


def tally(results: list[Result]) -> str:
    count = Counter(result.outcome for result in results)
    return f"{count['ok']} passed, {count['failed']} failed, {count['skipped']} skipped"


def worst_error(result: Result) -> str:
    error = result.trend.worst_error()
    return "" if error is None else f"{error:.1f}%"


def changes(results: list[Result]) -> list[tuple[Result, Change]]:
    found = [(r, change) for r in results if r.trend.nights for change in r.trend.changes()]
    return sorted(found, key=lambda pair: CHANGE_KINDS.index(pair[1].kind))


def text(results: list[Result]) -> str:
    rows = [("cell", "verdict", "worst from 0.1 s", "changes", "")]
    for result in results:
        kinds = Counter(change.kind for _, change in changes([result]))
        rows.append(
            (
                result.cell.label,
                "FAILED" if result.outcome == "failed" else result.outcome,
                worst_error(result),
                ", ".join(f"{count} {kind}" for kind, count in kinds.items()),
                "" if result.outcome == "ok" else result.verdict,
            )
        )
    changed = [(change.kind, r.cell.label, change.what) for r, change in changes(results)]
    parts = [format_table(rows, "<<><<"), format_table(changed, "<<<"), tally(results)]
    return printable("\n\n".join(filter(None, parts)))


def write_junit(results: list[Result], path: Path) -> None:
    count = Counter(result.outcome for result in results)
    suite = Element("testsuite", name="nightly", tests=str(len(results)))
    suite.attrib |= {"failures": str(count["failed"]), "skipped": str(count["skipped"])}
    for result in results:
        cell = result.cell
        case = SubElement(
            suite, "testcase", classname=cell.workload.name, name=printable(cell.label)
        )
        if result.outcome != "ok":
            tag = "failure" if result.outcome == "failed" else "skipped"
            SubElement(case, tag, message=printable(result.verdict)).text = printable(result.log)
    ElementTree(suite).write(path, encoding="utf-8", xml_declaration=True)
