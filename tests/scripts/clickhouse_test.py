#!/usr/bin/env python3
"""tools/clickhouse against a real server, which the test starts on loopback in a temporary folder."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, os.getcwd())

from tests.support.experiment import ANA, LOCK, Experiment, functions_of

SERVER = shutil.which("clickhouse-server", path=os.environ["PATH"] + ":/usr/sbin")
TOOLS = Path("tools/clickhouse")
HOSTILE = "'); DROP TABLE samples; --\"a,b\"\\N\n"
CONFIG = """<yandex>
  <logger><level>error</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host><tcp_port>{port}</tcp_port>
  <path>{folder}/data/</path><mark_cache_size>100000000</mark_cache_size>
  <timezone>UTC</timezone><users_config>config.xml</users_config>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users><default>
    <password/><profile>default</profile><quota>default</quota>
    <networks><ip>127.0.0.1</ip></networks>
  </default></users>
</yandex>"""


class ClickHouse(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.options = ["--host=127.0.0.1", f"--port={port}"]
        (self.folder / "config.xml").write_text(CONFIG.format(port=port, folder=self.folder))
        server = subprocess.Popen([SERVER, "--config-file=config.xml"], cwd=self.folder)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        deadline = time.monotonic() + 60
        while self.client("SELECT 1").returncode:
            self.assertTrue(server.poll() is None and time.monotonic() < deadline, "no server")
            time.sleep(0.1)

    def client(self, query):
        return subprocess.run(["clickhouse-client", *self.options, "--format=JSONCompact",
                               "--output_format_json_quote_64bit_integers=0", f"--query={query}"],
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def rows(self, query):
        done = self.client(query)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)["data"]

    def load(self, *paths):
        return subprocess.run([TOOLS / "load", *paths, "--", *self.options], text=True,
                              stdout=subprocess.PIPE, env={**os.environ, "ANA": str(ANA)})

    def write_night(self, night, solve):
        paths = [self.folder / f"{night}.{rank}.db" for rank in range(2)]
        for rank, path in enumerate(paths):
            with Experiment(path, host=f"node{rank}", rank=rank,
                            started=1_700_000_000 + 86400 * night) as experiment:
                experiment.spend(["main", "solve"], solve)
                experiment.spend(["main", "read"], 50 + rank)
                experiment.spend(["main", "wait"], 3, LOCK)
                experiment.start_thread("'quote")
                experiment.spend(["main", HOSTILE], 10)
        return paths

    def test_history_has_the_totals_of_ana(self):
        nights = [self.write_night(night, solve) for night, solve in enumerate([900, 100, 130])]
        self.assertEqual(self.load(nights[0][1]).stdout, "loaded 964 new samples\n")
        self.assertEqual(self.load(*nights[0]).stdout, "loaded 963 new samples\n")
        self.assertEqual(self.load(*nights[1], *nights[2]).returncode, 0)
        self.assertEqual(self.load(*nights[2]).stdout, "loaded 0 new samples\n")
        self.assertNotEqual(self.load(self.folder / "config.xml").returncode, 0)
        self.assertEqual(self.rows("SHOW TABLES"), [["samples"]])

        total = functions_of(*(path for night in nights for path in night))["<Total>"]
        self.assertEqual(
            self.rows("SELECT sumIf(weight, event = 'cpu') / 1e9, sum(wall) / 1e9 FROM samples"),
            [[total["incl_cpu"], total["incl_wall"]]])
        latest = functions_of(*nights[2])
        self.assertEqual(self.rows((TOOLS / "top-functions.sql").read_text()),
                         [[name, "prog", latest[name]["excl_cpu"], 2, 2]
                          for name in ["solve", "read", HOSTILE]])
        self.assertEqual(self.rows((TOOLS / "night-against-night.sql").read_text()),
                         [["solve", 0.2, 0.26, 0.06], [HOSTILE, 0.02, 0.02, 0],
                          ["read", 0.101, 0.101, 0]])

    def test_no_sample_counts_twice(self):
        first, second = self.write_night(0, 100)
        shutil.copy(first, self.folder / "copy.db")
        self.assertEqual(self.load(first, self.folder / "copy.db").stdout, "loaded 163 new samples\n")
        self.assertEqual(self.rows("SELECT count() FROM samples"), [[163]])

        # What a load leaves if it ran beside another and was killed before its last step.
        self.assertEqual(self.client("INSERT INTO samples SELECT * FROM samples").returncode, 0)
        with ThreadPoolExecutor() as pool:
            loads = pool.map(lambda _: self.load(first, second).returncode, range(3))
        self.assertEqual(list(loads), [0] * 3)
        self.assertEqual(self.rows("SELECT count() FROM samples"), [[163 + 164]])


if not SERVER or not shutil.which("clickhouse-client"):
    print("skipped: clickhouse-server and clickhouse-client are not installed")
    sys.exit(77)
unittest.main()
