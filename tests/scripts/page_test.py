#!/usr/bin/env python3
"""The page of ana --html, used with mouse and keyboard in headless Chromium."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, os.getcwd())

from tests.support.browser import CHROMIUM, Browser
from tests.support.experiment import ANA, FAULTS, LOCK, MILLISECOND, Experiment, ana

HOSTILE = ["</script><script>alert(1)</script>", "<!--<script>", '"><img src=x onerror=alert(1)>',
           "line\nbreak;\u2028\x1b[2J\\'", "@SCRIPT@", "__proto__", "${alert(1)}"]
FRAME_HEIGHT, AXIS_HEIGHT, LANE_HEIGHT = 19, 20, 36


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.exp = self.folder / "exp.db"
        self.browser.faults.clear()

    def tearDown(self):
        self.browser.evaluate("0")
        self.assertEqual(self.browser.faults, [])

    def open(self, *arguments, theme="light", status=0):
        ana(self.exp, "--html", self.folder / "page.html", *arguments, status=status)
        self.browser.open(self.folder / "page.html", theme)

    def write_usual(self, path, parse=600):
        with Experiment(path) as experiment:
            experiment.spend(["main", "parse", "alloc"], 100)
            experiment.spend(["main", "parse"], parse)
            experiment.spend(["main", "walk", "walk", "walk", "alloc"], 300)
            experiment.spend(["main", "walk"], 7, FAULTS, 1000)
            experiment.start_thread("helper")
            experiment.spend(["helper", "wait"], 1, LOCK, 800 * MILLISECOND)
            experiment.spend(["helper"], 200)

    def open_usual(self, **options):
        self.write_usual(self.exp)
        self.open(**options)

    def column(self, section, number):
        return self.browser.texts(f"{section} td:nth-child({number})")

    def level(self, number):
        return self.browser.evaluate(f"""view.flame.rows[{number}].map(
            ({{box}}) => [view.profile.functions[box.fn].name, Math.round(box.value / 1e6)])""")

    def assert_same_as_ana(self, metric, *filters, tolerance=1e-6):
        shown = self.browser.evaluate("""view.profile.functions.map((f, i) =>
            [f.name, f.object, view.weights.exclusive[i], view.weights.inclusive[i]]).slice(1)""")
        rows = {(row["name"], row["object"]): row
                for row in json.loads(ana(self.exp, "--format=json", *filters))}
        self.assertGreater(len(shown), 1)
        for name, object_name, *values in shown:
            for prefix, value in zip(["excl_", "incl_"], values):
                expected = rows.get((name, object_name), {}).get(prefix + metric, 0)
                self.assertAlmostEqual(value / 1e9, expected, msg=name, delta=tolerance)

    def test_table_sorts_and_shows_neighbours(self):
        self.open_usual()
        self.assert_same_as_ana("cpu")
        self.assertEqual(self.browser.texts("#figures dd")[0], "1.20 s")
        self.assertEqual(self.column("#functions", 3)[:3], ["parse", "alloc", "helper"])
        self.browser.click("#functions th:nth-child(2)")
        self.assertEqual(self.column("#functions", 3), ["main", "parse", "alloc", "walk", "helper"])
        self.browser.click("#functions tbody tr:nth-child(4)")
        self.assertEqual(self.column("#callees", 1), ["alloc", "walk"])
        self.assertEqual(self.column("#callees", 2), ["300 ms25.0%"] * 2)
        self.browser.click("#callees tbody tr")
        self.assertEqual(self.column("#callers", 1), ["walk", "parse"])

    def test_flame_graph_zooms_and_inverts(self):
        self.open_usual()
        self.assertEqual(self.level(2), [["parse", 700], ["walk", 300]])
        self.browser.mouse("Moved", "#flame canvas", 0.7, 2.5 * FRAME_HEIGHT)
        self.assertIn("25.0% of all", self.browser.texts("#tip")[0])
        self.browser.click("#flame canvas", 0.7, 2.5 * FRAME_HEIGHT)
        self.assertEqual(self.level(2), [["walk", 300]])
        self.assertEqual(self.browser.texts("#details h2"), ["walk"])
        self.browser.click("#unzoom")
        self.assertEqual(len(self.level(2)), 2)
        self.browser.click("#direction button:nth-child(2)")
        self.assertEqual(self.level(1), [["parse", 600], ["alloc", 400], ["helper", 200]])
        self.assertEqual(self.level(2), [["main", 600], ["walk", 300], ["parse", 100]])

    def test_search_counts_a_stack_once(self):
        self.open_usual()
        self.browser.type("#search", "AL")
        self.assertEqual(self.column("#functions", 3), ["alloc", "walk"])
        self.assertEqual(self.browser.texts("#matched"), ["400 ms matched (33.3%)"])

    def test_metrics(self):
        self.open_usual()
        self.assertEqual(self.browser.texts("#metrics button"),
                         ["CPU time", "Wall time", "Lock wait", "faults"])
        for number, metric in (2, "wall"), (3, "sync"):
            self.browser.click(f"#metrics button:nth-child({number})")
            self.assert_same_as_ana(metric)
        self.browser.click("#metrics button:nth-child(4)")
        self.assertEqual(self.column("#functions", 1)[0], "7,000100.0%")

    def test_timeline_selects_a_range_and_a_thread(self):
        self.open_usual()
        self.browser.click("#metrics button:nth-child(2)")
        for kind, x in ("Pressed", 0.4), ("Moved", 0.9), ("Released", 0.9):
            self.browser.mouse(kind, "#timeline canvas", x, AXIS_HEIGHT + 5)
        start, end = self.browser.evaluate("view.range.map((tick) => tick / TICKS)")
        self.assert_same_as_ana("wall", f"--time={start},{end}", tolerance=0.002)
        self.browser.click("#selection")
        self.browser.click("#timeline canvas", 10, AXIS_HEIGHT + 2.5 * LANE_HEIGHT)
        self.assert_same_as_ana("wall", "--thread=helper")

    def test_theme_follows_the_system_and_the_button(self):
        self.open_usual(theme="dark")
        scheme = "getComputedStyle(document.body).colorScheme"
        self.assertEqual(self.browser.evaluate(scheme), "dark")
        self.browser.click("#theme")
        self.assertEqual(self.browser.evaluate(scheme), "light")

    def test_comparison(self):
        self.write_usual(self.exp, parse=1000)
        self.write_usual(self.folder / "base.db")
        self.open("--diff", self.folder / "base.db")
        self.assertEqual(self.column("#comparison", 1)[:2], ["<Total>", "parse"])
        self.assertEqual(self.column("#comparison", 4)[1], "+400 ms")
        self.assertEqual(self.column("#comparison", 8)[:3], ["slower", "slower", "same"])

    def test_nameless_functions_of_a_rebuild_take_the_colour_of_their_row(self):
        for name, count in ("exp.db", 900), ("base.db", 300):
            with Experiment(self.folder / name) as experiment:
                experiment.db.execute("UPDATE object SET identity = ?", [f"{count}0"])
                experiment.spend(["main", f"prog+0x{count}"], count)
        self.open("--diff", self.folder / "base.db")
        self.assertEqual(self.column("#comparison", 1)[1], "prog+*")
        self.assertTrue(self.browser.evaluate("view.flame.hueOf(view.picked) === VERDICT_HUES.slower"))

    def test_accounting(self):
        self.write_usual(self.exp)
        acct = self.folder / "prog.acct"
        acct.write_text("X Incl. CPU Name\nX 0.700 parse\nX 2.000 walk\n")
        self.open("--acct", acct, "--out-dir", self.folder, "--junit", self.folder / "j", status=84)
        self.assertIn("walk", (self.folder / "discrepancy.out").read_text())
        self.assertIn("<failure", (self.folder / "j").read_text())
        self.assertEqual(self.column("#accounting", 1), ["walk", "parse"])
        self.assertEqual(self.column("#accounting", 8), ["fails", "agrees"])

    def test_names_stay_text(self):
        with Experiment(self.exp, command=HOSTILE[0], host=HOSTILE[2]) as experiment:
            for name in HOSTILE:
                experiment.start_thread(name)
                experiment.spend([HOSTILE[2], name], 10)
        self.open("--diff", self.exp)
        self.browser.mouse("Moved", "#flame canvas", 0.5, 1.5 * FRAME_HEIGHT)
        self.assertEqual(self.browser.texts("#tip div")[0], HOSTILE[2])
        self.assertEqual(self.browser.texts("#command"), HOSTILE[:1])
        names = self.browser.evaluate(
            "[...document.querySelectorAll('#functions td:nth-child(3)')].map((e) => e.title)")
        self.assertCountEqual(names, HOSTILE)
        self.assertEqual(self.browser.evaluate("[document.scripts.length, document.images.length]"),
                         [3, 0])

    def test_no_samples(self):
        with Experiment(self.exp):
            pass
        self.open()
        self.assertEqual(self.browser.texts("#figures dd")[0], "0.00 s")

    def test_hot_source_line_of_a_real_run(self):
        source = self.folder / "hot.c"
        source.write_text("#include <time.h>\nint main(void) {\n    while (clock() < 200000)\n"
                          "        for (volatile int i = 0; i < 999999; i++) {} // </script>\n}\n")
        subprocess.run(["cc", "-g", source, "-o", self.folder / "hot"], check=True)
        subprocess.run([ANA.with_name("rec"), "-q", "-o", self.exp, "--", self.folder / "hot"],
                       check=True)
        self.open()
        self.assert_same_as_ana("cpu")
        line = source.read_text().splitlines()[3]
        self.assertEqual(self.column("#lines", 2)[0], "hot.c:4")
        self.assertEqual(self.column("#lines", 4)[0], line.strip())
        self.assertIn(line, self.browser.texts("#source code"))


if not CHROMIUM:
    print("skipped: chromium is not installed")
    sys.exit(77)
unittest.main()
