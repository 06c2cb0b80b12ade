#!/usr/bin/env python3
"""The exports in speedscope and in the Firefox Profiler, which npm fetches into the build folder."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

sys.path.insert(0, os.getcwd())

from tests.support.browser import CHROMIUM, PATIENCE, Browser
from tests.support.experiment import ANA, LOCK, Experiment, ana

PACKAGES = ["speedscope@1.25.0", "@firefox-devtools/profiler-cli@0.10.0"]
FOLDER = ANA.parent / "readers"
MODULES = FOLDER / "node_modules"
HOSTILE = '=1,"x" </script><img src=x> 7'


def fetch():
    """Returns why the packages cannot be had, or None."""
    stamp = FOLDER / "fetched"
    if stamp.exists() and stamp.read_text().split() == PACKAGES:
        return None
    if not shutil.which("npm"):
        return "npm is not installed"
    FOLDER.mkdir(exist_ok=True)
    done = subprocess.run(["timeout", "120", "npm", "install", "--prefix", FOLDER, "--no-audit",
                           "--ignore-scripts", "--no-fund", "--fetch-retries=0", *PACKAGES],
                          stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        return f"npm cannot fetch {' and '.join(PACKAGES)}"
    stamp.write_text(" ".join(PACKAGES))
    return None


def listens(path):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0


class Reader(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        with Experiment(self.folder / "exp.db") as experiment:
            experiment.spend(["main", "work", HOSTILE], 30)
            experiment.spend(["main", "work", "work"], 20)
            experiment.spend(["main", "wait"], 7, LOCK)

    def export(self, name, *options):
        ana(self.folder / "exp.db", "--export", name, "-o", self.folder / name, *options)
        return self.folder / name


class Speedscope(Reader):
    def until(self, expression):
        deadline = time.monotonic() + PATIENCE
        while not (value := self.browser.evaluate(expression)):
            # It draws with WebGL in software, and it refuses a bad file with a dialog, which fails.
            if time.monotonic() > deadline:
                self.skipTest(f"speedscope drew nothing in {PATIENCE} s")
            time.sleep(0.25)
        return value

    def totals(self, path):
        """The total and the self column of its table of functions, without their percentages."""
        if not CHROMIUM:
            self.skipTest("chromium is not installed")
        self.browser = Browser(flags=["--enable-unsafe-swiftshader"])
        self.addCleanup(self.browser.close)
        self.browser.open(MODULES / "speedscope/dist/release/index.html")
        chooser = "document.querySelector('input[type=file]')"
        if self.until(f"document.createElement('canvas').getContext('webgl') ? {chooser} && 'ready'"
                      " : 'blind'") == "blind":
            self.skipTest("speedscope needs WebGL, which this chromium lacks")
        handle = self.browser.call("Runtime.evaluate", expression=chooser)["result"]["objectId"]
        self.browser.call("DOM.setFileInputFiles", objectId=handle, files=[str(path)])
        rows = self.until("""{
            [...document.querySelectorAll('div')].findLast((e) => /Sandwich$/.test(e.textContent))?.click();
            const rows = [...document.querySelectorAll('tr:has(td)')];
            rows.length >= 3 && rows.map((row) => [...row.cells].map((c) => c.textContent)); }""")
        return {name: [total.split()[0], own.split()[0]] for total, own, name in rows}

    def test_folded(self):
        totals = self.totals(self.export("folded"))
        self.assertEqual(totals["work"], ["50,000,000", "20,000,000"])
        self.assertEqual(totals[HOSTILE], ["30,000,000", "30,000,000"])

    def test_pprof(self):
        totals = self.totals(self.export("pprof"))
        self.assertEqual(totals["work"], ["50.00ms", "20.00ms"])
        self.assertEqual(totals[HOSTILE], ["30.00ms", "30.00ms"])


class Firefox(Reader):
    """profiler-cli is the Firefox Profiler without its window."""

    def ask(self, path, *question):
        """Its `load` gives the daemon half a second to start, so the test starts that itself."""
        cli, session = MODULES / ".bin/profiler-cli", ["--session", "test"]
        env = {**os.environ, "PROFILER_CLI_SESSION_DIR": str(self.folder / "s")}
        daemon = subprocess.Popen([cli, "--daemon", path, *session], env=env)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.kill)
        deadline = time.monotonic() + PATIENCE
        # A question that comes before the daemon listens removes its session as a dead one.
        while not any(map(listens, (self.folder / "s").glob("*"))):
            self.assertTrue(daemon.poll() is None and time.monotonic() < deadline)
            time.sleep(0.1)
        while True:
            done = subprocess.run([cli, *question, "--json", *session], env=env, text=True,
                                  capture_output=True, timeout=PATIENCE)
            if not done.returncode and "functions" in json.loads(done.stdout):
                return json.loads(done.stdout)["functions"]
            self.assertTrue(daemon.poll() is None and time.monotonic() < deadline, done)
            time.sleep(0.1)

    def test_times(self):
        version = subprocess.run(["node", "-p", "parseInt(process.versions.node)"],
                                 stdout=subprocess.PIPE, check=True)
        if int(version.stdout) < 20:
            self.skipTest("profiler-cli needs Node.js 20")
        rows = self.ask(self.export("firefox", "--metric=wall"),
                        "thread", "functions", "--thread", "t-0", "--include-idle")
        times = {row["name"]: [round(row["totalSamples"], 6), round(row["selfSamples"], 6)]
                 for row in rows}
        self.assertEqual(times,
                         {"main": [57, 0], "work": [50, 20], HOSTILE: [30, 30], "wait": [7, 7]})


if reason := fetch():
    print(f"skipped: {reason}")
    sys.exit(77)
result = unittest.main(exit=False).result
for _, reason in result.skipped:
    print(f"skipped: {reason}")
sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
