"""Times rec and ana: beside perf on CPython (peer), and on inputs of every kind (wide).

Each figure is the median of the repeats. Run it on a machine that is doing nothing else.
"""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from tools.bench import peer, wide
from tools.bench.bench import Bench, Failure


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tools.bench", description=__doc__)
    add = parser.add_argument
    add("filter", nargs="*", help="words that must all match, such as: wide rust,1M reports")
    add("--build", type=Path, default=Path("build"), help="the folder of rec and ana")
    add("--python", default=sys.executable, help="a CPython with debug information")
    add("--scale", type=float, default=1, help="multiplies the length of every input")
    add("--repeats", type=int, help="runs of each command (peer 5, wide 1)")
    add("--limit", type=float, default=300, help="seconds after which a command is stopped")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    print(
        f"{platform.machine()}, {os.cpu_count()} CPUs, Linux {platform.release()},"
        f" as {'an ordinary user' if os.geteuid() else 'root'}, scale {arguments.scale:g}"
    )
    tables = 0
    for part, repeats in ((peer.run, 5), (wide.run, 1)):
        # Not in /tmp, which may be memory: perf writes gigabytes.
        with tempfile.TemporaryDirectory(prefix="run-", dir=build / "bench") as folder:
            bench = Bench(
                build,
                Path(folder),
                arguments.python,
                arguments.scale,
                arguments.repeats or repeats,
                arguments.limit,
                arguments.filter,
            )
            try:
                for table in part(bench):
                    print(f"\n{table}\n", flush=True)
                    tables += 1
            except Failure as failure:
                print(f"bench: {failure}", file=sys.stderr)
                return 1
    if not tables:
        print(f"bench: nothing matches \"{' '.join(arguments.filter)}\"", file=sys.stderr)
    return 0 if tables else 2


if __name__ == "__main__":
    sys.exit(main())
