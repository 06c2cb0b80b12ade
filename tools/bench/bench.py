"""What both parts of the benchmark share: a folder in which shell commands are run and timed."""

import json
import math
import os
import shlex
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tools import process
from tools.process import Finished
from tools.selection import selected

SOURCE = Path(__file__).resolve().parents[2]
PROGRAMS = SOURCE / "tools" / "bench" / "programs"


class Failure(Exception):
    """A command failed, so there is nothing to time."""


@dataclass
class Bench:
    build: Path
    folder: Path
    python: str
    scale: float  # of every input's length
    repeats: int
    limit: float
    filter: Sequence[str]

    def wants(self, *parts: str) -> bool:
        return selected(parts, self.filter)

    def scaled(self, count: float) -> int:
        return math.ceil(count * self.scale)

    def run(self, command: str) -> Finished:
        """Runs words, not shell text, so that no shell's start is timed."""
        env = process.clean_environment() | {
            "PATH": f"{self.build}:{self.build / 'bench'}:{os.environ['PATH']}",
            "PERF_BUILDID_DIR": str(self.folder / "perf-cache"),
            "DEBUGINFOD_URLS": "",
            "CCACHE_DISABLE": "1",
            "PYTHONHASHSEED": "0",
        }
        words = shlex.split(command)
        if "-o" in words:
            # Deleting the last run's output is no part of this one.
            (self.folder / words[words.index("-o") + 1]).unlink(missing_ok=True)
        try:
            finished = process.run(words, self.limit, self.folder, env)
        except FileNotFoundError as error:
            raise Failure(f"{error.filename} is not installed") from None
        if finished.code:
            raise Failure(f"exit {finished.code} from {command}: {finished.last_line}")
        return finished

    def alternate(self, *commands: str) -> list[list[Finished]]:
        """Each command's runs. They take turns, so that a slow minute hits all of them alike."""
        rounds = [[self.run(command) for command in commands] for _ in range(self.repeats)]
        return [list(runs) for runs in zip(*rounds)]

    def ask(self, experiment: str, report: str) -> Any:
        self.run(f"ana {experiment} {report} --format json -o answer.json")
        return json.loads((self.folder / "answer.json").read_text())

    def size(self, name: str) -> int:
        return (self.folder / name).stat().st_size

    def cpython(self, seconds: float) -> str:
        """A command that works for about this long, at a scale of 1."""
        return self._varied(self.scaled(seconds / self._seconds_per_round))

    def _varied(self, rounds: int) -> str:
        return shlex.join([self.python, str(PROGRAMS / "varied.py"), str(rounds)])

    @cached_property
    def _seconds_per_round(self) -> float:
        return time_worked(self.run(self._varied(3))) / 3


def time_worked(run: Finished) -> float:
    """The time that varied.py took by its own clock."""
    return float(run.output.partition("worked for ")[2].split()[0])


def median(runs: Sequence[Finished], figure: Callable[[Finished], float]) -> float:
    return statistics.median(map(figure, runs))


def seconds(value: float) -> str:
    return f"{value * 1000:.1f} ms" if abs(value) < 1 else f"{value:.2f} s"


def megabytes(value: float) -> str:
    return f"{value / 1e6:.{2 if value < 1e7 else 0}f} MB"


def progress(text: str) -> None:
    print(f"  {text}", file=sys.stderr, flush=True)
