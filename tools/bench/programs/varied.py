"""Usage: varied.py ROUNDS

A fixed amount of varied work for CPython. Prints the wall time that the work took.
"""

import argparse
import ast
import copy
import difflib
import heapq
import inspect
import json
import pickle
import random
import re
import sys
import textwrap
import time
import zlib
from collections import Counter
from fractions import Fraction

SOURCE = inspect.getsource(argparse)


def compile_and_print() -> None:
    tree = ast.parse(SOURCE)
    compile(tree, "argparse", "exec")
    ast.unparse(tree)


def serialise() -> None:
    records = [{"id": i, "tags": [str(i), i / 7], "more": {"odd": i % 2}} for i in range(3000)]
    packed = zlib.compress(json.dumps(copy.deepcopy(records)).encode())
    pickle.loads(pickle.dumps(json.loads(zlib.decompress(packed))))


def handle_text() -> None:
    Counter(re.findall(r"\w+", SOURCE)).most_common()
    lines = textwrap.wrap(SOURCE, 60)
    list(difflib.unified_diff(lines, sorted(lines, key=len)))


def calculate() -> None:
    numbers = random.Random(1)
    heapq.nsmallest(500, (numbers.gauss(0, 1) for _ in range(30000)))
    sum(Fraction(1, n) for n in range(1, 2000))


if __name__ == "__main__":
    started = time.perf_counter()
    for _ in range(int(sys.argv[1])):
        for work in (compile_and_print, serialise, handle_text, calculate):
            work()
    print(f"worked for {time.perf_counter() - started:.6f} s")
