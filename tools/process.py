"""Runs a command under a time limit, and leaves none of its processes behind."""

import contextlib
import os
import signal
import subprocess
import tempfile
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

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2]


def run(
    command: Sequence[str],
    limit: float,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Finished:
    # A file, because a process that outlives the command would keep a pipe open.
    with tempfile.TemporaryFile("a+", errors="replace") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            code = process.wait(limit)
        except subprocess.TimeoutExpired:
            code = EXIT_TIMED_OUT
            print(f"\nstopped after {limit:g} s", file=log)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        return Finished(code if code >= 0 else 128 - code, log.read())
