"""Writing tracks as COCO JSON."""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from tracker.columns import KEYPOINTS, MASKS, POINTS, ROTATED_BOXES
from tracker.data import TrackTable
from tracker.formats.exports.annotations import Annotations, as_table, hundredths, in_batches, new_file
from tracker.formats.exports.shapes import corners, keypoint_edges, keypoint_names, outlines, shown_keypoints
from tracker.formats.text import printable

VISIBLE = 2  # COCO's flag for a keypoint that is labelled and in sight
TASKS = ("instances", "person_keypoints")


def write_coco(path: Path, clips: Sequence[Annotations]) -> None:
    """One image a frame, and a `track_id` on every box. The clips have the same labels."""
    first_images = accumulate((clip.frame_count for clip in clips), initial=1)
    videos = list(zip(count(1), clips, first_images))
    head = {
        "info": {"description": "Model-labelled tracks"},
        "licenses": [],
        "videos": [_video(number, clip) for number, clip, _ in videos],
        "categories": _categories(clips),
        "images": [image for video in videos for image in _images(*video)],
    }
    written = 0
    with new_file(path) as file:
        file.write(json.dumps(head).removesuffix("}").encode() + b', "annotations": [')
        for _, clip, first_image in videos:
            for batch in in_batches(clip.tracks):
                file.write(b"," if written else b"")
                file.write(_entries(batch, written + 1, first_image)[1:-1])  # They share their brackets.
                written += len(batch)
        file.write(b"]}\n")


def coco_task(clip: Annotations) -> str:
    """How the name of a file in a data set's annotations/ starts, by which its readers know its content."""
    return TASKS[clip.shape in ("skeleton", "point")]


def _video(number: int, clip: Annotations) -> dict:
    names = {"name": printable(clip.video.name), "clip": clip.name}
    return {"id": number, **names, "fps": clip.fps, "width": clip.width, "height": clip.height}


def _images(video: int, clip: Annotations, first_id: int) -> list[dict]:
    shared = {"video_id": video, "width": clip.width, "height": clip.height}
    return [
        {"id": first_id + frame, "file_name": clip.image_name(frame), "frame_id": frame, **shared}
        for frame in clip.frames
    ]


def _categories(clips: Sequence[Annotations]) -> list[dict]:
    points = max(1 if clip.shape == "point" else clip.keypoint_count for clip in clips)
    skeleton = {"keypoints": keypoint_names(points), "skeleton": keypoint_edges(points)} if points else {}
    return [{"id": number, "name": name, **skeleton} for number, name in enumerate(clips[0].labels, 1)]


def _entries(tracks: TrackTable, first_id: int, first_image: int) -> memoryview:
    """A JSON list of annotations."""
    fields: dict[str, pl.Expr | str | int] = {
        "id": "number",
        "image_id": pl.col("frame") + first_image,
        "category_id": pl.col("label") + 1,
        "track_id": "id",
        "bbox": pl.concat_arr("x1", "y1", "width", "height"),
        "area": (pl.col("width") * pl.col("height")).round(2),
        "iscrowd": 0,
        "segmentation": pl.lit([], pl.List(pl.Int32)),  # Datumaro warns of each entry that has none.
        "score": "score",
    }
    table, text = as_table(tracks).with_row_index("number", first_id).select(**fields), io.BytesIO()
    if not tracks.extras:
        table.write_json(text)
        return text.getbuffer()
    entries = table.to_dicts()
    for name, fields_of in _SHAPE_FIELDS.items():
        if name in tracks.extras:
            for entry, more in zip(entries, fields_of(tracks), strict=True):
                entry.update(more)
    return memoryview(msgspec.json.encode(entries))


def _rotated(tracks: TrackTable) -> Iterator[dict]:
    """COCO has no rotated box, so its readers get the outline, and ours the exact one."""
    rotated = tracks.extras[ROTATED_BOXES]
    polygons = hundredths(corners(rotated)).reshape(-1, 1, 8).tolist()
    for box, polygon in zip(rotated.round(4).tolist(), polygons, strict=True):
        yield {"rotated_box": box, "segmentation": polygon, "area": round(box[2] * box[3], 2)}


def _masks(tracks: TrackTable) -> Iterator[dict]:
    for mask in tracks.extras[MASKS]:
        polygons = [polygon.ravel().tolist() for polygon in outlines(mask)]
        yield {"segmentation": polygons} | ({"area": mask.area} if mask else {})


def _points(tracks: TrackTable) -> Iterator[dict]:
    return _keypoint_fields(tracks.extras[POINTS][:, None], np.ones((len(tracks), 1), bool))


def _keypoints(tracks: TrackTable) -> Iterator[dict]:
    return _keypoint_fields(*shown_keypoints(tracks))


def _keypoint_fields(places: np.ndarray, visible: np.ndarray) -> Iterator[dict]:
    for points, flags in zip(hundredths(places).tolist(), visible.tolist(), strict=True):
        flat = [
            value for point, flag in zip(points, flags, strict=True) for value in (*point, VISIBLE * flag)
        ]
        yield {"keypoints": flat, "num_keypoints": sum(flags)}


_SHAPE_FIELDS = {ROTATED_BOXES: _rotated, MASKS: _masks, POINTS: _points, KEYPOINTS: _keypoints}
