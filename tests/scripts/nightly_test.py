#!/usr/bin/env python3
"""The nightly run: matrix files, trends in a constructed history, and real runs of small matrices."""

import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, os.getcwd())

from tools.nightly.history import History, drift
from tools.nightly.matrix import Matrix
from tools.nightly.page import write_page
from tools.nightly.runner import Result

BUILD = os.environ.get("BUILD", "build")
AXES = "compiler gcc CC=gcc\nlevel O0 CFLAGS=-O0\nlevel O2 CFLAGS=-O2\n"


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def matrix_file(self, text):
        path = self.folder / "matrix.txt"
        path.write_bytes(text.encode())
        return path

    def cells(self, text):
        return list(Matrix([self.matrix_file(text)]).cells())


class MatrixFiles(InFolder):
    def labels(self, text, *words):
        return [cell.label for cell in self.cells(text) if cell.matches(words)]

    def test_the_shipped_matrix_has_twelve_cells_for_each_workload(self):
        text = Path("tools/nightly/matrix.txt").read_text()
        for workload in ("synprog", "locks", "openmp", "shapes"):
            self.assertEqual(len(self.labels(text, workload)), 12)

    def test_only_a_workload_that_is_built_has_compilers_and_levels(self):
        text = AXES + "workload a run=a\nworkload b run=b build=x only='O2 user'"
        self.assertEqual(self.labels(text), ["a/root", "a/user", "b/gcc/O2/user"])

    def test_a_filter_matches_whole_parts(self):
        text = AXES + "level O2-lto\nworkload a run=a build=x"
        self.assertEqual(self.labels(text, "O2", "root"), ["a/gcc/O2/root"])
        self.assertEqual(len(self.labels(text, "O0,*lto")), 4)

    def test_a_misspelt_only_does_not_drop_a_workload(self):
        with self.assertRaisesRegex(ValueError, "workload a: .*no cell"):
            self.cells("workload a run=a only=rot")

    def test_a_file_from_windows_reads_the_same(self):
        text = AXES + "\nworkload\ta run='a 1' build=x # remark\n"
        self.assertEqual(self.cells("\ufeff" + text.replace("\n", "\r\n")), self.cells(text))

    def test_a_wrong_line_is_named(self):
        for line, cause in [
            ("a run=a", "starts with"),
            ("workload a", "needs run="),
            ("workload a run=a b", "in quotes"),
            ("workload a run=a bild=x", "no bild="),
            ("workload ../a run=a", "needs a name"),
            ("workload a run='a", "quotation"),
            ("level O2", "already"),
        ]:
            with self.assertRaisesRegex(ValueError, f"matrix.txt:4: .*{cause}"):
                self.cells(AXES + line)


class Trends(InFolder):
    def setUp(self):
        super().setUp()
        self.history = History(self.folder / "history.db")

    def night(self, status=None, **errors):
        """An error of 5% or more fails."""
        failing = 84 if any(abs(error) >= 5 for error in errors.values()) else 0
        self.history.add("a/root", status or failing, "the verdict")
        for name, error in errors.items():
            self.history.db.execute(
                "INSERT INTO cell (run, name, metric, acct, profile, error, range, advisory, failed)"
                " SELECT max(id), ?, 'CPU', 1, ?, ?, 0.05, 0, ? FROM run",
                (name, 1 - error / 100, error, abs(error) >= 5),
            )
        return [(c.kind, c.what) for c in self.history.trend("a/root").changes()]

    def test_a_failure_is_new_once_and_then_fixed(self):
        self.assertEqual(self.night(f=0, g=0), [])
        self.assertEqual(self.night(f=9, g=0), [("new", "f, CPU: +9.0%")])
        self.assertEqual(self.night(f=9, g=0), [])
        self.assertEqual(
            self.night(f=0, g=-7), [("fixed", "f, CPU: +0.0%"), ("new", "g, CPU: -7.0%")]
        )

    def test_a_crash_is_new_and_fixes_nothing(self):
        self.night(f=9)
        self.assertEqual(self.night(status=139), [("new", "the verdict")])
        self.assertEqual(self.night(f=0), [("fixed", "was: the verdict")])

    def test_a_step_drifts_on_its_third_night(self):
        for error in (0.1, -0.1, 0, 0.1, 0, 3, 3):
            self.assertEqual(self.night(f=error), [])
        self.assertEqual(self.night(f=3), [("drifting", "f, CPU: from +0.0% to +3.0%")])

    def test_a_slow_slope_drifts_and_noise_does_not(self):
        self.assertIsNotNone(drift([night * 0.1 for night in range(30)]))
        noise = random.Random(1)
        alarms = [drift([noise.gauss(0, 2) for _ in range(20)]) for _ in range(2000)]
        self.assertLessEqual(len(alarms) - alarms.count(None), 2)

    def test_the_page_plots_each_night_and_keeps_names_text(self):
        for error in (0, 1, 9):
            self.night(**{"<script>f": error})
        cell = self.cells("workload a run=a")[0]
        result = Result(cell, "failed", '"><img>', "", self.history.trend("a/root"))
        write_page([result], self.folder / "index.html")
        page = (self.folder / "index.html").read_text()
        self.assertRegex(page, r'<polyline points="\S+ \S+ \S+"/><circle class=out')
        self.assertIn("&lt;script&gt;f", page)
        self.assertNotRegex(page, "<script|<img")

    def test_another_database_is_left_alone(self):
        sqlite3.connect(self.folder / "other.db").execute("CREATE TABLE mine (a)")
        with self.assertRaisesRegex(ValueError, "not a history"):
            History(self.folder / "other.db")


