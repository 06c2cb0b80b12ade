"""Records and judges every cell of the matrix, and compares tonight with earlier nights.

Exits 0 if every cell that ran passed, 1 if one failed, and 2 if none could run.
"""

import argparse
import os
import signal
import sqlite3
import sys
import tempfile
from pathlib import Path

from tools.nightly import summary
from tools.nightly.history import History
from tools.nightly.matrix import Matrix
from tools.nightly.page import write_page
from tools.nightly.runner import Result, Runner


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tools.nightly", description=__doc__)
    add = parser.add_argument
    add("filter", nargs="*", help="words that a cell must all match, such as: locks O0,O2 user")
    add("--matrix", type=Path, nargs="+", default=[Path(__file__).with_name("matrix.txt")])
    add("--build", type=Path, default=Path("build"), help="the folder of rec and ana")
    add("--out", type=Path, default=Path("build/nightly"), help="the folder for the results")
    add("--history", type=Path, default=Path("nightly-history.db"))
    add("--limit", type=float, default=300, help="seconds after which a step is stopped")
    add("--quiet", action="store_true", help="print nothing unless something failed or changed")
    return parser.parse_args()


def run_matrix(arguments: argparse.Namespace, stage: Path) -> list[Result]:
    matrix = Matrix(arguments.matrix)
    history = History(arguments.history.resolve())
    runner = Runner(stage, arguments.out.resolve(), history, arguments.limit)
    runner.install(arguments.build)
    cells = [cell for line in matrix.cells() for cell in runner.expand(line)]
    cells = [cell for cell in cells if cell.matches(arguments.filter)]
    if not cells:
        raise ValueError(f"no cell matches \"{' '.join(arguments.filter)}\"")

    def progress(text: str) -> None:
        if not arguments.quiet:
            print(text, end="", file=sys.stderr, flush=True)

    results = []
    for number, cell in enumerate(cells, 1):
        progress(f"[{number}/{len(cells)}] {cell.label} ")
        results.append(runner.run(cell))
        progress(f"{results[-1].outcome}\n")
    progress("\n")
    return results


def main() -> int:
    arguments = parse_arguments()
    # The ordinary user has to read what root builds, and a stopped run still has to clean up.
    os.umask(0o022)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    page = arguments.out / "index.html"
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="recana-nightly-") as stage:
            results = run_matrix(arguments, Path(stage))
        write_page(results, page)
        summary.write_junit(results, arguments.out / "junit.xml")
    except (OSError, ValueError, sqlite3.Error) as error:
        print(f"nightly: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT

    outcomes = {result.outcome for result in results}
    code = 1 if "failed" in outcomes else 0 if "ok" in outcomes else 2
    if code or summary.changes(results) or not arguments.quiet:
        print(f"{summary.text(results)}; see {page}")
    return code


if __name__ == "__main__":
    sys.exit(main())
