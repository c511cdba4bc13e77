"""What every writer of an export is given, and the tables that they write from."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tracker.columns import KEYPOINTS, POINTS
from tracker.data import TrackTable
from tracker.formats.exports.shapes import EXTRA_OF, Shape, shapes_in
from tracker.formats.text import printable

BATCH_ROWS = 1 << 17
POINT_SIDE = 0.02  # of the frame's longer side, unless the points are crowded
VISIBLE = 2  # COCO's flag for a keypoint that is labelled and in sight
_SAMPLE_POINTS = 200
_MOST_UNUSED_LABELS = 1000


@dataclass(frozen=True)
class Annotations:
    """One clip's tracks. They are in order of frames, and their class is a position in `labels`."""

    tracks: TrackTable
    labels: Sequence[str]
    video: Path
    width: int
    height: int
    frame_count: int
    fps: float
    images: Sequence[str] = ()  # The frames' own file names, if the clip is a folder of images.
    name: str = ""  # that of the clip's folder
    first_frame: int = 0  # It is later in the part of a clip that is held out.

    @property
    def frames(self) -> range:
        return range(self.first_frame, self.frame_count)

    @property
    def shape(self) -> Shape:
        return shapes_in(self.tracks.extras)[0]

    @property
    def keypoint_count(self) -> int:
        return self.tracks.extras[KEYPOINTS].shape[1] if KEYPOINTS in self.tracks.extras else 0

    def image_name(self, frame: int) -> str:
        return self.images[frame] if self.images else f"frame_{frame:06d}.jpg"

    def keeping(self, *shapes: Shape) -> "Annotations":
        """The same, with no extras but those of these shapes."""
        names = [EXTRA_OF.get(shape) for shape in shapes]
        extras = {name: values for name, values in self.tracks.extras.items() if name in names}
        return replace(self, tracks=TrackTable(self.tracks.rows, extras))

    def inside_frame(self) -> "Annotations":
        """The same, with upright boxes cut at the frame's edges, and no row left that is outside."""
        boxes = self.tracks.boxes.clip(0, (self.width, self.height) * 2)
        x1, y1, x2, y2 = boxes.T
        is_kept = boxes == self.tracks.boxes
        visible = is_kept.all(axis=1) if self.shape == "point" else (x2 > x1) & (y2 > y1)
        if is_kept.all() and visible.all():
            return self
        tracks = self.tracks.select(visible)
        tracks.boxes = boxes.compress(visible, axis=0)
        return replace(self, tracks=tracks)

    def sized_tracks(self) -> TrackTable:
        """The tracks, with a square round each point: its scale, for keyframes and for doubts."""
        tracks = self.tracks
        if self.shape != "point" or not len(tracks):
            return tracks
        side = min(_usual_spacing(tracks) / 2, POINT_SIDE * max(self.width, self.height))
        sized = TrackTable(tracks.rows.copy(), tracks.extras)
        sized.boxes += np.array([-1, -1, 1, 1]) * max(side, 1) / 2
        return sized


def assign_labels(
    numbers: np.ndarray, class_names: Mapping[int, str], chosen: Sequence[int] | None = None
) -> tuple[np.ndarray, list[str]]:
    """Class numbers -> positions in a list of distinct labels, and that list.

    It has the classes that this clip lacks too, so that all clips of a batch number them alike.
    """
    used = pl.Series(numbers).unique().to_list()
    uses = Counter(class_names.values())  # A repeated name, such as "N/A", marks gaps in the numbering.
    named = [number for number, name in class_names.items() if uses[name] == 1]
    nameless = range(min(max(used, default=0) + 1, _MOST_UNUSED_LABELS))
    offered = chosen or (named if class_names else nameless)
    known = sorted({*offered, *used})
    names = [_label(number, class_names.get(number, "")) for number in known]
    positions = {name: position for position, name in enumerate(dict.fromkeys(names))}
    return np.array([positions[name] for name in names])[np.searchsorted(known, numbers)], list(positions)


def hundredths(pixels: np.ndarray) -> np.ndarray:
    return pixels.round(2) + 0.0  # Adding zero turns -0 into 0.


def as_table(tracks: TrackTable) -> pl.DataFrame:
    """For Polars, to a hundredth of a pixel."""
    x1, y1, x2, y2 = hundredths(tracks.boxes.T)
    return pl.DataFrame(
        {"frame": tracks.frames, "id": tracks.ids, "label": tracks.classes, "score": tracks.scores.round(4)}
        | {"x1": x1, "y1": y1, "x2": x2, "y2": y2, "width": (x2 - x1).round(2), "height": (y2 - y1).round(2)}
    )


def as_column(values: np.ndarray | list) -> pl.Expr:
    """To stand beside the columns of `as_table`."""
    return pl.lit(pl.Series(values))


def keypoint_columns(places: np.ndarray, visible: np.ndarray) -> list[pl.Expr]:
    """The x, the y and COCO's flag of each keypoint in turn, from (R, K, 2) and (R, K)."""
    triples = zip(*places.T, VISIBLE * visible.T, strict=True)
    return [as_column(values) for triple in triples for values in triple]


def in_batches(tracks: TrackTable) -> Iterator[TrackTable]:
    """A part at a time, so that text never has to be in memory whole."""
    return (tracks.select(slice(row, row + BATCH_ROWS)) for row in range(0, len(tracks), BATCH_ROWS))


def as_lines(table: pl.DataFrame, **options: Any) -> bytes:
    """The table's cells as they are, without header or quotes."""
    table.write_csv(text := BytesIO(), include_header=False, quote_style="never", **options)
    return text.getvalue()


def _usual_spacing(tracks: TrackTable) -> float:
    """The median distance from a point to its nearest neighbour in the frame, over a sample."""
    frames, points, distances = tracks.frames, tracks.extras[POINTS], []
    for row in range(0, len(tracks), len(tracks) // _SAMPLE_POINTS + 1):
        start, end = frames.searchsorted([frames[row], frames[row] + 1])
        others = np.delete(points[start:end], row - start, axis=0)
        distances.append(np.hypot(*(others - points[row]).T).min(initial=np.inf))
    return float(np.median(distances))


def _label(number: int, name: str) -> str:
    return printable(name) or (f"class {number}" if number else "object")
