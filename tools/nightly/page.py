"""A night's results as one HTML page, which needs no script and no other file."""

import platform
import time
from html import escape
from itertools import groupby
from pathlib import Path
from string import Template

from tools.nightly import summary
from tools.nightly.history import Point, Trend
from tools.nightly.runner import Result

HERE = Path(__file__).parent
PLOT_WIDTH, PLOT_HEIGHT, PLOT_MARGIN = 170, 30, 3
LOG_LINES = 60


def write_page(results: list[Result], path: Path) -> None:
    failed = [result for result in results if result.outcome == "failed"]
    passed = [result for result in results if result.outcome == "ok"]
    page = Template((HERE / "page.html").read_text("utf-8")).substitute(
        style=(HERE / "page.css").read_text("utf-8"),
        outcome="failed" if failed else "ok",
        tally=summary.tally(results),
        where=escape(f"{_date(time.time())} on {platform.node()}, Linux {platform.release()}"),
        grid=_grid(results),
        changes=_changes(results),
        cells="\n".join(map(_details, failed + passed)),
    )
    path.write_text(page, "utf-8")


def _date(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _link(result: Result, html: str) -> str:
    return f'<a href="#{escape(result.cell.label)}">{html}</a>'


def _grid(results: list[Result]) -> str:
    places = {(r.cell.row, r.cell.variant, r.cell.privilege): r for r in results}
    columns = list(dict.fromkeys(place[1:] for place in places))
    variants = list(dict.fromkeys(variant for variant, _ in columns))
    columns.sort(key=lambda column: (variants.index(column[0]), column[1]))
    groups = "".join(
        f'<th colspan="{len(list(members))}">{escape(" ".join(variant) or "as built")}</th>'
        for variant, members in groupby(columns, key=lambda column: column[0])
    )
    rows = [f"<td></td>{groups}", "<td></td>" + "".join(f"<th>{user}</th>" for _, user in columns)]
    for row in dict.fromkeys(place[0] for place in places):
        tiles = "".join(_tile(places.get((row, *column))) for column in columns)
        rows.append(f'<th scope="row">{escape(row)}</th>{tiles}')
    return "\n".join(f"<tr>{row}</tr>" for row in rows)


def _tile(result: Result | None) -> str:
    if not result:
        return "<td></td>"
    html = "skipped"
    if result.outcome != "skipped":
        mark = "✓" if result.outcome == "ok" else "✗"
        html = _link(result, f"{mark} {summary.worst_error(result)}")
    return f'<td class="{result.outcome}" title="{escape(result.verdict)}">{html}</td>'


def _changes(results: list[Result]) -> str:
    rows = [
        f'<tr><td><span class="badge {change.kind}">{change.kind}</span></td>'
        f"<td>{_link(result, escape(result.cell.label))}</td><td>{escape(change.what)}</td></tr>"
        for result, change in summary.changes(results)
    ]
    return "\n".join(rows) or "<tr><td>Nothing is new, fixed or drifting.</td></tr>"


def _details(result: Result) -> str:
    label = escape(result.cell.label)
    nights = "".join(
        f'<i class="{"failed" if night.status else "ok"}"'
        f' title="{_date(night.time)}: {escape(night.verdict)}"></i>'
        for night in result.trend.nights
    )
    body = _functions(result.trend)
    if not result.trend.points():
        body += "<pre>" + escape("\n".join(result.log.splitlines()[-LOG_LINES:])) + "</pre>"
    # A link to something inside a closed <details> opens it.
    return (
        f'<details{" open" if result.outcome == "failed" else ""}>'
        f'<summary><span class="badge {result.outcome}">{result.outcome}</span>'
        f'<b>{label}</b><span class="nights">{nights}</span></summary>'
        f'<p id="{label}">{escape(result.verdict)}</p>{body}</details>'
    )


def _functions(trend: Trend) -> str:
    if not trend.series:
        return ""
    metrics = list(dict.fromkeys(metric for _, metric in trend.series))
    heads = "".join(f'<th colspan="2">{escape(metric)}</th>' for metric in metrics)
    rows = [f"<th>Function</th>{heads}"]
    for name in dict.fromkeys(name for name, _ in trend.series):
        cells = (_series(trend.series.get((name, m), []), len(trend.nights)) for m in metrics)
        rows.append(f'<th scope="row">{escape(name)}</th>{"".join(cells)}')
    return '<table class="functions">' + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def _series(points: list[Point], nights: int) -> str:
    if not any(point.acct or point.profile for point in points):
        return '<td></td><td class="error"></td>'
    last = points[-1]
    error = f"{last.error:+.1f}%" if last.night == nights - 1 else ""
    return (
        f"<td>{_plot(points, nights)}</td>"
        f'<td class="error{" out" if last.failed else ""}"'
        f' title="program {last.acct:g}, profile {last.profile:g}">{error}</td>'
    )


def _plot(points: list[Point], nights: int) -> str:
    """The error by night, over the band that passes."""
    last = points[-1]
    allowed = 100 * last.range / last.acct if last.acct else 0
    reach = max(1.0, 1.25 * allowed, *(abs(point.error) for point in points))

    def y(error: float) -> float:
        return round(PLOT_HEIGHT / 2 - error / reach * (PLOT_HEIGHT / 2 - PLOT_MARGIN), 1)

    def x(night: int) -> float:
        nights_ago = (nights - 1 - night) / max(nights - 1, 1)
        return round(PLOT_WIDTH - PLOT_MARGIN - nights_ago * (PLOT_WIDTH - 2 * PLOT_MARGIN), 1)

    line = " ".join(f"{x(point.night):g},{y(point.error):g}" for point in points)
    dots = "".join(
        f'<circle{" class=out" if p.failed else ""} cx="{x(p.night)}" cy="{y(p.error)}" r="2"/>'
        for p in points
        if p.failed or p is last
    )
    return (
        f'<svg width="{PLOT_WIDTH}" height="{PLOT_HEIGHT}" role="img">'
        f"<title>{len(points)} nights; the band is ±{allowed:.1f}%</title>"
        f'<path class="band" d="M0 {y(allowed)}H{PLOT_WIDTH}V{y(-allowed)}H0z"/>'
        f'<path class="zero" d="M0 {y(0)}H{PLOT_WIDTH}"/><polyline points="{line}"/>{dots}</svg>'
    )
