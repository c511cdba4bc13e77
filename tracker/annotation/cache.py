"""What a pipeline observed in one pass over a video, kept on disk so that the pass is made only once."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from tracker.annotation.storage import DAMAGED, load_arrays, packed, save_arrays, unpacked
from tracker.data import Detections, DetectionTable, Frame
from tracker.detectors import Detector
from tracker.detectors.replay import Replay
from tracker.pipeline import OBSERVED, Observation, as_columns

FORMAT_VERSION = 3
CHECKPOINT_SECONDS = 15.0


class Scan(NamedTuple):
    """`detections` are all that the detector found, so that they serve any choice of classes and filters.

    How a box looks depends on those round it. So `looks` are extras of the chosen ones alone, and they and
    the cuts hold only for the choice and the settings that `looks_key` stands for.
    """

    frames: np.ndarray = np.empty(0, OBSERVED)  # Those that could be read.
    detections: DetectionTable = DetectionTable(np.empty((0, 7)))
    class_names: Mapping[int, str] = {}
    complete: bool = False
    looks: Mapping[str, np.ndarray] = {}
    looks_key: str = ""

    @classmethod
    def load(cls, path: Path) -> Self:
        """What `path` holds, or an empty scan if it is missing or damaged: it can be made again."""
        try:
            saved = load_arrays(path)
            return cls(
                saved["frames"],
                DetectionTable(saved["rows"], unpacked("extras", saved)),
                dict(zip(saved["class_numbers"].tolist(), saved["class_names"].tolist(), strict=True)),
                bool(saved["complete"]),
                unpacked("looks", saved),
                saved["looks_key"].item(),
            )
        except DAMAGED:
            return cls()

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        arrays = {
            "frames": self.frames,
            "rows": self.detections.rows,
            "class_numbers": list(self.class_names),
            "class_names": list(self.class_names.values()),
            "complete": self.complete,
            "looks_key": self.looks_key,
        }
        save_arrays(path, arrays | packed("extras", self.detections.extras) | packed("looks", self.looks))

    @property
    def has_camera_motion(self) -> bool:
        return bool(np.isfinite(self.frames["camera_motion"]).any())

    def replay(self) -> Replay:
        return Replay(self.detections, self.class_names)


class Scanner(Detector):
    """Gives what an earlier scan found, goes on with `detector` where that stopped, and keeps it all."""

    def __init__(self, earlier: Scan, detector: Detector) -> None:
        self.class_names, self._detector = detector.class_names, detector
        self._replay, self._done = earlier.replay(), earlier.frames["index"].max(initial=-1)
        self._found: dict[int, Detections] = {}

    def forget(self) -> None:
        self._detector.forget()

    def detect(self, frame: Frame) -> Detections:
        found = (self._replay if frame.index <= self._done else self._detector).detect(frame)
        self._found[frame.index] = found
        return found

    def gather(self, observations: Iterable[Observation], checkpoint: Path | None) -> Scan:
        """Take all those of a pipeline with this detector. An interruption leaves them in `checkpoint`."""
        gathered, saved_at = list[Observation](), time.monotonic()

        def save() -> None:
            if checkpoint and gathered and gathered[-1].index > self._done:
                self._scan(gathered).save(checkpoint)

        try:
            for seen in observations:
                gathered.append(seen)
                if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    save()
                    saved_at = time.monotonic()
        except BaseException:
            save()
            raise
        scan = self._scan(gathered)
        described = as_columns(gathered)[1].extras
        looks = {name: values for name, values in described.items() if name not in scan.detections.extras}
        return scan._replace(complete=True, looks=looks)

    def _scan(self, observations: Sequence[Observation]) -> Scan:
        unfiltered = [seen._replace(detections=self._found.get(seen.index)) for seen in observations]
        return Scan(*as_columns(unfiltered), self.class_names)


def fingerprint(*parts: object, files: Iterable[Path] = ()) -> str:
    """A name for these values and the content of these files, wherever they are."""
    digest = hashlib.sha256(repr((FORMAT_VERSION, *parts)).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]
