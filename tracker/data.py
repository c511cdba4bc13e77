"""What travels between the stages: frames, detections and tracks, each with named columns."""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter, methodcaller
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tracker.columns import (
    AGE,
    CLASS,
    DETECTION_INDEX,
    ID,
    IDENTITIES,
    NO_DETECTION,
    POINTS,
    ROTATED_BOXES,
    ROW_BYTES,
    SCORE,
    STATIONARY,
    TRACK_COUNT,
    VELOCITY_X,
    VELOCITY_Y,
)
from tracker.extras import format_of, gathered, hulls, joined_extras
from tracker.labelling import with_ids

if TYPE_CHECKING:
    import polars

_COUNTS = struct.Struct("dd")

ClassNames = Sequence[str] | Mapping[int, str] | None


def names_by_number(names: ClassNames) -> dict[int, str]:
    return dict(names if isinstance(names, Mapping) else enumerate(() if names is None else names))


class Decoded(Protocol):
    """A picture as its decoder left it. It is converted when `image` is first asked for."""

    size: tuple[int, int]

    @property
    def image(self) -> np.ndarray: ...

    def planes(self) -> tuple[list[np.ndarray], bool] | None:
        """Y, U and V if it has them, and whether black is at 16."""


class Frame:
    """`index` counts from 0, `time` is in seconds, and `image` is BGR of shape (height, width, 3)."""

    __slots__ = ("index", "pixels", "time")

    def __init__(self, index: int, time: float, image: np.ndarray | Decoded) -> None:
        self.index, self.time, self.pixels = index, time, image

    @property
    def image(self) -> np.ndarray:
        return self.pixels if isinstance(self.pixels, np.ndarray) else self.pixels.image

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        pixels = self.pixels
        return (pixels.shape[1], pixels.shape[0]) if isinstance(pixels, np.ndarray) else pixels.size

    def planes(self) -> tuple[list[np.ndarray], bool] | None:
        """As `Decoded.planes`, for those who can do without the conversion to `image`."""
        return None if isinstance(self.pixels, np.ndarray) else self.pixels.planes()

    def __iter__(self) -> Iterator[Any]:
        return iter((self.index, self.time, self.image))

    def __repr__(self) -> str:
        return f"Frame(index={self.index}, time={self.time}, size={self.size})"

    def _replace(self, **changes: Any) -> Self:
        fields: dict[str, Any] = {"index": self.index, "time": self.time, "image": self.pixels}
        return type(self)(**fields | changes)


class Column:
    """A name for some of a table's columns: a view of them, or a copy if they are read as another type."""

    def __init__(self, place: int | slice, dtype: type | None = None, table: str = "rows") -> None:
        self._key, self._dtype, self._table = (slice(None), place), dtype, table

    def __get__(self, owner: Any, _: object = None) -> np.ndarray:
        if owner is None:  # As from `help`.
            return self  # type: ignore[return-value]
        values = getattr(owner, self._table)[self._key]
        return values.astype(self._dtype) if self._dtype else values

    def __set__(self, owner: Any, values: ArrayLike) -> None:
        getattr(owner, self._table)[self._key] = values


class _Rows:
    """Reads as its array of float64 `rows` does."""

    __slots__ = ()
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def _array(self) -> np.ndarray:
        return self.rows

    def __len__(self) -> int:
        return len(self.rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return self._array if copy is False else np.array(self._array, dtype)

    def __getitem__(self, key: Any) -> Any:
        return self._array[key]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self._array)

    def __repr__(self: Any) -> str:
        from tracker.formats import display

        return display.rows_as_text(self)

    def _repr_html_(self: Any) -> str:
        from tracker.formats import display

        return display.rows_as_html(self)


class _ToDataFrame:
    """For tracks. The columns are those of a track file, which has times if `fps` is given."""

    __slots__ = ()

    def to_polars(self: Any, fps: float | None = None, class_names: ClassNames = None) -> "polars.DataFrame":
        from tracker.formats import dataframes

        return dataframes.to_polars(self, fps, class_names)

    def to_pandas(self: Any, fps: float | None = None, class_names: ClassNames = None) -> Any:
        from tracker.formats import dataframes

        return dataframes.to_pandas(self, fps, class_names)


