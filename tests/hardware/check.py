#!/usr/bin/env python3
"""Judges what record.sh recorded: check.py [--emulated] ANA FOLDER...

On the emulated machine every instruction takes one cycle and one nanosecond, so more is known.
"""

import json
import re
import subprocess
import sys
from pathlib import Path


class Skip(Exception):
    pass


class Results:
    def __init__(self, ana, folder, emulated):
        self.program, self.folder, self.emulated = Path(ana).resolve(), Path(folder), emulated

    def text(self, name):
        return (self.folder / name).read_text()

    def ana(self, name, *arguments):
        log = self.text(f"{name}.log")
        assert "rec exited" not in log, log
        run = subprocess.run([self.program, f"{name}.db", *arguments], cwd=self.folder,
                             capture_output=True, text=True)
        assert run.returncode == 0, f"ana exited with {run.returncode}\n{run.stdout}{run.stderr}"
        return run.stdout

    def report(self, name, *arguments):
        return json.loads(self.ana(name, *arguments, "--format", "json"))

    def rows(self, name, *arguments, key="name"):
        return {row[key]: row for row in self.report(name, *arguments)}

    def check_cycles(self, cycles, instructions):
        if self.emulated:
            near(cycles, instructions, 0.001)
        assert instructions / 10 < cycles < instructions * 10, cycles

    def stacks(self, name, metric):
        lines = self.ana(name, "--export", "folded", "--metric", metric).splitlines()
        return [line.rsplit(" ", 1)[0].split(";") for line in lines]


def near(value, expected, share):
    assert abs(value - expected) <= share * expected, f"{value} is not {expected} within {share:%}"


def check_loop_of_known_length(results):
    empty, loop = results.rows("empty", "--counters"), results.rows("loop", "--counters")
    counts = {name: loop[name]["value"] - empty[name]["value"] for name in loop}
    near(counts["instructions:u"], 40_000_000, 0.001 if results.emulated else 0.02)
    results.check_cycles(counts["cycles:u"], 40_000_000)
    near(loop["instructions:u"]["ratio"],
         loop["instructions:u"]["value"] / loop["cycles:u"]["value"], 0.001)
    return f"{counts['instructions:u']:,} instructions, {counts['cycles:u']:,} cycles"


def check_counts_of_children(results):
    rows = results.report("family", "--counters", "--per-thread")
    children = [row["value"] for row in rows if row["thread"] == "known"]
    if "does not tell the counts of threads" in results.text("family.log"):
        assert not children and sum(row["value"] for row in rows) > 30_000_000, rows
        return "only their sum on this kernel, and rec says so"
    assert len(children) == 2, rows
    near(children[1] - children[0], 10_000_000, 0.05)
    return f"{children[0]:,} and {children[1]:,} instructions"


def check_multiplexed_counts(results):
    rows = results.report("crowd", "--counters")
    assert all(row["scaled"] for row in rows), rows
    values = [row["value"] for row in rows if row["value"] is not None]
    assert values and "scaled from" in results.text("crowd.log")
    if results.emulated:
        assert len(values) == len(rows)
        for value in values:
            near(value, 200_000_000, 0.05)
    return f"{min(values):,} to {max(values):,} for 200,000,000"


def check_bpf_sums(results):
    log = results.text("summed.log")
    if results.emulated and results.folder.name == "user":
        assert "no permission to count with BPF" in log, log
        return "refused, with the reason"
    if not results.emulated and "rec exited" in log and "BPF" in log:
        raise Skip(log.splitlines()[0])
    rows = results.rows("summed", "--counters")
    assert rows["summed"]["source"] == "bpf"
    near(rows["summed"]["value"], rows["plain"]["value"], 0.02)
    return f"{rows['summed']['value']:,} summed, {rows['plain']['value']:,} plain"


def check_sampled_cycles(results):
    rows = results.rows("shares")
    heavy, light = rows["heavy"]["incl_cycles:u"], rows["light"]["incl_cycles:u"]
    near(heavy / light, 3, 0.03 if results.emulated else 0.3)
    for stack in results.stacks("shares", "cycles:u"):
        assert "spin" not in stack or stack[-3:-1] in (["main", "heavy"], ["main", "light"]), stack
    return f"heavy : light = {heavy / light:.3f}"


