"""Builds, records and judges one cell at a time."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from tools import process
from tools.nightly.history import History, Trend
from tools.nightly.matrix import Cell

SOURCE = Path(__file__).resolve().parents[2]

# After these exit codes of `ana --acct` the history holds the verdict.
VERDICT_CODES = {0, 44, 84, 85, 86, 87, 88, 94, 103}

# What a shell would take for variables at the start of a command.
ASSIGNMENTS = re.compile(r"""^((?:\s*\w+=(?:[^\s'"]|'[^']*'|"[^"]*")*\s)*)""")


@dataclass(frozen=True)
class Result:
    cell: Cell
    outcome: str  # ok, failed or skipped
    verdict: str
    log: str = ""
    trend: Trend = field(default_factory=lambda: Trend([], {}))


@dataclass
class Runner:
    stage: Path  # a temporary folder, which an ordinary user can reach where the checkout is closed
    out: Path
    history: History
    limit: float
    builds: dict[Path, process.Finished] = field(default_factory=dict)

    def install(self, build: Path) -> None:
        self.stage.chmod(0o755)
        (self.stage / "bin").mkdir()
        for name in ("rec", "ana"):
            shutil.copy(build / name, self.stage / "bin")
        if (build / "libexec").is_dir():
            shutil.copytree(build / "libexec", self.stage / "bin" / "libexec")
        process.run(["chmod", "-R", "a+rX", str(self.stage)], self.limit)

    def expand(self, cell: Cell) -> list[Cell]:
        """One cell for each word that the workload's `each` command prints."""
        if not cell.workload.each or self._obstacle(cell):
            return [cell]
        listed = self._shell(cell, cell.workload.each, self.stage, as_cell=True)
        words = listed.output.split() if listed.code == 0 else []
        return [replace(cell, each=word) for word in words] or [cell]

    def run(self, cell: Cell) -> Result:
        if obstacle := self._obstacle(cell):
            return Result(cell, "skipped", obstacle)
        results = self.out / folder_of(cell)
        shutil.rmtree(results, ignore_errors=True)
        results.mkdir(parents=True)
        folder = self.stage / folder_of(cell)
        folder.mkdir(parents=True)
        if self._drops_root(cell):
            os.chown(folder, process.NOBODY, process.NOBODY)

        step, finished = self._attempt(cell, folder, results)
        verdict = finished.last_line or f"exit {finished.code}"
        judged = step == "ana" and finished.code in VERDICT_CODES
        if not judged:
            verdict = f"{step} failed with exit {finished.code}: {finished.last_line}".rstrip(": ")
        if not (judged and "--acct" in _ana_arguments(cell)):
            self.history.add(cell.label, finished.code, verdict)

        (results / "log.txt").write_text(finished.output)
        if finished.code:
            process.run(["cp", "-PRn", ".", str(results)], self.limit, folder)
        shutil.rmtree(folder, ignore_errors=True)
        outcome = "failed" if finished.code else "ok"
        return Result(cell, outcome, verdict, finished.output, self.history.trend(cell.label))

    def _attempt(self, cell: Cell, folder: Path, results: Path) -> tuple[str, process.Finished]:
        """Returns the last step that ran, and how it ended."""
        workload = cell.workload
        if workload.each and not cell.each:
            return "each=", process.Finished(1, f"{workload.each}\nit listed nothing\n")
        built = self._build(cell)
        if built.code:
            return "build", built
        _, variables, command = ASSIGNMENTS.split(workload.run, 1)
        record = f"exec env {variables} rec -q -o exp.db {workload.rec} -- {command}"
        recorded = self._shell(cell, record, folder, as_cell=True)
        if recorded.code:
            return "run", recorded
        judge = f"exec ana exp.db {_ana_arguments(cell)}"
        if "--acct" in judge:
            kept = {"out-dir": results, "history": self.history.path, "label": cell.label}
            judge += " " + shlex.join(f"--{option}={value}" for option, value in kept.items())
        return "ana", self._shell(cell, judge, folder)

    def _build_folder(self, cell: Cell) -> Path:
        return self.stage.joinpath("builds", cell.workload.name, *cell.variant)

    def _build(self, cell: Cell) -> process.Finished:
        folder = self._build_folder(cell)
        if folder not in self.builds:
            folder.mkdir(parents=True)
            self.builds[folder] = self._shell(cell, cell.workload.build, folder)
        return self.builds[folder]

    def _shell(
        self, cell: Cell, text: str, folder: Path, as_cell: bool = False
    ) -> process.Finished:
        env = process.clean_environment()
        path = f"{self.stage / 'bin'}:{self._build_folder(cell)}:{env['PATH']}"
        env |= {"PATH": path, "SRC": str(SOURCE), "EACH": cell.each, **cell.variables}
        prefix = process.AS_NOBODY if as_cell and self._drops_root(cell) else []
        return process.run([*prefix, "sh", "-c", text], self.limit, folder, env)

    @staticmethod
    def _drops_root(cell: Cell) -> bool:
        return cell.privilege == "user" and os.geteuid() == 0

    @staticmethod
    def _obstacle(cell: Cell) -> str:
        if cell.privilege == "root" and os.geteuid() != 0:
            return "it needs root"
        compiler = cell.variables.get("CC", "").split()
        if compiler and not shutil.which(compiler[0]):
            return f"{compiler[0]} is not installed"
        return ""


def folder_of(cell: Cell) -> Path:
    """Where a cell's files are, under the output folder."""
    return Path("cells", quote(cell.label.replace("/", ","), safe=",+="))


def _ana_arguments(cell: Cell) -> str:
    return cell.workload.ana or f"--acct {cell.workload.name}.acct --strict"
