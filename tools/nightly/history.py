"""The history of verdicts that ana appends to (format/history.sql), and what has changed in it."""

import socket
import sqlite3
import statistics
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

SCHEMA = Path(__file__).parents[2] / "format" / "history.sql"
APPLICATION_ID = 0x52434E48
VERSION = 1
NIGHTS_SHOWN = 60
TELLING_SECONDS = 0.1  # as in ana's verdict: in a shorter time, one sample is more than 1%

# An error drifts when it stays away from its earlier median for some nights running, by several
# times its usual step between nights and by enough to matter.
DRIFT_NIGHTS = 3
DRIFT_BASELINE_NIGHTS = 5
DRIFT_STEPS = 3
DRIFT_PERCENT = 1.0


@dataclass(frozen=True)
class Point:
    """One function under one metric on one night."""

    night: int  # an index into Trend.nights
    acct: float
    profile: float
    error: float
    range: float
    advisory: bool
    failed: bool


@dataclass(frozen=True)
class Night:
    time: int
    status: int
    verdict: str


@dataclass(frozen=True)
class Change:
    kind: str  # new, fixed or drifting
    what: str


Key = tuple[str, str]  # function and metric


@dataclass(frozen=True)
class Trend:
    """One label's recent nights, the oldest first."""

    nights: list[Night]
    series: dict[Key, list[Point]]

    def points(self, nights_ago: int = 0) -> dict[Key, Point]:
        night = len(self.nights) - 1 - nights_ago
        return {
            key: point
            for key, points in self.series.items()
            for point in points
            if point.night == night
        }

    def worst_error(self) -> float | None:
        points = self.points().values()
        judged = [p for p in points if p.failed or (p.acct and not p.advisory)]
        telling = [point for point in judged if point.failed or point.acct >= TELLING_SECONDS]
        return max((abs(point.error) for point in telling or judged), default=None)

    def changes(self) -> list[Change]:
        return self._changes_of_rows() + self._change_of_verdict() + self._drifts()

    def _changes_of_rows(self) -> list[Change]:
        before = self.points(1)
        return [
            Change("new" if point.failed else "fixed", f"{', '.join(key)}: {point.error:+.1f}%")
            for key, point in self.points().items()
            if point.failed != (key in before and before[key].failed)
        ]

    def _change_of_verdict(self) -> list[Change]:
        """Covers the failures that belong to no function, such as a crash."""
        *earlier, last = self.nights
        if last.status == (earlier[-1].status if earlier else 0):
            return []
        if any(point.failed for point in self.points(0 if last.status else 1).values()):
            return []
        if last.status:
            return [Change("new", last.verdict)]
        return [Change("fixed", f"was: {earlier[-1].verdict}")]

    def _drifts(self) -> list[Change]:
        changes = []
        for key, point in self.points().items():
            usual = drift([past.error for past in self.series[key]])
            if usual is not None and not point.failed:
                what = f"{', '.join(key)}: from {usual:+.1f}% to {point.error:+.1f}%"
                changes.append(Change("drifting", what))
        return changes


def drift(errors: list[float]) -> float | None:
    """The level that the last errors have drifted away from, if they have."""
    baseline, recent = errors[:-DRIFT_NIGHTS], errors[-DRIFT_NIGHTS:]
    if len(baseline) < DRIFT_BASELINE_NIGHTS:
        return None
    usual = statistics.median(baseline)
    step = statistics.fmean(abs(b - a) for a, b in zip(baseline, baseline[1:]))
    margin = max(DRIFT_STEPS * step, DRIFT_PERCENT)
    return usual if min(recent) > usual + margin or max(recent) < usual - margin else None


class History:
    def __init__(self, path: Path) -> None:
        """Creates the file if it is new. Raises ValueError if it is something else."""
        self.path = path
        try:
            self.db = sqlite3.connect(path, timeout=60, isolation_level=None)
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                if not self._number("SELECT count(*) FROM sqlite_master"):
                    self._create()
            found = self._number("PRAGMA application_id"), self._number("PRAGMA user_version")
        except sqlite3.Error as error:
            raise ValueError(f"cannot use {path} as a history: {error}") from None
        if found != (APPLICATION_ID, VERSION):
            raise ValueError(f"{path} is not a history that this version can use")

    def _number(self, query: str) -> int:
        return int(self.db.execute(query).fetchone()[0])

    def _create(self) -> None:
        # executescript() would commit first, and let a second writer create the tables too.
        statement = ""
        for line in SCHEMA.read_text().splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                self.db.execute(statement)
                statement = ""
        self.db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self.db.execute(f"PRAGMA user_version = {VERSION}")

    def add(self, label: str, status: int, verdict: str) -> None:
        """Records a verdict that ana did not."""
        self.db.execute(
            "INSERT INTO run (label, time, host, strict, status, verdict) VALUES (?, ?, ?, 0, ?, ?)",
            (label, int(time.time()), socket.gethostname(), status, verdict),
        )

    def trend(self, label: str) -> Trend:
        runs = self.db.execute(
            "SELECT id, time, status, verdict FROM run WHERE label = ? ORDER BY id DESC LIMIT ?",
            (label, NIGHTS_SHOWN),
        ).fetchall()[::-1]
        series = defaultdict(list)
        for night, run in enumerate(runs):
            for name, metric, *values in self.db.execute(
                "SELECT name, metric, acct, profile, error, range, advisory, failed"
                " FROM cell WHERE run = ? ORDER BY rowid",
                run[:1],
            ):
                series[name, metric].append(Point(night, *values))
        return Trend([Night(*run[1:]) for run in runs], dict(series))
