"""The frame-by-frame tracker: a thin shell around the compiled step."""

import io
import os
import threading
from collections.abc import Callable
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import IO, Any, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from tracker.boxes.detections import as_rows
from tracker.boxes.inputs import Matcher
from tracker.columns import EMBEDDINGS
from tracker.data import Detections, Tracks
from tracker.errors import InputError
from tracker.files import StrPath, replacing
from tracker.kernels.compiler import bind
from tracker.kernels.engine.identities import Gallery
from tracker.kernels.engine.intake import HAS_NOTICE, MANY_BOXES
from tracker.kernels.engine.report import report_bytes
from tracker.kernels.engine.state import NO_VECTORS, Engine
from tracker.kernels.engine.step import (
    NEXT_FRAME,
    report_predictions,
    step,
)
from tracker.kernels.geometry.overlap import UPRIGHT
from tracker.tracking import storage
from tracker.tracking.embeddings import identities_of
from tracker.tracking.engines import first_borders, lasting_state, new_engine, restore_state
from tracker.tracking.notices import warn_if_none_good, warn_of_notices
from tracker.tracking.pins import example_engine, pinned
from tracker.tracking.refusals import (
    MAX_PAIRS,
    camera_matrices,
    check_preset,
    checked_seconds,
    make_room,
    time_error,
)
from tracker.tracking.rows import read_frame, ready_for, shape_of, with_shapes
from tracker.tracking.settings import Changes, Preset, Tuning, pack, resolve
from tracker.tracking.vectors import VectorSource

_ARRAY, _FLOAT64 = np.ndarray, np.dtype(np.float64)