class Runs(InFolder):
    """These judge by the ordinary ranges, which no noise on the machine can exceed."""

    SYNPROG = (
        f"workload synprog build='cp {Path(BUILD).resolve()}/synprog .' only=user"
        " run='synprog -t 0.05 integer' ana='--acct synprog.acct'\n"
    )

    def start(self, text, *arguments, out="out"):
        matrix = self.folder / f"{out}.txt"
        matrix.write_text(text)
        return subprocess.Popen(
            [
                sys.executable,
                "-m",
                "tools.nightly",
                *arguments,
                "--build",
                BUILD,
                "--matrix",
                matrix,
            ]
            + ["--out", self.folder / out, "--history", self.folder / "history.db"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def nightly(self, code, text, *arguments):
        with self.start(text, *arguments) as run:
            output = run.communicate()[0]
        self.assertEqual(run.returncode, code, output)
        return output

    def query(self, sql):
        return sqlite3.connect(self.folder / "history.db").execute(sql).fetchall()

    def test_failing_cells_do_not_stop_the_others(self):
        doctor = "echo X Total CPU Name >doctored.acct; echo X 9 9 main >>doctored.acct"
        output = self.nightly(
            1,
            "workload unbuilt only=user build='echo broken; exit 3' run=true\n"
            "workload crash only=user run='sh -c \"kill -SEGV \\$\\$\"'\n"
            f"workload doctored only=user run='sh -c \"{doctor}\"'\n" + self.SYNPROG,
        )
        self.assertIn("build failed with exit 3: broken", output)
        self.assertIn("run failed with exit 139", output)
        self.assertIn("1 passed, 3 failed, 0 skipped", output)
        self.assertEqual([bool(s) for s, in self.query("SELECT status FROM run")], [1, 1, 1, 0])
        self.assertTrue((self.folder / "out/cells/doctored,user/exp.db").exists())
        self.assertEqual(
            len(ElementTree.parse(self.folder / "out/junit.xml").findall("*/failure")), 3
        )
        self.assertIn("integer_work", (self.folder / "out/index.html").read_text())

    def test_a_hanging_cell_is_stopped(self):
        text = "workload a only=user run='sleep 600'\nworkload b only=user run='sleep 600'"
        self.assertEqual(self.nightly(1, text, "--limit", "0.5").count("stopped after 0.5 s"), 4)

    def test_quiet_speaks_only_of_failures_and_changes(self):
        self.nightly(1, "workload synprog only=user run=false", "--quiet")
        self.assertIn("fixed", self.nightly(0, self.SYNPROG, "--quiet"))
        self.assertEqual(self.nightly(0, self.SYNPROG, "--quiet"), "")

    def test_a_line_gives_its_own_arguments_for_each_word(self):
        self.nightly(
            0,
            "workload id only=user each='echo 100 200' rec='-F $EACH' ana=--summary"
            " run='sh -c \"test $(id -u) != 0\"'",
        )
        self.assertEqual(self.query("SELECT label FROM run"), [("id/100/user",), ("id/200/user",)])

    def test_a_command_may_begin_with_variables(self):
        line = """run="A=1 B='x y' sh -c 'env | grep -c -e ^A=1 -e ^B=x.y | grep 2'" ana=--summary"""
        self.nightly(0, f"workload a only=user {line}")

    def test_nothing_to_run_is_no_success(self):
        self.assertIn("no cell matches", self.nightly(2, self.SYNPROG, "misspelt"))
        output = self.nightly(2, "compiler x CC=no-such-cc\n" + self.SYNPROG)
        self.assertIn("no-such-cc is not installed", output)

    def test_parallel_runs_lose_no_history(self):
        text = self.SYNPROG + "workload b only=user run=false"
        for run in [self.start(text, out=f"out{i}") for i in range(4)]:
            run.communicate()
        self.assertEqual(self.query("SELECT count(*) FROM run GROUP BY label"), [(4,), (4,)])


if __name__ == "__main__":
    unittest.main()