class _Table(_Rows):
    """`extras` holds any more arrays with an entry for each row, such as those that columns.py names."""

    def __init__(self, rows: np.ndarray, extras: Mapping[str, np.ndarray] | None = None) -> None:
        self.rows, self.extras = rows, extras or {}

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(np.concatenate([part.rows for part in parts]), joined_extras(parts))

    @property
    def box_format(self) -> str:
        return format_of(self.extras)

    def select(self, which: np.ndarray | slice) -> Self:
        """The rows that a mask, indices or a slice pick, with their extras."""
        if isinstance(which, slice):
            pick: Callable[[np.ndarray], np.ndarray] = itemgetter(which)
        else:  # `take` is several times as fast as indexing.
            pick = methodcaller("take", np.arange(len(self))[which], axis=0)
        return type(self)(pick(self.rows), {name: pick(values) for name, values in self.extras.items()})


class Detections(_Table):
    """One frame's detections. As an array: `x1, y1, x2, y2, score, class`."""

    boxes, scores, classes = Column(slice(0, 4)), Column(4), Column(5, np.int64)

    @classmethod
    def from_columns(
        cls, boxes: ArrayLike = (), scores: ArrayLike = 1, classes: ArrayLike = 0, **extras: ArrayLike
    ) -> Self:
        corners = np.reshape(boxes, (-1, 4))
        detections = cls(np.empty((len(corners), 6)), {name: np.asarray(v) for name, v in extras.items()})
        detections.boxes, detections.scores, detections.classes = corners, scores, classes
        return detections

    @classmethod
    def from_rotated(
        cls, rotated_boxes: ArrayLike, scores: ArrayLike = 1, classes: ArrayLike = 0, **extras: ArrayLike
    ) -> Self:
        rotated = np.asarray(rotated_boxes, np.float64).reshape(-1, 5)
        return cls.from_columns(hulls(rotated), scores, classes, **extras | {ROTATED_BOXES: rotated})

    @classmethod
    def from_points(
        cls, points: ArrayLike, scores: ArrayLike = 1, classes: ArrayLike = 0, **extras: ArrayLike
    ) -> Self:
        places = np.asarray(points, np.float64).reshape(-1, 2)
        return cls.from_columns(np.tile(places, 2), scores, classes, **extras | {POINTS: places})


class DetectionTable(_Table):
    """A recording's detections. As an array: the frame's index, then the columns of `Detections`."""

    frames, boxes = Column(0, np.int64), Column(slice(1, 5))
    scores, classes = Column(5), Column(6, np.int64)
    of_frame = Column(slice(1, None))  # the rows of `Detections`


class TrackTable(_Table, _ToDataFrame):
    """A recording's tracks. As an array: the frame's index, then the columns of `Tracks`."""

    frames, boxes = Column(0, np.int64), Column(slice(1, 5))
    ids, scores = Column(1 + ID, np.int64), Column(1 + SCORE)
    classes, detection_index = Column(1 + CLASS, np.int64), Column(1 + DETECTION_INDEX, np.int64)
    of_frame = Column(slice(1, None))  # the rows of `Tracks`