class Tracker:
    """Gives each object in a stream of detections a lasting id.

    `preset` is "default", "bytetrack", "sort" or "iou"; `matcher` is "hungarian" or "greedy".
    Any other setting in docs/reference.md may follow by keyword.
    """

    _settings: dict[str, Any]
    _engine: Engine
    _scene: Any
    _lock: threading.Lock

    def __init__(
        self,
        preset: Preset = "default",
        fps: float = 30,
        matcher: Matcher = "hungarian",
        **settings: Unpack[Tuning],
    ) -> None:
        resolved = resolve(preset, {"fps": fps, "matcher": matcher, **settings})
        self._adopt(resolved, new_engine(pack(resolved), shape_of(resolved["box_format"])))

    def update(
        self,
        detections: Any,
        timestamp: float | None = None,
        camera_motion: ArrayLike | None = None,
        *,
        image: Any = None,
        embeddings: Any = None,
    ) -> Tracks:
        """Track one frame, and return the confirmed tracks that were matched in it.

        `detections` has rows of `x1, y1, x2, y2[, score[, class]]`, or of another `box_format`; or it has
        named columns, which say their own shape. `timestamp` is in seconds, by default one frame after the
        last. `camera_motion` is a 2x3 matrix from the previous frame to this one. Objects are also told apart
        by their colours in the BGR `image`, or better by `embeddings`, a row for each detection. Input that
        is refused leaves the tracks as they were.
        """
        is_bare = type(detections) is _ARRAY and detections.dtype is _FLOAT64 and detections.ndim == 2
        if not is_bare and type(detections) in (_ARRAY, list):
            detections, is_bare = as_rows(detections, self._settings["box_format"]), True
        now = NEXT_FRAME if timestamp is None else checked_seconds(timestamp)
        # The kernel runs without the GIL, and two threads in one engine would corrupt it.
        self._lock.acquire()  # Quicker than `with`, which shows on small frames.
        try:
            if is_bare and image is embeddings is camera_motion is None and self._goes_by_rows_alone:
                step, tracks = self._step, Tracks()
                size = step(self._pin, detections, now, NO_VECTORS)
                if size < 0:
                    size = self._settled(size, detections, now, NO_VECTORS)
                tracks.report = self._report[:size]
                return tracks if self._is_upright else with_shapes(self._engine, tracks)
            return self._update_with_all(detections, now, camera_motion, image, embeddings)
        finally:
            self._lock.release()

    def predict(self, timestamp: float | None = None) -> Tracks:
        """Where the last frame's tracks should be at `timestamp`, for a frame without detections.

        The tracker is left as it was. Without a timestamp, it looks one frame ahead.
        """
        with self._lock:
            latest = self._scene.time
            now = latest + 1 / self._settings["fps"] if timestamp is None else checked_seconds(timestamp)
            if self._scene.frames and now < latest:
                raise time_error(now, latest)
            return self._predictions(now, lost=False)

    @property
    def lost(self) -> Tracks:
        """The confirmed tracks that were not seen in the last frame, where they should be by now."""
        with self._lock:
            return self._predictions(self._scene.time, lost=True)

    @property
    def time(self) -> float | None:
        """The last frame's timestamp, or None before the first."""
        return float(self._scene.time) if self._scene.frames else None

    @property
    def last_id(self) -> int:
        """The highest id given so far, which is also the number of objects seen."""
        return int(self._scene.last_id)

    @property
    def invalid_detections(self) -> int:
        """How many flat, inverted or non-finite detections were skipped."""
        return int(self._scene.invalid_detections)

    @property
    def invalid_embeddings(self) -> int:
        """How many embeddings were not finite. Their boxes were tracked without."""
        return int(self._scene.invalid_embeddings)

    @property
    def uses_appearance(self) -> bool:
        return bool(self._settings["appearance"])

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting in force. `Tracker(**tracker.settings)` is a fresh tracker like this one."""
        return deepcopy(self._settings)

    def configure(self, **settings: Unpack[Changes]) -> None:
        """Change settings, such as the matcher, and keep the tracks."""
        with self._lock:
            changed = resolve("default", {**self._settings, **settings})
            engine = self._engine._replace(settings=pack(changed))
            if changed["box_format"] != self._settings["box_format"]:
                engine = ready_for(engine, shape_of(changed["box_format"]))
            scene = check_preset(engine).scene[0]
            scene.clock_time, scene.clock_frame = scene.time, max(scene.frames - 1, 0)
            self._settings = changed
            self._use(engine)

    def continue_ids_after(self, last_id: int) -> None:
        """Give no id up to `last_id`, because an earlier run has used them."""
        with self._lock:
            self._scene.last_id = max(self.last_id, last_id)

    def finish(self) -> Tracks:
        """End every track, as at the end of a video, and list them in `ended`. Ids and time carry on."""
        with self._lock:
            ids = self._engine.tracks["id"][: self._scene.tracks]
            self._scene.tracks = 0
            # The next picture may have another size.
            self._engine.borders[:] = first_borders(self._engine.shape)
            if self._scene.valid_detections < MANY_BOXES:
                warn_if_none_good(self._settings, [self._scene])
            return with_shapes(self._engine, Tracks.from_rows([])).end(ids[ids > 0])

    def reset(self) -> None:
        """Forget everything but the settings."""
        with self._lock:
            self._vectors = VectorSource()
            self._use(new_engine(self._engine.settings, shape_of(self._settings["box_format"])))

    def save(self, destination: StrPath | IO[bytes]) -> None:
        """Write the settings and the state to a path or a binary file."""
        if isinstance(destination, str | os.PathLike):
            with replacing(destination) as draft:
                draft.write_bytes(self.__getstate__())
        else:
            destination.write(self.__getstate__())

    @classmethod
    def load(cls, source: StrPath | IO[bytes]) -> "Tracker":
        """A tracker that goes on exactly where the saved one stopped."""
        tracker = cls.__new__(cls)
        if isinstance(source, str | os.PathLike):
            with Path(source).open("rb") as file:
                tracker._adopt(*storage.read(file, str(source)))
        else:
            tracker._adopt(*storage.read(source, "the file"))
        return tracker

    def __getstate__(self) -> bytes:
        file = io.BytesIO()
        with self._lock:
            storage.write(file, self._settings, self._engine, self._vectors.gallery)
        return file.getvalue()

    def __setstate__(self, state: bytes) -> None:
        self._adopt(*storage.read(io.BytesIO(state), "the pickle"))

    def _adopt(self, settings: dict[str, Any], engine: Engine, gallery: Gallery | None = None) -> None:
        self._settings, self._vectors, self._lock = settings, VectorSource(gallery), threading.Lock()
        self._use(engine)

    def _use(self, engine: Engine) -> None:
        """Take an engine that may be of another type, and set what follows from that."""
        self._engine, self._report = check_preset(engine), cast(bytearray, engine.report.base)
        self._pin, self._scene = pinned(engine), engine.scene[0]
        self._step, self._report_predictions = _compiled(engine.shape, bool(engine.poses))
        self._is_upright = engine.shape == UPRIGHT
        is_as_set = engine.shape == shape_of(self._settings["box_format"])
        self._goes_by_rows_alone = is_as_set and not self._vectors.gallery

    def _predictions(self, now: float, lost: bool) -> Tracks:
        return self._reported(self._report_predictions(self._pin, now, lost), None, NO_VECTORS)

    def _reported(self, size: int, named: Detections | None, vectors: np.ndarray) -> Tracks:
        tracks = with_shapes(self._engine, Tracks.from_report(self._report[:size], named))
        if gallery := self._vectors.gallery:
            now, seconds = self._scene.time, self._settings["identity_seconds"]
            tracks.attach(identities=identities_of(gallery, tracks.rows, vectors, now, seconds))
        return tracks

    def _update_with_all(
        self, detections: Any, now: float, camera_motion: ArrayLike | None, image: Any, embeddings: Any
    ) -> Tracks:
        before, gallery = self._engine, self._vectors.gallery
        engine, rows, named = read_frame(before, self._settings, detections)
        vectors = NO_VECTORS
        if self._settings["appearance"]:
            extras = {EMBEDDINGS: embeddings} if embeddings is not None else named.extras if named else {}
            engine, vectors = self._vectors(check_preset(engine), rows, image, extras)
        if engine is not before:
            self._use(engine)
        try:
            size = self._step_with_camera(rows, now, camera_motion, vectors)
        except InputError:  # A refused frame's shape, keypoints or kind of vectors must not last.
            self._vectors.gallery = gallery
            self._use(before)
            raise
        return self._reported(size, named, vectors)

    def _step_with_camera(
        self, rows: np.ndarray, now: float, camera_motion: ArrayLike | None, vectors: np.ndarray
    ) -> int:
        if camera_motion is None:
            return self._settled(self._step(self._pin, rows, now, vectors), rows, now, vectors)
        engine, scene = self._engine, self._scene
        engine.camera[:] = camera_matrices(camera_motion, ndim=2)
        # A frame this large may be refused after the tracks have been moved.
        is_large = scene.tracks * len(rows) >= MAX_PAIRS // 2
        unmoved = deepcopy(lasting_state(engine)) if is_large else {}
        scene.camera_moved = True
        try:
            return self._step_with_camera(rows, now, None, vectors)
        except InputError:
            restore_state(engine, unmoved)
            raise
        finally:
            scene.camera_moved = self._scene.camera_moved = False

    def _settled(self, outcome: int, rows: np.ndarray, now: float, vectors: np.ndarray) -> int:
        """The report's size, after more room for a step that needed it and a warning for one that asked."""
        while outcome < HAS_NOTICE:
            self._use(make_room(self._engine, outcome, rows, now))
            outcome = self._step(self._pin, rows, now, vectors)
        if outcome != HAS_NOTICE:
            return outcome
        warn_of_notices(self._settings, self._scene)
        return report_bytes(self._engine.report)


@cache
def _compiled(shape: str, has_poses: bool) -> tuple[Callable[..., int], Callable[..., int]]:
    """Both kernels are ready before the first frame of a shape, so that nothing compiles after it."""
    pin, strided_rows = pinned(example_engine(shape, has_poses)), np.empty((2, 7))[:, 1:]
    return bind(step, pin, strided_rows, 0.0, NO_VECTORS), bind(report_predictions, pin, 0.0, True)
