"""rec and ana beside perf, on CPython."""

import statistics
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from operator import attrgetter

from tools.bench.bench import Bench, Failure, median, megabytes, progress, seconds, time_worked
from tools.table import format_table

FAST_RATE = 10000
DEFAULT_RATE = 1000
SECONDS = 7
REC = "rec -q"
PERF_RECORD = "perf record -q --call-graph dwarf"
PERF_REPORT = "perf report --stdio --children -g none"

Row = tuple[str, str, str, str, str, str]


def compared(what: str, ours: float, perf: float, show: Callable[[float], str], goal: int) -> Row:
    if ours <= 0:
        return what, show(ours), show(perf), "", f"{goal}x", "lost in noise"
    ratio = perf / ours
    return what, show(ours), show(perf), f"{ratio:.1f}x", f"{goal}x", _verdict(ratio >= goal)


def _verdict(met: bool) -> str:
    return "met" if met else "missed"


class Peer:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.notes: list[str] = []

    @cached_property
    def workload(self) -> str:
        return self.bench.cpython(SECONDS)

    @cached_property
    def recordings(self) -> tuple[str, str]:
        bench = self.bench
        bench.run(f"{REC} -F {FAST_RATE} -o python.db -- {self.workload}")
        bench.run(f"{PERF_RECORD} -F {FAST_RATE} -o python.data -- {self.workload}")
        if not any(row["function"].startswith("_PyEval") and row["line"] for row in self._lines()):
            raise Failure(f"{bench.python} has no debug information; install it, or set PYTHON")
        ours = bench.ask("python.db", "--summary")["samples"]
        stats = bench.run("perf report -i python.data --stats").output
        perf = stats.partition("SAMPLE events:")[2].split()[0]
        self.notes.append(f"At {FAST_RATE} Hz rec took {ours} samples and perf {perf}.")
        return "python.db", "python.data"

    def _lines(self) -> list[dict[str, str]]:
        return list(self.bench.ask("python.db", "--lines"))

    def report(self, inline: bool) -> Iterator[Row]:
        experiment, data = self.recordings
        ours, perf = self.bench.alternate(
            f"ana {experiment} --functions {'' if inline else '--no-inline'}",
            f"{PERF_REPORT} -i {data} {'--inline' if inline else '--no-inline'}",
        )
        what = "report with inlines" if inline else "report without inlines"
        wall, peak = attrgetter("wall"), attrgetter("peak_bytes")
        yield compared(what, median(ours, wall), median(perf, wall), seconds, 50 if inline else 100)
        if not inline:
            yield compared("  its memory", median(ours, peak), median(perf, peak), megabytes, 5)

    def size(self) -> Iterator[Row]:
        ours, perf = map(self.bench.size, self.recordings)
        yield compared("file size", ours, perf, megabytes, 100)
        self.bench.run(f"{PERF_RECORD} -z -F {FAST_RATE} -o packed.data -- {self.workload}")
        yield compared("  against perf -z", ours, self.bench.size("packed.data"), megabytes, 4)

    def cpu(self) -> Iterator[Row]:
        ticks, *recorders = self.bench.alternate(*self._recorders(FAST_RATE))
        ours, perf = (
            statistics.median(run.cpu - base.cpu for run, base in zip(runs, ticks))
            for runs in recorders
        )
        used = sorted(run.cpu for run in ticks)
        self.notes.append(
            f"Under unread interrupts at {FAST_RATE} Hz the target used"
            f" {seconds(used[0])} to {seconds(used[-1])} of CPU."
        )
        yield compared("CPU above unread interrupts", ours, perf, seconds, 2)

    def start(self) -> Iterator[Row]:
        runs = self.bench.alternate(
            f"{REC} -o true.db -- true", f"{PERF_RECORD} -F {DEFAULT_RATE} -o true.data -- true"
        )
        ours, perf = (median(side, attrgetter("wall")) for side in runs)
        yield compared("recording true", ours, perf, seconds, 20)

    def slowdown(self) -> Iterator[Row]:
        alone, *others = self.bench.alternate(self.workload, *self._recorders(DEFAULT_RATE))
        ticks, ours, perf = (
            statistics.median(time_worked(a) / time_worked(b) - 1 for a, b in zip(runs, alone))
            for runs in others
        )
        times = sorted(map(time_worked, alone))
        self.notes.append(
            f"Unread interrupts at {DEFAULT_RATE} Hz slow the target by {ticks:.1%}."
            f" Its runs alone differ by {times[-1] / times[0] - 1:.1%}."
        )
        yield "target's slowdown", f"{ours:.1%}", f"{perf:.1%}", "", "1.5%", _verdict(ours <= 0.015)

    def _recorders(self, rate: int) -> list[str]:
        return [
            f"ticks {rate} {self.workload}",
            f"{REC} -F {rate} -o cost.db -- {self.workload}",
            f"{PERF_RECORD} -F {rate} -o cost.data -- {self.workload}",
        ]


def run(bench: Bench) -> Iterator[str]:
    peer = Peer(bench)
    measurements: dict[str, Callable[[], Iterator[Row]]] = {
        "report": partial(peer.report, inline=False),
        "inline": partial(peer.report, inline=True),
        "size": peer.size,
        "cpu": peer.cpu,
        "start": peer.start,
        "slowdown": peer.slowdown,
    }
    rows: list[Row] = []
    for name, measure in measurements.items():
        if bench.wants("peer", name):
            progress(f"peer/{name}")
            rows += measure()
    if rows:
        table = format_table([("", "recana", "perf", "ratio", "goal", ""), *rows], "<>>>><")
        yield "\n".join([table, *peer.notes])