def check_hard_frames(results):
    stacks = results.stacks("frames", "cycles:u")
    for stack in stacks:
        ours = any(re.search("^in_|^spin$|^light$|clock_gettime|vdso", name) for name in stack)
        assert not ours or (stack[0] == "_start" and "main" in stack), stack
    for function in "in_signal", "in_vdso", "in_alloca", "in_short_calls":
        assert any(function in stack for stack in stacks), f"no sample in {function}"
    for stack in stacks:
        assert "handler" not in stack or {"main", "in_signal", "raise"} <= set(stack), stack
        assert "light" not in stack or "in_short_calls" in stack, stack
    assert any("vdso" in row["object"] for row in results.report("frames"))
    return f"{len(stacks)} distinct stacks"


def check_fence(results):
    labels = ",".join(f"fence_{n}" for n in range(5))
    rows = results.report("fence", "--ranges", labels, "--metric", "cycles:u", "--expect-even")
    return "samples " + ", ".join(str(row["samples"]) for row in rows)


def check_cycles_rule(results):
    counts = results.rows("synprog", "--counters")
    mhz, seconds = 1000, 0.004
    if not results.emulated:
        mhz, seconds = round(1000 * counts["cycles"]["value"] / counts["task-clock"]["value"]), 0.15
    (results.folder / "stated.acct").write_text(f"MHz: {mhz}\n" + results.text("synprog.acct"))
    (results.folder / "rules.txt").write_text(
        f"Cycles, 2, cycles\nCycles.range = {seconds}\nCycles.limit = 3%\n")
    return results.ana("synprog", "--acct", "stated.acct").splitlines()[-1]


def check_complete_stacks(results):
    summary = results.report("synprog", "--summary")
    assert summary["complete_stacks"] >= 0.99 and summary["lost"] == 0, summary
    return f"{summary['complete_stacks']:.1%} of synprog's {summary['samples']} samples"


def check_waiting_stack(results):
    rows = results.rows("waits")
    assert rows["sleeper"]["incl_wall"] > 0.05, rows["sleeper"]
    assert "clock_nanosleep" in rows or not results.emulated, list(rows)
    return f"{rows['sleeper']['incl_wall']} s under sleeper"


def check_probes_in_both_orders(results):
    totals = []
    for name in "probe-forward", "probe-backward":
        rows = results.rows(name, "--probes", key="counter")
        assert rows["instructions:u"]["calls"] == 50, rows
        near(rows["instructions:u"]["total"], 5_000_000, 0.001 if results.emulated else 0.02)
        results.check_cycles(rows["cycles:u"]["total"], 5_000_000)
        totals.append(f"{rows['instructions:u']['total']:,}")
    return " and ".join(totals) + " instructions in 50 calls"


def check_probed_faults(results):
    row = results.rows("probe-faults", "--probes", key="counter")["page-faults"]
    assert row["calls"] == 150 and abs(row["total"] - 15_000) <= 30, row
    return f"{row['calls']} calls, {row['total']:,} faults"


def check_probed_tail_call(results):
    row = results.rows("probe-tail", "--probes", key="counter")["mem:watched:w"]
    assert (row["calls"], row["unreturned"], row["total"]) == (10, 0, 30), row
    return "10 calls, 30 writes"


def check_ana_where_it_was_recorded(results):
    assert json.loads(results.text("shares.json")) == results.report("shares")
    lines = json.loads(results.text("frames-lines.json"))
    assert any(line["file"].endswith("known.c") and line["line"] for line in lines if line["file"])
    assert ("subs" if results.emulated else "spin") in results.text("spin.txt"), results.text("spin.txt")
    return "the same functions, with lines and disassembly"


def check_refusal_of_ordinary_users(results):
    if not (results.folder / "paranoid.txt").exists():
        return None
    message = results.text("paranoid.txt")
    assert "perf_event_paranoid is 3" in message and "sysctl" in message, message
    return "names the setting and the cure"


def main(arguments):
    emulated = arguments[0] == "--emulated"
    ana, *folders = arguments[emulated:]
    checks = {name: check for name, check in globals().items() if name.startswith("check_")}
    failed = False
    for folder in folders:
        results = Results(ana, folder, emulated)
        for name, check in checks.items():
            try:
                verdict, detail = "ok", check(results)
            except Skip as reason:
                verdict, detail = "skipped", reason
            except (AssertionError, KeyError, OSError, ValueError) as fault:
                verdict, detail, failed = "FAILED", f"{type(fault).__name__}: {fault}", True
            user = " (ordinary user)" if results.folder.name == "user" else ""
            if detail:
                print(f"  {verdict:8}{name[len('check_'):].replace('_', ' ')}{user}: {detail}")
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
