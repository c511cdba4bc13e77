"""A recording's detections as the online pass saw them."""

import numpy as np

from tracker.columns import POINTS, ROTATED_BOXES
from tracker.kernels.engine.points import SIDE_DEVIATIONS
from tracker.kernels.geometry.overlap import CXCYWH, to_corners
from tracker.tracking.recording import Recording


class Sightings:
    """Columns with an entry for each row of the recording. Boxes and pans are worked out when asked for."""

    def __init__(self, recording: Recording, settings: np.ndarray) -> None:
        engine, _, claims = recording.run(settings, claims=True)
        table, columns = recording.table, recording.table.shape[1]
        self.recording, self.engine = recording, engine
        self.frames = table.frames
        self.times = recording.seconds_at(self.frames, engine.settings[0].fps)
        self.scores = table.scores if columns > 5 else np.broadcast_to(1.0, len(table))
        with np.errstate(invalid="ignore"):  # Invalid rows are carried along, but no track uses them.
            self.classes = table.classes if columns > 6 else np.broadcast_to(0, len(table))
        self.confidences = claims["confidence"].copy()
        self.serials, self.is_shown = confirmed_serials(claims), claims["id"] > 0
        # Appearance vectors count only if they proved to tell objects apart.
        self.looks = recording.looks if engine.scene[0].look_trust else None
        self.clearness = claims["clearness"][: 0 if self.looks is None else None].copy()
        firsts = np.flatnonzero(np.diff(self.frames, prepend=-1))
        self._pan_frames = self.frames[firsts].astype(np.float64)
        self._pans = claims["pan_x"][firsts], claims["pan_y"][firsts]

    def pans(self, frames: np.ndarray) -> np.ndarray:
        """(N, 4) how far the camera had moved a box's corners by each of these frames."""
        return np.column_stack([np.interp(frames, self._pan_frames, pans) for pans in self._pans] * 2)

    def boxes(self, rows: np.ndarray) -> np.ndarray:
        """The engine's corners: of an upright box, or of the square that stands for another shape."""
        table, engine, box_format = self.recording.table, self.engine, CXCYWH
        if engine.rotation:
            x, y, length, breadth, _ = table.extras[ROTATED_BOXES][rows].T
            columns = x, y, *[np.maximum(length, breadth)] * 2
        elif engine.points is not None:
            columns = *table.extras[POINTS][rows].T, *[SIDE_DEVIATIONS * engine.points[0].deviation] * 2
        else:
            columns, box_format = tuple(table.rows.take(rows, 0).T[1:5]), engine.settings[0].box_format
        return np.column_stack(to_corners(columns, box_format))


def confirmed_serials(claims: np.ndarray) -> np.ndarray:
    """Each row's track, if that was confirmed then or later, else 0. This restores a track's first boxes."""
    serials = claims["serial"].astype(np.min_scalar_type(claims["serial"].max(initial=0)))
    confirmed = np.zeros(int(serials.max(initial=0)) + 1, bool)
    confirmed[serials[claims["id"] > 0]] = True
    return serials * confirmed[serials]
