"""What a batch is asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tracker.analytics.settings import REGION_KEYS
from tracker.errors import InputError, log, unknown
from tracker.formats.exports.shapes import SHAPES, Shape, shapes_in
from tracker.settings import BLUR_KEYS, CommandSettings

HOLDS: dict[str, tuple[Shape, ...]] = {
    "cvat": SHAPES,
    "cvat-mot": ("box",),
    "label-studio": ("rotated", "box"),
    "coco": SHAPES,
    "yolo": ("skeleton", "polygon", "rotated", "box"),
    "mot": ("box",),
}
FORMATS = tuple(HOLDS)
PLURALS: dict[Shape, str] = {
    "skeleton": "keypoints",
    "polygon": "masks",
    "rotated": "rotated boxes",
    "point": "points",
    "box": "boxes",
}
MAX_TOLERANCE = 0.5


def held_by(format_name: str, shapes: list[Shape]) -> Shape | None:
    return next((shape for shape in shapes if shape in HOLDS[format_name]), None)


@dataclass(frozen=True)
class Options:
    settings: CommandSettings
    formats: tuple[str, ...]
    cache: Path
    shape: Shape | None
    tolerance: float | None
    review: bool
    images: bool
    redetect: bool
    document_root: Path | None
    class_names: dict[int, str] = field(default_factory=dict)  # Of a batch's detections files, together.

    def __post_init__(self) -> None:
        for name in self.formats or [""]:
            if name not in FORMATS:
                raise unknown("format", name, FORMATS)
        for_run = "video", "output", "tracks", "events", "show", "heatmap", *REGION_KEYS, *BLUR_KEYS
        self.settings.refuse("`tracker annotate` cannot honour {}; leave it out", *for_run, offline=True)
        if self.tolerance is not None and not 0 <= self.tolerance <= MAX_TOLERANCE:
            raise InputError(
                f"tolerance is {self.tolerance:g}; give a fraction of a box's size, from 0 to {MAX_TOLERANCE}"
            )
        if self.shape is not None:
            if self.shape not in SHAPES:
                raise unknown("shape", self.shape, SHAPES)
            self._check_formats([self.shape])

    def shapes(self, extras: Mapping[str, np.ndarray]) -> list[Shape]:
        """What to export of detections with these extras, the most detailed first. Each format holds one."""
        given = shapes_in(extras)
        if self.shape and self.shape not in given:
            raise InputError(f"the detections have no {PLURALS[self.shape]}; leave out --shape")
        if "rotated" in given:  # A hull is a poor label, so it must be asked for.
            given.remove("box")
        shapes = [self.shape] if self.shape else given
        self._check_formats(shapes)
        for name in self.formats:
            if (held := held_by(name, shapes)) and held != shapes[0]:
                log.warning(
                    "The format %s cannot hold %s, and gets %s.", name, PLURALS[shapes[0]], PLURALS[held]
                )
        return shapes

    def _check_formats(self, shapes: list[Shape]) -> None:
        for name in self.formats:
            written = held_by(name, shapes)
            if written is None:
                able = ", ".join(other for other in FORMATS if shapes[-1] in HOLDS[other])
                cure = f"choose from {able}" + ", or give --shape box" * (shapes[-1] != "point")
                raise InputError(f"the format {name} cannot hold {PLURALS[shapes[-1]]}; {cure}")
            if name == "yolo" and written in ("skeleton", "polygon") and self.settings.detect_every > 1:
                raise InputError(
                    f"YOLO's labels need {PLURALS[written]} on every frame; leave out --detect-every, "
                    "or give --shape box"
                )
