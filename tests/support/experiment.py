"""Writes experiments for script tests, as builder.h does for those in C."""

import json
import os
import sqlite3
import subprocess
from pathlib import Path

ANA = Path(os.environ.get("BUILD", "build")).resolve() / "ana"
CPU, RUNNABLE, BLOCKED, LOCK, FAULTS = range(1, 6)
MILLISECOND = 1_000_000


def ana(*arguments, status=0):
    done = subprocess.run([ANA, *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout


def functions_of(*arguments):
    """ana's own figures, by name."""
    return {row["name"]: row for row in json.loads(ana(*arguments, "--functions", "--format=json"))}


class Experiment:
    """A context manager. Every function is in one program, which is gone."""

    def __init__(self, path, command="prog", host="host", rank=-1, started=1_700_000_000):
        assert not Path(path).exists()
        self.db = sqlite3.connect(path)
        self.db.executescript("PRAGMA application_id = 0x52434e41; PRAGMA user_version = 1;"
                              "PRAGMA synchronous = OFF;" + Path("format/schema.sql").read_text())
        self.add("run", mode="sample", command=command, host=host, rank=rank, arch="x86_64",
                 kernel="", version="", cpus=2, mhz=0, started=started * 10**9, duration=0,
                 charged=0, status=0, finished=1)
        for role, name in enumerate(["cpu", "runnable", "blocked", "lock"], 2):
            self.add("event", name=name, role=role, period=MILLISECOND * (name == "cpu"), scale=1)
        self.add("event", name="faults", role=0, period=1, scale=1)
        self.add("object", kind=0, path="/no/such/prog", identity="", stripped=0)
        self.frames, self.stacks, self.samples = {}, {}, []
        self.start_thread("prog")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.db.executemany("INSERT INTO stack (parent, frame) VALUES (?, ?)", self.stacks)
        self.db.executemany("INSERT INTO sample (time, weight, thread, event, stack, cpu, hits)"
                            " VALUES (?, ?, ?, ?, ?, 0, 1)", self.samples)
        self.db.execute("UPDATE run SET duration = (SELECT ifnull(max(time), 0) FROM sample)")
        self.db.commit()
        self.db.close()

    def add(self, table, **row):
        return self.db.execute(f"INSERT INTO {table} ({', '.join(row)})"
                               f" VALUES ({', '.join('?' * len(row))})", [*row.values()]).lastrowid

    def start_thread(self, name):
        """The samples to come are of a new process, whose time starts at 0."""
        process = self.add("process", pid=100 + len(self.samples), name=name)
        self.thread = self.add("thread", process=process, tid=100 + len(self.samples), name=name,
                               started=0, ended=0)
        self.now = 0

    def call(self, parent, name):
        """The id of a stack."""
        if name not in self.frames:
            address = 16 * (len(self.frames) + 1)
            symbol = self.add("symbol", object=1, address=address, size=16, name=name)
            self.frames[name] = self.add("frame", kind=1, object=1, symbol=symbol, address=address,
                                         other=0)
        return self.stacks.setdefault((parent, self.frames[name]), len(self.stacks) + 1)

    def sample(self, stack, event=CPU, weight=MILLISECOND):
        self.now += weight * (event != FAULTS)
        self.samples.append((self.now, weight, self.thread, event, stack))

    def spend(self, names, count, event=CPU, weight=MILLISECOND):
        stack = None
        for name in names:
            stack = self.call(stack, name)
        for _ in range(count):
            self.sample(stack, event, weight)
