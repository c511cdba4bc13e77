"""The moments at which a track is most likely to be wrong."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from tracker.boxes.overlap import iou
from tracker.columns import NO_DETECTION, ROTATED_BOXES
from tracker.data import TrackTable
from tracker.files import write_text
from tracker.formats.text import as_text
from tracker.kernels.geometry.box_index import new_index
from tracker.kernels.geometry.pairing import find_closest

LONG_GAP_SECONDS = 0.5
CLOSE_IOU = 0.5
CLOSE_HULLS_IOU = 0.25  # Rotated boxes are compared when their hulls overlap so much.
APART_SECONDS = 1.0  # Two meetings of one pair are one doubt unless there is this long between them.

_COLUMNS = dict.fromkeys(("first_frame", "last_frame", "id", "other_id"), pl.Int64)


def find_doubts(tracks: TrackTable, joins: np.ndarray, times: np.ndarray, every: int = 1) -> pl.DataFrame:
    """Joins, long gaps and close crossings, in order of time.

    `tracks` are in order of frames, `joins` are (J, 3) `id, last frame before, first frame after`,
    and `times` has each frame's seconds. The detector ran on each `every`th frame. Points need boxes, as
    from `sized_tracks`.
    """
    ids, first, last = joins.astype(np.int64).T
    kinds = {
        "join": pl.DataFrame({"first_frame": first, "last_frame": last, "id": ids}),
        "gap": _gaps(tracks, times, every),
        "crossing": _crossings(tracks, times),
    }
    doubts = pl.concat(
        [table.with_columns(kind=pl.lit(kind)) for kind, table in kinds.items()], how="diagonal"
    )
    doubts = doubts.unique(list(_COLUMNS), keep="first").sort(list(_COLUMNS))  # A join is a gap too.
    seconds = pl.Series("seconds", times[doubts["first_frame"].to_numpy()].round(2))
    return doubts.select("first_frame", "last_frame", seconds, "kind", "id", "other_id")


def write_doubts(path: Path, doubts: pl.DataFrame, tracks: TrackTable, labels: Sequence[str]) -> None:
    classes = pl.DataFrame({"id": tracks.ids, "label": tracks.classes}).unique("id")
    label = pl.lit(pl.Series(map(as_text, labels), dtype=pl.String)).gather(pl.col("label"))
    table = doubts.join(classes, "id", how="left", maintain_order="left").with_columns(label=label)
    write_text(path, table.write_csv())


def _gaps(tracks: TrackTable, times: np.ndarray, every: int) -> pl.DataFrame:
    detected = tracks.detection_index != NO_DETECTION
    frames, ids = tracks.frames[detected], tracks.ids[detected]
    order = np.argsort(ids, kind="stable")
    frames, ids = frames[order], ids[order]
    gaps = np.flatnonzero((np.diff(ids) == 0) & (np.diff(frames) > every))
    gaps = gaps[times[frames[gaps + 1]] - times[frames[gaps] + every] >= LONG_GAP_SECONDS]
    return pl.DataFrame({"first_frame": frames[gaps], "last_frame": frames[gaps + 1], "id": ids[gaps]})


def _crossings(tracks: TrackTable, times: np.ndarray) -> pl.DataFrame:
    ends = np.flatnonzero(np.diff(tracks.frames, append=-1)) + 1
    rotated = tracks.extras.get(ROTATED_BOXES)
    least = CLOSE_IOU if rotated is None else CLOSE_HULLS_IOU
    partners, overlaps = np.full(len(tracks), -1), np.full(len(tracks), least)
    index = new_index(np.diff(ends, prepend=0).max(initial=0))
    find_closest(np.ascontiguousarray(tracks.boxes), ends, index, partners, overlaps)
    close = np.flatnonzero(partners >= 0)
    if rotated is not None:
        close = close[iou(rotated[close], rotated[partners[close]], box_format="cxcywha") > CLOSE_IOU]
    pairs = np.sort(tracks.ids[[close, partners[close]]], axis=0)
    frames = tracks.frames[close]
    meetings = pl.DataFrame({"id": pairs[0], "other_id": pairs[1], "frame": frames, "time": times[frames]})
    pause = (pl.col("time").diff() > APART_SECONDS) & (pl.col("frame").diff() > 1)
    return (
        meetings.sort("id", "other_id", "frame")
        .group_by("id", "other_id", pause.fill_null(False).cum_sum().alias("meeting"))
        .agg(first_frame=pl.col("frame").min(), last_frame=pl.col("frame").max())
        .drop("meeting")
    )