class Tracks(_Rows, _ToDataFrame):
    """One frame's tracks. `rows` are `x1, y1, x2, y2, id, score, class, detection_index`.

    As an array it is those rows, but rotated boxes and points stand in the place of their hulls.
    """

    # `update` sets only the first. There is no `__init__`, since calling it would show on small frames.
    report: bytearray  # see columns.py; columns are cut from it only when asked for
    _detections: Detections | None = None
    _own_extras: Mapping[str, np.ndarray] = {}

    boxes, ids, scores = Column(slice(0, 4)), Column(ID, np.int64), Column(SCORE)
    classes = Column(CLASS, np.int64)  # voted over each track's life
    detection_index = Column(DETECTION_INDEX, np.int64)  # the row that each track took, or NO_DETECTION
    first_boxes = Column(slice(0, 4), table="_details")  # which can be from before the track got its id
    velocities = Column(slice(VELOCITY_X, VELOCITY_Y + 1), table="_details")  # of the centre, per second
    ages = Column(AGE, table="_details")  # seconds since the first box
    stationary = Column(STATIONARY, np.bool_, "_details")  # in one place for two seconds or more

    @classmethod
    def from_report(cls, report: bytearray, detections: Detections | None = None) -> Self:
        tracks = cls()
        tracks.report, tracks._detections = report, detections
        return tracks

    @classmethod
    def from_rows(
        cls,
        rows: ArrayLike,
        ended: ArrayLike = (),
        detections: Detections | None = None,
        **details: ArrayLike,
    ) -> Self:
        """Tracks from their eight columns. Velocities and ages are NaN unless they are among `details`."""
        table, ids = np.reshape(rows, (-1, 8)), np.ravel(ended)
        tracks = cls.from_report(bytearray(ROW_BYTES * (1 + 2 * len(table)) + 8 * len(ids)), detections)
        _COUNTS.pack_into(tracks.report, 0, len(table), len(ids))
        tracks.rows[:], tracks._ended[:] = table, ids
        for name, values in (
            {"first_boxes": tracks.boxes, "velocities": np.nan, "ages": np.nan} | details
        ).items():
            setattr(tracks, name, values)
        return tracks

    @property
    def ended(self) -> np.ndarray:
        """The ids that ended in this call. Each id is listed once, ever."""
        return self._ended.astype(np.int64)

    @property
    def extras(self) -> dict[str, np.ndarray]:
        """The tracks' own extras, and their detections'. A track with no detection has zeros for those."""
        given = {} if self._detections is None else self._detections.extras
        return (gathered(given, self.detection_index) if given else {}) | dict(self._own_extras)

    @property
    def identities(self) -> np.ndarray:
        """The id under which each object was first seen. Without embeddings, that is its id."""
        return self._own_extras.get(IDENTITIES, self.ids)

    @property
    def box_format(self) -> str:
        return format_of(self._own_extras)

    def attach(self, **extras: np.ndarray) -> Self:
        """Add extras of the tracks' own, with an entry for each track."""
        self._own_extras = {**self._own_extras, **extras}
        return self

    def label(self, detections: Any) -> Any:
        """The tracked rows of what supervision or Ultralytics gave to `update`, with their ids set."""
        detected = self.detection_index != NO_DETECTION
        return with_ids(detections[self.detection_index[detected]], self.ids[detected])

    def end(self, ids: Sequence[int] | np.ndarray) -> Self:
        """List more ids in `ended`."""
        if len(ids):
            count, ended = len(self), np.append(self._ended, ids)
            self.report = self.report[: ROW_BYTES * (1 + 2 * count)] + ended.tobytes()
            _COUNTS.pack_into(self.report, 0, count, len(ended))
        return self

    def copy(self) -> Self:
        return self.from_report(self.report.copy(), self._detections).attach(**self._own_extras)

    def __len__(self) -> int:
        return int(_COUNTS.unpack_from(self.report)[TRACK_COUNT])

    @property
    def rows(self) -> np.ndarray:  # type: ignore[override]
        return self._every_other_row(1)

    @property
    def _array(self) -> np.ndarray:
        shapes = self._own_extras.get(ROTATED_BOXES, self._own_extras.get(POINTS))
        return self.rows if shapes is None else np.column_stack([shapes, self.rows[:, ID:]])

    @property
    def _details(self) -> np.ndarray:
        return self._every_other_row(2)

    @property
    def _ended(self) -> np.ndarray:
        tracks, ended = map(int, _COUNTS.unpack_from(self.report))
        return np.frombuffer(self.report, np.float64, ended, ROW_BYTES * (1 + 2 * tracks))

    def _every_other_row(self, first: int) -> np.ndarray:
        if count := len(self):
            return np.ndarray((count, 8), np.float64, self.report, ROW_BYTES * first, (2 * ROW_BYTES, 8))
        return np.empty((0, 8))
