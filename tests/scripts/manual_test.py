#!/usr/bin/env python3
"""Runs the manual's examples, and checks its links.

In a `console` block, a line that starts with "$ " is a command. A page's commands run in order in
one folder. Each must exit 0, or as a last remark such as "# exits 84" says.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, os.getcwd())

from tools import process

PAGES = [Path("README.md"), *sorted(Path("doc").glob("*.md"))]
BLOCK = re.compile(r"^```console\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.M)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")


def failed_examples(text):
    build = Path(os.environ.get("BUILD", "build")).resolve()
    env = process.clean_environment() | {
        "PATH": f"{build}:{os.environ['PATH']}",
        "SRC": os.getcwd(),
        "DEBUGINFOD_URLS": "",
    }
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMAND.findall("".join(BLOCK.findall(text))):
            expected = re.search(r"# exits (\d+)$", command)
            finished = process.run(["bash", "-c", command], 60, Path(folder), env)
            if finished.code != (int(expected[1]) if expected else 0):
                yield f"exit {finished.code} from: {command}\n{finished.output}"


def faults(page):
    text = page.read_text()
    yield from failed_examples(text)
    for target in LINK.findall(text):
        if not (page.parent / target).exists():
            yield f"there is no {target}"
    if page != PAGES[0] and f"]({page})" not in PAGES[0].read_text():
        yield "the README does not link to it"


found = [f"{page}: {fault}" for page in PAGES for fault in faults(page)]
assert COMMAND.search(Path("doc/tutorial.md").read_text())
sys.exit("\n".join(found) or 0)
