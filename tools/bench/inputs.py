"""The programs and experiments on which every mode and report is timed."""

import contextlib
import os
import shlex
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path

from tools.bench.bench import PROGRAMS, SOURCE, Bench


def _made(bench: Bench, name: str) -> str:
    """Builds a program of tools/bench/build.mk on first use."""
    make = ["make", "-sC", str(SOURCE), f"-j{os.cpu_count()}", f"BUILD={bench.build}"]
    bench.run(shlex.join([*make, f"{bench.build}/bench/{name}"]))
    return name


def _parallel_build(bench: Bench) -> str:
    folder = bench.folder / "rebuilt"
    target = folder / ("ana" if bench.scale >= 1 else "librules.a")
    make = ["make", "-BsC", str(SOURCE), f"-j{2 * (os.cpu_count() or 1)}", f"BUILD={folder}"]
    return shlex.join([*make, str(target)])


def _processes(bench: Bench) -> str:
    return f"sh -c 'for i in $(seq {bench.scaled(5000)}); do /bin/true; done'"


def _compiler(bench: Bench) -> str:
    options = ["-O2", "-g"] if bench.scale >= 1 else ["-fsyntax-only"]
    return shlex.join(["g++", "-std=c++17", *options, "-c", str(PROGRAMS / "templates.cc")])


# Each gives the command to record.
COMMANDS: dict[str, Callable[[Bench], str]] = {
    "small": lambda bench: "synprog -t 0.01",
    "python": lambda bench: bench.cpython(3),
    "cxx": lambda bench: f"{_made(bench, 'templates')} {bench.scaled(500)}",
    "compiler": _compiler,
    "build": _parallel_build,
    "rust": lambda bench: f"{_made(bench, 'words')} {bench.scaled(2000)}",
    "500-threads": lambda bench: f"threads 500 {5 * bench.scale}",
    "5000-processes": _processes,
}

# Recording these would take up to hours, so they repeat the samples of a short run of CPython.
SAMPLE_COUNTS = {"100k": 10**5, "1M": 10**6, "10M": 10**7}


def stretch(source: Path, target: Path, samples: int) -> None:
    """Copies an experiment, repeating its run until it has at least this many samples."""
    shutil.copy(source, target)
    with contextlib.closing(sqlite3.connect(target)) as db, db:
        rows, duration = db.execute("SELECT count(*), duration FROM sample, run").fetchone()
        [hits] = db.execute(
            "SELECT sum(hits) FROM sample JOIN event ON event.id = event WHERE period > 0"
        ).fetchone()
        copies = -(-samples // hits)
        for copy in range(1, copies):
            db.execute(
                "INSERT INTO sample (time, weight, thread, event, stack, cpu, hits)"
                " SELECT time + ?, weight, thread, event, stack, cpu, hits FROM sample WHERE id <= ?",
                (copy * duration, rows),
            )
        db.execute("UPDATE run SET duration = duration * ?, charged = charged * ?", [copies] * 2)
        db.execute("UPDATE thread SET ended = ended + ?", [(copies - 1) * duration])
