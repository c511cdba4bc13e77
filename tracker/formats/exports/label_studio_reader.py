"""Reading the video tracks of Label Studio's JSON, as it is imported or exported."""

from bisect import bisect_left
from pathlib import PurePosixPath
from urllib.parse import unquote

import msgspec
import numpy as np

from tracker.columns import ROTATED_BOXES
from tracker.errors import InputError, log
from tracker.formats.exports.export import Coordinate, Count, Export, by_name, decoding
from tracker.formats.exports.shapes import from_first_corner, track_table
from tracker.formats.keyframes import MAX_BOXES, play


class _Key(msgspec.Struct, gc=False):
    frame: Count
    x: Coordinate  # These four are in percent of the frame. The box turns about its x and y.
    y: Coordinate
    width: Coordinate
    height: Coordinate
    rotation: Coordinate | None = 0
    enabled: bool = False


class _Track(msgspec.Struct, rename="camel"):
    sequence: list[_Key]
    labels: list[str] = []
    frames_count: Count = 0


class _Result(msgspec.Struct):
    type: str
    value: msgspec.Raw = msgspec.Raw()  # It depends on the type.
    score: Coordinate | None = None


class _Version(msgspec.Struct):
    """An annotation or a prediction."""

    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Data(msgspec.Struct):
    video: str = ""
    clip: str | None = None
    width: Count | None = None
    height: Count | None = None


class _Task(msgspec.Struct):
    data: _Data
    annotations: list[_Version] = []
    predictions: list[_Version | int] = []  # An export has only their ids.

    @property
    def name(self) -> str:
        return self.data.clip or PurePosixPath(unquote(self.data.video)).stem

    def annotation(self) -> _Version | None:
        """The one marked as ground truth, else the last that was not skipped."""
        done = [version for version in self.annotations if not version.was_cancelled]
        return max(reversed(done), key=lambda version: version.ground_truth, default=None)

    def prediction(self) -> _Version | None:
        return next(
            (version for version in reversed(self.predictions) if isinstance(version, _Version)), None
        )


def read_label_studio(content: bytes, name: str, size: tuple[int, int] | None) -> dict[str, Export]:
    """Each task's annotation, or if no task has one, its prediction. `size` is for tasks that lack theirs."""
    with decoding(name, "COCO's or Label Studio's JSON"):
        whole = msgspec.json.decode(content, type=list[_Task] | _Task, strict=False)
    tasks = whole if isinstance(whole, list) else [whole]
    choose = _Task.annotation if any(task.annotations for task in tasks) else _Task.prediction
    done = [(task, version) for task in tasks if (version := choose(task))]
    if not done:
        raise InputError(
            f"{name} has no task with an annotation; submit one in Label Studio, and export again"
        )
    if left_out := len(tasks) - len(done):
        log.warning("%s: %d of %d tasks have no annotation, and are left out.", name, left_out, len(tasks))
    clips, room = [], MAX_BOXES
    for task, version in done:
        clips.append(_read_task(version, _size_of(task, size, name), name, room))
        room -= len(clips[-1].tracks)
    return by_name([task.name for task, _ in done], clips, name)


def _size_of(task: _Task, fallback: tuple[int, int] | None, name: str) -> tuple[int, int]:
    if task.data.width and task.data.height:
        return task.data.width, task.data.height
    if fallback is None:
        raise InputError(
            f"{name} has boxes in percent, but not the size of {task.name or 'its video'}; "
            'add "width" and "height", in pixels, to the task\'s "data"'
        )
    return fallback


def _read_task(version: _Version, size: tuple[int, int], name: str, room: int) -> Export:
    results = [result for result in version.result if result.type == "videorectangle"]
    if others := len(version.result) - len(results):
        log.warning("%s: %d results are not video rectangles, and are left out.", name, others)
    with decoding(name, "Label Studio's JSON of video rectangles"):
        tracks = [msgspec.json.decode(result.value, type=_Track, strict=False) for result in results]
    labels = [next(iter(track.labels), "") for track in tracks]
    class_names = sorted(set(labels))
    classes = np.array([bisect_left(class_names, label) for label in labels], int)
    scores = np.array([1 if result.score is None else result.score for result in results])
    owners = np.repeat(np.arange(len(tracks)), [len(track.sequence) for track in tracks])
    rows = [
        (max(key.frame - 1, 0), key.enabled, key.x, key.y, key.width, key.height, key.rotation or 0)
        for track in tracks
        for key in track.sequence
    ]
    table = np.array(rows, float).reshape(-1, 7)
    frames, enabled, anchored = (
        table[:, 0],
        table[:, 1] > 0,
        table[:, 2:] * (*np.tile(size, 2) / 100, np.pi / 180),
    )
    last_frame = max([frames.max(initial=0), *(track.frames_count - 1 for track in tracks)])
    # It is the corner that moves in a straight line, so the centres are found afterwards.
    keys = track_table(frames, anchored, owners + 1, scores[owners], classes[owners])
    shown = play(keys, np.ones(len(keys), bool), enabled, int(last_frame), name, room)
    rotated = from_first_corner(shown.extras[ROTATED_BOXES])
    found = track_table(shown.frames, rotated, shown.ids, shown.scores, shown.classes)
    if not anchored[:, 4].any():
        found.extras = {}
    return Export(found, dict(enumerate(class_names)))
