"""Runs test programs one after another, and counts their cases.

A cmocka program counts as its cases. A script is one case, and exits 77 to say that it was
skipped. Each test runs from the top folder; a script finds the programs in $BUILD.
"""

import os
import re
import sys
import time
from collections import Counter

from tools import process

TIME_LIMIT = float(os.environ.get("TEST_TIME_LIMIT", "600"))
EXIT_SKIPPED = 77
CMOCKA_CASE = re.compile(r"^\[ RUN      \].*?^\[ +(OK|FAILED|SKIPPED|ERROR) +\]", re.M | re.S)
CMOCKA_OUTCOMES = {"OK": "passed", "SKIPPED": "skipped", "FAILED": "failed", "ERROR": "failed"}


def outcomes(test: str, finished: process.Finished) -> Counter[str]:
    if test.endswith((".sh", ".py")):
        return Counter([{0: "passed", EXIT_SKIPPED: "skipped"}.get(finished.code, "failed")])
    cases = Counter(CMOCKA_OUTCOMES[word] for word in CMOCKA_CASE.findall(finished.output))
    # A crash, a leak or a program without cases is a failure that no case reports.
    if (finished.code != 0 or not cases) and not cases["failed"]:
        cases["failed"] = 1
    return cases


def tally(cases: Counter[str]) -> str:
    return ", ".join(f"{cases[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))


def reasons_for_skipping(output: str) -> list[str]:
    marked = re.findall(r"^skipped: .*", output, re.M | re.I)
    return sorted(set(marked)) or output.splitlines()[-1:]


def main(tests: list[str]) -> int:
    total: Counter[str] = Counter()
    failures = []
    for test in tests:
        print(f"{test:<56}", end=" ", flush=True)
        started = time.monotonic()
        finished = process.run([test], TIME_LIMIT)
        cases = outcomes(test, finished)
        total += cases
        verdict = "FAILED" if cases["failed"] else "ok" if cases["passed"] else "skipped"
        print(f"{verdict:<7} {sum(cases.values()):3} cases {time.monotonic() - started:5.1f} s")
        if cases["failed"]:
            failures.append(test)
            print(f"{finished.output.rstrip()}\nexit code {finished.code}\n")
        elif cases["skipped"]:
            for reason in reasons_for_skipping(finished.output):
                print(f"    {reason}")
    for test in failures:
        print(f"FAILED: {test}")
    print(tally(total))
    return 1 if failures or not tests else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
