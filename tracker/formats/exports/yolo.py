"""YOLO training labels: a text file for each frame, and the data.yaml that names the classes."""

from io import FileIO
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from tracker.columns import MASKS, ROTATED_BOXES
from tracker.data import TrackTable
from tracker.files import replacing_folder, write_text, write_whole
from tracker.formats.exports.annotations import (
    BATCH_ROWS,
    Annotations,
    as_column,
    as_lines,
    as_table,
    keypoint_columns,
)
from tracker.formats.exports.shapes import corners, keypoint_names, outlines, shapes_in, shown_keypoints
from tracker.masks import Mask


def write_yolo(folder: Path, annotations: Annotations) -> None:
    """Write one clip's `labels/` and `data.yaml` in `folder`."""
    with replacing_folder(folder / "labels") as draft:
        write_labels(draft, annotations)
    write_data_yaml(folder / "data.yaml", annotations, train="images", val="images")


def write_labels(folder: Path, annotations: Annotations) -> None:
    """A frame with no object gets an empty file."""
    tracks, frames = annotations.inside_frame().tracks, annotations.frames
    if annotations.shape == "polygon":  # A file cannot mix outlines and boxes.
        tracks = tracks.select(tracks.extras[MASKS].astype(bool))
    starts = np.searchsorted(tracks.frames, np.arange(frames.stop + 1))
    step = max(1, BATCH_ROWS * len(frames) // (len(tracks) + 1))
    for first in frames[::step]:
        bounds = starts[first : first + step + 1]
        text = _lines(tracks.select(slice(bounds[0], bounds[-1])), (annotations.width, annotations.height))
        line_starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
        cuts = line_starts[bounds - bounds[0]].tolist()
        for frame, (start, end) in enumerate(pairwise(cuts), first):
            stem = annotations.image_name(frame).rpartition(".")[0]
            with FileIO(f"{folder}/{stem}.txt", "w") as file:  # A Path and a buffer cost time per file.
                write_whole(file, text[start:end])


def write_data_yaml(path: Path, annotations: Annotations, train: str, val: str) -> None:
    data: dict[str, object] = {"train": train, "val": val}
    if names := keypoint_names(annotations.keypoint_count):
        data["kpt_shape"] = [len(names), 3]
        mirrored = [
            name.replace("left", "right") if "left" in name else name.replace("right", "left")
            for name in names
        ]
        if mirrored != names:
            data["flip_idx"] = list(map(names.index, mirrored))
    data["names"] = dict(enumerate(annotations.labels))
    write_text(path, yaml.safe_dump(data, allow_unicode=True, sort_keys=False))


def _lines(tracks: TrackTable, size: tuple[int, int]) -> bytes:
    shape, (width, height) = shapes_in(tracks.extras)[0], size
    if shape == "polygon":
        rows = zip(tracks.classes.tolist(), tracks.extras[MASKS], strict=True)
        return "".join(f"{label} {_outline(mask, size)}\n" for label, mask in rows).encode()
    if shape == "rotated":
        fractions = (corners(tracks.extras[ROTATED_BOXES]) / size).clip(0, 1).reshape(-1, 8)
        columns = list(map(as_column, fractions.T))
    else:
        x, y = (pl.col("x1") + pl.col("x2")) / 2, (pl.col("y1") + pl.col("y2")) / 2
        columns = [x / width, y / height, pl.col("width") / width, pl.col("height") / height]
    if shape == "skeleton":
        columns += _keypoint_columns(tracks, size)
    table = as_table(tracks).select(
        "label", *(column.alias(str(place)) for place, column in enumerate(columns))
    )
    return as_lines(table, separator=" ", float_precision=6)


def _keypoint_columns(tracks: TrackTable, size: tuple[int, int]) -> list[pl.Expr]:
    """One that is beyond the frame's edge counts as hidden."""
    places, visible = shown_keypoints(tracks)
    visible &= ((places >= 0) & (places <= size)).all(axis=2)
    return keypoint_columns(np.where(visible[..., None], places / size, 0), visible)


def _outline(mask: Mask, size: tuple[int, int]) -> str:
    """One polygon, which visits each lesser piece along a line of no width."""
    whole, *pieces = outlines(mask)
    for piece in pieces:
        distances = np.linalg.norm(whole[:, None] - piece, axis=2)
        here, there = np.unravel_index(distances.argmin(), distances.shape)
        whole = np.vstack([whole[: here + 1], piece[there:], piece[: there + 1], whole[here:]])
    return " ".join(["%.6f"] * whole.size) % tuple((whole / size).clip(0, 1).ravel().tolist())
