#!/usr/bin/env python3
"""Judges random files with `ana --listing` and with gprofng's own acct.pm, and compares the tables,
the discrepancies, the gprofng commands and the exit codes. Arguments: [CASES [SEED]].

The cases keep clear of the faults of acct.pm that doc/accuracy.md lists."""

import collections
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# Range and limit in percent. Values are made in thousandths, so that a boundary is hit exactly.
TIMES = {"Total": (200, 3), "Cpu": (500, 10), "Cycles": (500, 10), "Cycles1": (500, 10),
         "Sync": (500, 3)}
NAMES = ["alpha", "Beta", "gamma_2", "_delta", "ns::run", "Routine.add_int", "z", "main",
         "a_rather_long_function_name", "<Truncated-stack>"]

# One perl for all cases. It forks for each, since acct.pm keeps state and may exit.
DRIVER = r"""
require "acct.pm";
while (<STDIN>) {
    my ($folder, $average, $nojava, @time_columns) = split;
    if (!fork) {
        chdir $folder or die;
        open STDOUT, ">/dev/null"; open STDERR, ">/dev/null"; close STDIN;
        $ENV{NOJAVA} = $nojava;
        acct::readAcct("p.acct", @time_columns);
        acct::read_er_print_out("p.list", -1);
        acct::createDiff();
        acct::createDiff2AVG() if $average;
        exit acct::set_retVal(0);
    }
    wait;
    syswrite STDOUT, ($? >> 8) . "\n";
}
"""


