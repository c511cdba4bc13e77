"""Writing tracks as COCO JSON."""

import json
from collections.abc import Iterable, Sequence
from itertools import accumulate, count
from pathlib import Path

import numpy as np
import polars as pl

from tracker.columns import KEYPOINTS, MASKS, POINTS, ROTATED_BOXES
from tracker.data import TrackTable
from tracker.files import new_file
from tracker.formats.exports.annotations import (
    Annotations,
    as_column,
    as_lines,
    as_table,
    hundredths,
    in_batches,
    keypoint_columns,
)
from tracker.formats.exports.shapes import corners, keypoint_edges, keypoint_names, outlines, shown_keypoints
from tracker.formats.tables.segmentation import polygons_as_json
from tracker.formats.text import printable

TASKS = ("instances", "person_keypoints")

Fields = dict[str, pl.Expr]  # Each value is a number, or JSON as text.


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
                file.write(b",\n" if written else b"\n")
                file.write(_entries(batch, written + 1, first_image).removesuffix(b",\n"))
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


def _entries(tracks: TrackTable, first_id: int, first_image: int) -> bytes:
    """An annotation on each line, with a comma after it."""
    fields = {
        "id": pl.col("number"),
        "image_id": pl.col("frame") + first_image,
        "category_id": pl.col("label") + 1,
        "track_id": pl.col("id"),
        "bbox": _list(map(pl.col, ("x1", "y1", "width", "height"))),
        "area": (pl.col("width") * pl.col("height")).round(2),
        "iscrowd": pl.lit(0),
        "segmentation": pl.lit("[]"),  # Datumaro warns of each entry that has none.
        "score": pl.col("score"),
    }
    for name, fields_of in _SHAPE_FIELDS.items():
        if name in tracks.extras:
            fields |= fields_of(tracks, fields)
    pairs = [part for name, value in fields.items() for part in (pl.lit(f',"{name}":'), value)]
    entry = pl.concat_str(pl.lit('{"id":'), *pairs[1:], pl.lit("},"))
    return as_lines(as_table(tracks).with_row_index("number", first_id).select(entry))


def _list(items: Iterable[pl.Expr]) -> pl.Expr:
    return pl.format("[{}]", pl.concat_str(items, separator=","))


def _rotated(tracks: TrackTable, _: Fields) -> Fields:
    """COCO has no rotated box, so its readers get the outline, and ours the exact one."""
    rotated = tracks.extras[ROTATED_BOXES].round(4)
    outline = hundredths(corners(tracks.extras[ROTATED_BOXES])).reshape(-1, 8)
    return {
        "rotated_box": _list(map(as_column, rotated.T)),
        "segmentation": _list([_list(map(as_column, outline.T))]),
        "area": as_column(hundredths(rotated[:, 2] * rotated[:, 3])),
    }


def _masks(tracks: TrackTable, fields: Fields) -> Fields:
    masks = tracks.extras[MASKS]
    areas = as_column([mask.area if mask else None for mask in masks]).cast(pl.Float64)
    polygons = [polygons_as_json(outlines(mask)) for mask in masks]
    return {"segmentation": as_column(polygons), "area": areas.fill_null(fields["area"])}


def _points(tracks: TrackTable, _: Fields) -> Fields:
    return _keypoint_fields(tracks.extras[POINTS][:, None], np.ones((len(tracks), 1), bool))


def _keypoints(tracks: TrackTable, _: Fields) -> Fields:
    return _keypoint_fields(*shown_keypoints(tracks))


def _keypoint_fields(places: np.ndarray, visible: np.ndarray) -> Fields:
    columns = keypoint_columns(hundredths(places), visible)
    return {"keypoints": _list(columns), "num_keypoints": as_column(visible.sum(axis=1))}


_SHAPE_FIELDS = {ROTATED_BOXES: _rotated, MASKS: _masks, POINTS: _points, KEYPOINTS: _keypoints}
