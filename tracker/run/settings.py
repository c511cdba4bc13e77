"""The settings of `tracker run`: a flat YAML file, with flags on top."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from tracker.config import Section, read_yaml, validate
from tracker.errors import InputError
from tracker.files import StrPath
from tracker.tracking.settings import SETTING_NAMES, resolve

_PATHS = ("video", "output", "tracks", "events", "detections")
_RIVALS = {"detections": "detector", "detector": "detections"}


def _several(value: Any) -> Any:
    """One region may stand without a list around it."""
    is_one = isinstance(value, str) or (
        isinstance(value, list | tuple) and value and isinstance(value[0], int | float)
    )
    return [value] if is_one else value


def _names(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


class RunSettings(Section):
    """Keys are the long flags' names. The others are keywords of `Tracker`."""

    model_config = ConfigDict(extra="allow")

    video: Path | None = None
    output: Path | None = None
    tracks: Path | None = None
    events: Path | None = None
    detections: Path | None = None
    first_frame: Literal[0, 1] | None = None
    detector: Any = None
    classes: Annotated[list[str], BeforeValidator(_names)] = Field(default_factory=list)
    detect_every: int = Field(default=1, ge=1)
    fps: float | None = Field(default=None, gt=0, strict=True)
    offline: bool = False
    camera_motion: bool = False
    show: bool = False
    line: Annotated[list[Any], BeforeValidator(_several)] = Field(default_factory=list)
    zone: Annotated[list[Any], BeforeValidator(_several)] = Field(default_factory=list)
    dwell: float | None = Field(default=None, gt=0, strict=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(dict.fromkeys([*cls.model_fields, *SETTING_NAMES]))

    def for_tracker(self, fps: float | None = None) -> dict[str, Any]:
        """The keywords of `Tracker`. `fps` is the rate to use if none is set."""
        rate = self.fps or fps
        return dict(self.model_extra or {}) | ({"fps": rate} if rate else {})

    @model_validator(mode="after")
    def _check(self) -> Self:
        keywords = self.for_tracker()
        resolve(keywords.pop("preset", "default"), keywords)
        if not (self.detector is None or callable(self.detector) or isinstance(self.detector, str | Path)):
            raise InputError("detector must be a name, such as motion or MODEL.onnx, or a function")
        if keywords.get("box_format", "xyxy") != "xyxy" and self.detector in (None, "motion"):
            raise InputError(
                "box_format is only for a detector of your own; a file's header names its format"
            )
        if self.detections and self.detector is not None:
            raise InputError("boxes come from --detections or from --detector; give only one")
        return self


def load_settings(path: StrPath | None, **flags: Any) -> RunSettings:
    """Flags that are None are not set. Paths in the file start from the file's own folder."""
    given = {key: value for key, value in flags.items() if value is not None}
    stored = {} if path is None else _stored(Path(path))
    for key in given.keys() & _RIVALS:
        stored.pop(_RIVALS[key], None)
    return validate(RunSettings, stored | given)


def _stored(file: Path) -> dict[str, Any]:
    known = RunSettings.known_keys()
    content = {key: value for key, value in read_yaml(file).items() if value is not None or key not in known}
    stored = validate(RunSettings, content, file).model_dump(exclude_unset=True)
    for key in stored.keys() & _PATHS:
        stored[key] = file.parent / os.path.expanduser(stored[key])  # noqa: PTH111  Path's version can raise.
    # A model's file lies beside the settings too, unless it is a name such as `motion`.
    name = str(stored.get("detector", ""))
    if os.path.isfile(file.parent / (name.rpartition(":")[0] or name)):  # noqa: PTH113
        stored["detector"] = str(file.parent / name)
    return stored