class Case:
    def __init__(self, rng):
        self.rng = rng
        self.average = rng.random() < 0.1
        self.nojava = rng.random() < 0.1
        self.faulty = rng.choice([0, 0, 0.1, 0.3, 1])  # the share of cells near or past a boundary
        kinds = ["Cpu", "Cycles"] if self.average else [*TIMES, "Count"]
        self.kinds = [rng.choice(kinds) for _ in range(rng.randint(1, 4))]
        self.columns = rng.sample(range(len(self.kinds) + 1), len(self.kinds))  # in the listing
        self.acct, self.listing, self.rules, self.names = [], [], [], []
        self.calls = None
        self.add_comparisons()
        self.add_total()
        for name in rng.sample(NAMES, rng.randint(1, 6)):
            self.add_function(name)
        if not self.average and rng.random() < 0.15:
            self.add_calls()

    def chance(self, share):
        return self.rng.random() < share

    def add_comparisons(self):
        for index, (kind, column) in enumerate(zip(self.kinds, self.columns)):
            label = self.rng.choice(["", "", ", Mine", r", two\swords", ", a_label_of_over_16_letters"])
            self.rules.append(f"{kind}, {index + 1},{column}{label}")
        if self.chance(0.01):
            self.rules.append("Wall, 1, 1")
        if self.chance(0.3):
            self.rules.insert(0, "  # a comment, = too\n")

    def spell(self, kind, value):
        if kind == "Count":
            return str(value)
        if value == 0 and self.chance(0.5):
            return "0."
        digits = self.rng.choice(["", "", "", "5", "49", "51"])  # to be rounded away
        return f"{value / 1000:.3f}{digits}"

    def list_row(self, name, values):
        row = ["0."] * (len(self.kinds) + 1)
        for kind, column, value in zip(self.kinds, self.columns, values):
            row[column] = self.spell(kind, value)
        self.listing.append("  ".join(row) + "   " + name)

    def acct_row(self, name, values):
        flag = "Y" if not self.average and self.chance(0.15) else "X"
        self.acct.append(f"{flag}  " + " ".join(map(self.spell, self.kinds, values)) + f"  {name}")

    def add_total(self):
        total = self.rng.choice([0, 10_000, 20_000, 40_000, 1_000_000])
        self.list_row("<Total>", [total or (0 if kind == "Count" else 1000) for kind in self.kinds])
        if self.chance(0.4):
            unknown = self.rng.choice([0, 10, 100, total // 200, 900]) + self.rng.randint(0, 1)
            self.list_row("<Unknown>", [0 if k == "Count" else unknown for k in self.kinds])
        if not self.average and self.chance(0.5):
            self.acct_row("<Unknown>", [0] * len(self.kinds))

    def pair(self, kind):
        """A program's figure and the profile's."""
        rng = self.rng
        if kind == "Count":
            own = rng.choice([0, 1, 150, 2**31, rng.randrange(10**12)])
            return own, own + (rng.randint(0, 1) if self.chance(self.faulty) else 0)
        span, limit = TIMES[kind]
        own = rng.choice([0, 50, span, span + 1, span * 100 // limit, 20_000, 100_000,
                          rng.randrange(3000), rng.randrange(60_000)])
        if self.chance(0.01):
            return -rng.randint(1, 20), 0
        if not self.chance(self.faulty):
            return own, max(0, own + rng.randint(-60, 60))
        gap = rng.choice([span, own * limit // 100, own * (limit * 100 - 5) // 10_000, own, 50,
                          rng.randrange(5000)])
        return own, max(0, own + rng.choice([-1, 1]) * (gap + rng.randint(-1, 1)))

    def split(self, values):
        first = [self.rng.randint(0, max(value, 0)) for value in values]
        return first, [value - part for value, part in zip(values, first)]

    def add_function(self, name):
        self.names.append(name)
        own, seen = zip(*map(self.pair, self.kinds))
        for values in self.split(own) if self.chance(0.2) else [own]:
            self.acct_row(name, values)
        form = "plain" if self.average else self.rng.choice(
            ["plain"] * 4 + ["twice", "overloads", "sum", "difference"] + ["absent"] * (self.faulty > 0))
        first, second = self.split(seen)
        if form == "plain":
            self.list_row(name, seen)
        elif form == "twice":
            self.list_row(name, first)
            self.list_row(name, second)
        elif form == "overloads":
            self.list_row(name + "(int, char*)", first)
            self.list_row(name + "()", second)
        elif form == "sum":
            self.rules.append(rf"{name} = {name}_a + gone + {name}\sb")
            self.list_row(name + "_a", first)
            self.list_row(name + " b", second)
        elif form == "difference":
            self.rules.append(f"{name}={name} + -{name}_b")
            self.list_row(name, [value + part for value, part in zip(seen, first)])
            self.list_row(name + "_b", first)

    def add_calls(self):
        callers = ["main_"] if self.chance(0.8) else []
        callees = [name for name in self.names if name[0] == "<" or self.chance(0.85)]
        rows = callers + [self.rng.choice(["MAIN", "*MAIN"])] + callees
        self.calls = "Attr.  Name\nCPU\n sec.  %\n" + "".join(f"1.000 50.00  {r}\n" for r in rows)

    def write(self, folder):
        folder.mkdir()
        self.rng.shuffle(self.acct)
        titles = " ".join(f"C{index}" for index in range(len(self.kinds)))
        (folder / "p.acct").write_text(f"MHz: 2400\nX {titles} Name\n" + "\n".join(self.acct) + "\n")
        (folder / "p.list").write_text("Functions\n\n" + "\n".join(self.listing) + "\n\n")
        (folder / "rules.txt").write_text("\n".join(self.rules) + "\n")
        if self.calls:
            (folder / "caller_callee.out").write_text(self.calls)


def outcome(folder, status):
    def lines(name):
        path = folder / name
        return path.read_text().splitlines() if path.exists() else []

    if status == 86:
        return {"status": status}
    # Against the average, acct.pm puts a row's labels on one line, and asks only for `fsingle`.
    cells = [line.split("/ ", 1) for line in lines("discrepancy.out")]
    return {
        "status": status,
        "table": [line for line in lines("diff.out") if "| Compare the" not in line
                  and "| In each pair" not in line],
        "discrepancies": [(name, word) for name, labels in cells for word in labels.split()],
        "commands": {line for line in lines("erp_fsingle.scr") if line.startswith("fsingle")},
    }


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1200
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 1
    ana = Path(os.environ.get("BUILD", "build"), "ana").resolve()
    if not shutil.which("perl"):
        print("skipped: perl is not installed")
        return 77
    environment = {k: v for k, v in os.environ.items() if k not in ("ACCT_FILTER", "NOJAVA")}
    statuses = collections.Counter()
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary)
        unpacked = subprocess.run(["tools/gnu-suite", top / "gnu"], check=False).returncode
        if unpacked:
            return unpacked
        with subprocess.Popen(["perl", "-I", top / "gnu/lib", "-e", DRIVER], text=True, bufsize=1,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as perl:
            for number in range(count):
                case, folder = Case(random.Random(f"{seed}/{number}")), top / str(number)
                case.write(folder)
                times = [index + 1 for index, kind in enumerate(case.kinds) if kind != "Count"]
                print(folder, int(case.average), int(case.nojava), *times, file=perl.stdin)
                run = subprocess.run(
                    [ana, "--listing", "p.list", "--acct", "p.acct", "--out-dir", "ours"]
                    + ["--average"] * case.average, cwd=folder, capture_output=True, text=True,
                    env={**environment, "NOJAVA": str(int(case.nojava))}, check=False)
                theirs = outcome(folder, int(perl.stdout.readline()))
                ours = outcome(folder / "ours", run.returncode)
                if ours != theirs:
                    print(f"case {number} of seed {seed} differs", run.stderr, *case.rules,
                          *case.acct, *case.listing, case.calls, sep="\n")
                    for key in theirs:
                        if ours.get(key) != theirs[key]:
                            print(f"{key}:\nacct.pm {theirs[key]}\nana     {ours.get(key)}")
                    return 1
                statuses[run.returncode] += 1
    print(f"{count} cases agree; exit codes: {dict(sorted(statuses.items()))}")
    return 0 if set(statuses) == {0, 84, 85, 86, 87, 88, 94, 103} else 1


if __name__ == "__main__":
    sys.exit(main())
