"""Crossings over time, and the outages during which none could be seen."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from math import ceil, inf
from typing import Any, NamedTuple

from tracker.watch.store import Store

QUARTER = 900

# From each camera's last period that began before a time, without reading those of years gone by.
_PERIODS_SINCE = """SELECT periods.* FROM checkpoints CROSS JOIN periods USING (camera)
    WHERE since >= (
        SELECT coalesce(max(since), 0) FROM periods WHERE camera = checkpoints.camera AND since <= ?
    )
    ORDER BY camera, since"""


class HourCount(NamedTuple):
    """An hour with an outage and no crossings has one row, with None for line, class, direction and count."""

    hour: datetime
    camera: str
    line: str | None
    class_name: str | int | None
    direction: str | None
    count: int | None  # type: ignore[assignment]
    outage_seconds: int


def hourly_counts(
    store: Store, first: datetime | None = None, end: datetime | None = None
) -> list[HourCount]:
    """By hours of local time."""
    since, until = first.timestamp() if first else 0, end.timestamp() if end else inf
    counts: defaultdict[tuple[datetime, str], Counter[Any]] = defaultdict(Counter)
    query = "SELECT * FROM counts WHERE quarter >= ? AND quarter < ?"
    for quarter, camera, line, label, direction, count in store.sql.execute(query, (since, until)):
        counts[_local_hour(quarter), camera][line, label, direction] += count
    lost: defaultdict[tuple[datetime, str], float] = defaultdict(float)
    for camera, start, stop in outages(store, since, until):
        for quarter in range(int(start // QUARTER) * QUARTER, ceil(stop), QUARTER):
            lost[_local_hour(quarter), camera] += min(stop, quarter + QUARTER) - max(start, quarter)
    rows = []
    for key in sorted(counts.keys() | lost.keys()):
        found = sorted(counts[key].items(), key=str) or [((None, None, None), None)]  # type: ignore[list-item]
        rows += [HourCount._make((*key, *what, count, ceil(lost[key]))) for what, count in found]
    return rows


def outages(store: Store, since: float, until: float) -> Iterator[tuple[str, float, float]]:
    """(camera, start, end) of each time that a camera was down or the program was not running."""
    reached: dict[str, float] = {}
    for camera, start, end, up in store.sql.execute(_PERIODS_SINCE, (since,)):
        gap = max(reached.get(camera, start), since), min(start if up else end, until)
        if gap[0] < gap[1]:
            yield camera, *gap
        reached[camera] = max(end, reached.get(camera, end))


def timeline(store: Store, since: float, step: int) -> list[tuple[int, str, str, str | int, str, int]]:
    """(bar, camera, line, class, direction, count), where bar n starts at `since + n * step`."""
    crossings = (
        "SELECT quarter AS time, camera, line, class, direction, count FROM counts"
        if step % QUARTER == 0
        else "SELECT time, camera, name line, class, direction, 1 count FROM events WHERE type = 'crossed'"
    )
    query = f"""SELECT CAST((time - :since) / :step AS INTEGER), camera, line, class, direction, sum(count)
        FROM ({crossings}) WHERE time >= :since GROUP BY 1, 2, 3, 4, 5"""
    return store.sql.execute(query, {"since": since, "step": step}).fetchall()


@lru_cache(maxsize=4096)
def _local_hour(quarter: int) -> datetime:
    return datetime.fromtimestamp(quarter).astimezone().replace(minute=0)
