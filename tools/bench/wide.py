"""Every recording mode, report and export, timed on inputs of many kinds and sizes."""

import shlex
import shutil
from collections.abc import Iterator
from operator import attrgetter

from tools.bench import inputs
from tools.bench.bench import Bench, Failure, median, megabytes, progress, seconds
from tools.bench.peer import FAST_RATE, PERF_RECORD, PERF_REPORT, REC
from tools.table import format_table

# What goes before the input's command.
MODES = {
    "alone": "",
    "rec": f"{REC} -o mode.db --",
    "perf-record": f"{PERF_RECORD} -F 1000 -o mode.data --",
    "rec-10kHz": f"{REC} -F {FAST_RATE} -o mode.db --",
    "rec-event": f"{REC} -e page-faults -o mode.db --",
    "rec-all": f"{REC} -a -o mode.db --",
    "count": f"{REC} --count -o mode.db --",
    "count-bpf": f"{REC} --count --bpf-counters -o mode.db --",
    "probe": f"{REC} --probe exit@libc.so.6 -o mode.db --",
    "exact": f"{REC} --exact -o mode.db --",
}

# {hot} is the function with the most time of its own.
REPORTS = {
    "default": "",
    "no-inline": "--functions --no-inline",
    "json": "--functions --format json",
    **{name: f"--{name}" for name in "summary functions lines pcs tree threads objects".split()},
    **{name: f"--{name}" for name in ("mix", "segments")},
    **{name: f"--{name} {{hot}}" for name in ("callers", "source", "disasm")},
    "diff": "--diff input.db",
    "acct": "--acct hot.acct",
    "html": "--html report.out",
    **{name: f"--export {name} -o report.out" for name in ("folded", "pprof", "firefox", "table")},
    "archive": "--archive",
}

Row = tuple[str, str, str, str, str, str]
HEADER = ("wall", "CPU", "memory", "output", "")


def timed(bench: Bench, name: str, command: str) -> Row:
    progress(name)
    try:
        [runs] = bench.alternate(command)
    except Failure as failure:
        return name, "", "", "", "", str(failure).replace(f" from {command}", "")
    wall, cpu, peak = (median(runs, attrgetter(key)) for key in ("wall", "cpu", "peak_bytes"))
    outputs = [name for name in ("mode.db", "mode.data", "report.out") if name in command]
    size = megabytes(bench.size(outputs[0])) if outputs else ""
    return name, seconds(wall), seconds(cpu), megabytes(peak), size, ""


def hottest(bench: Bench) -> str:
    """Also writes an accounting file in which that function has the time that it was given."""
    rows = [row for row in bench.ask("input.db", "--functions") if not row["name"].startswith("<")]
    hot = max(rows, key=lambda row: float(row["excl_cpu"]))
    (bench.folder / "hot.acct").write_text(f"X CPU Name\nX {hot['incl_cpu']:.6f} {hot['name']}\n")
    return str(hot["name"])


def reports(bench: Bench, names: list[str]) -> Iterator[Row]:
    hot = shlex.quote(hottest(bench))
    for name in names:
        yield timed(bench, name, f"ana input.db {REPORTS[name].format(hot=hot)}")


def on_program(bench: Bench, program: str) -> Iterator[Row]:
    modes = [name for name in MODES if bench.wants("wide", program, "modes", name)]
    names = [name for name in REPORTS if bench.wants("wide", program, "reports", name)]
    with_perf = bench.wants("wide", program, "reports", "perf-report")
    if not (modes or names or with_perf):
        return
    command = inputs.COMMANDS[program](bench)
    for mode in modes:
        yield timed(bench, mode, f"{MODES[mode]} {command}")
    if names:
        bench.run(f"{REC} -o input.db -- {command}")
        yield from reports(bench, names)
    if with_perf:
        bench.run(f"{MODES['perf-record']} {command}")
        shutil.move(bench.folder / "mode.data", bench.folder / "input.data")
        yield timed(bench, "perf-report", f"{PERF_REPORT} -i input.data")


def on_samples(bench: Bench, size: str) -> Iterator[Row]:
    names = [name for name in REPORTS if bench.wants("wide", size, "reports", name)]
    if not names:
        return
    seed = bench.folder / "seed.db"
    if not seed.exists():
        bench.run(f"{REC} -F {FAST_RATE} -o {seed.name} -- {bench.cpython(3)}")
    inputs.stretch(seed, bench.folder / "input.db", bench.scaled(inputs.SAMPLE_COUNTS[size]))
    yield from reports(bench, names)


def run(bench: Bench) -> Iterator[str]:
    for name in [*inputs.COMMANDS, *inputs.SAMPLE_COUNTS]:
        (bench.folder / "input.db").unlink(missing_ok=True)
        rows: list[Row] = []
        try:
            for row in (on_program if name in inputs.COMMANDS else on_samples)(bench, name):
                rows.append(row)
        except Failure as failure:
            rows.append(("", "", "", "", "", str(failure)))
        if not rows:
            continue
        if (bench.folder / "input.db").exists():
            name += f", {bench.ask('input.db', '--summary')['samples']} samples"
        yield format_table([(name, *HEADER), *rows], "<>>>><")
