"""Runs a command under a time limit, measures it, and leaves none of its processes behind."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
EXIT_TIMED_OUT = 124


@dataclass(frozen=True)
class Finished:
    code: int  # 128 + N after signal N
    output: str  # stdout and stderr together
    wall: float = 0
    cpu: float = 0  # with the descendants that were waited for
    peak_bytes: int = 0  # resident in the largest of them; never less than in this process

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2]


def clean_environment() -> dict[str, str]:
    """Without what make hands down to its children, which would steer another make."""
    return {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}


def run(
    command: Sequence[str],
    limit: float,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Finished:
    # A file, because a process that outlives the command would keep a pipe open.
    with tempfile.TemporaryFile("a+", errors="replace") as log:
        started = time.perf_counter()
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=env or clean_environment(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        timer = threading.Timer(limit, _kill_group, [child.pid])
        timer.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - started
        finally:
            timer.cancel()
            _kill_group(child.pid)

        child.returncode = code = os.waitstatus_to_exitcode(status)
        if code == -signal.SIGKILL and wall >= limit:
            code = EXIT_TIMED_OUT
            print(f"\nstopped after {limit:g} s", file=log)
        log.seek(0)
        cpu = usage.ru_utime + usage.ru_stime
        code = code if code >= 0 else 128 - code
        return Finished(code, log.read(), wall, cpu, usage.ru_maxrss * 1024)


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)
