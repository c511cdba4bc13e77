"""Tracks of each shape, made by hand, and every export of them."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from tracker.annotation.options import HOLDS
from tracker.columns import KEYPOINTS, MASKS
from tracker.data import TrackTable
from tracker.formats.exports.annotations import Annotations
from tracker.formats.exports.coco_writer import write_coco
from tracker.formats.exports.cvat_mot import write_cvat_mot
from tracker.formats.exports.cvat_writer import write_cvat_labels, write_cvat_xml
from tracker.formats.exports.label_studio_writer import (
    label_studio_keyframes,
    write_label_studio,
    write_labelling_config,
)
from tracker.formats.exports.reader import read_exports
from tracker.formats.exports.reduction import reduce_to_keyframes
from tracker.formats.exports.shapes import track_table
from tracker.formats.exports.yolo import write_yolo
from tracker.masks import Mask

LABELS = ['a "quoted" {} one', "R&D's <b>", "行人", "unused"]
WIDTH, HEIGHT, FRAMES = 640, 480, 40
FILLED_FRAME = 5  # It has no detections, so no keypoints and no masks.


def scene():
    """Tracks that bend, pause for one frame and for many, last one frame, overhang, and reach the end."""
    spans = {1: range(FRAMES), 2: [*range(3, 9), *range(10, 14), *range(25, 39)], 3: [17]}
    rows = [
        [
            frame,
            x := 18 * frame - 20.25,
            y := 100 * track + abs(frame - 6) * 3,
            x + 50,
            y + 60,
            track,
            0.9,
            track - 1,
            0,
        ]
        for track, frames in spans.items()
        for frame in frames
    ]
    return Annotations(
        TrackTable(np.array(sorted(rows))), LABELS, Path("a&b\x01.mp4"), WIDTH, HEIGHT, FRAMES, 25.0
    )


def scene_of(shape):
    """The same tracks, inside the frame."""
    whole = scene()
    tracks = whole.tracks
    centres = (tracks.boxes[:, :2] + tracks.boxes[:, 2:]) / 2 * (0.5, 1) + (120, 0)
    places = np.hstack([centres - 30, centres + 30])
    if shape == "point":
        places = centres
    if shape == "rotated":  # It spins twice round, and every third row names the same rectangle another way.
        places = np.column_stack([centres, np.tile((60, 24), (len(tracks), 1)), 0.3 * tracks.frames - 1])
        places[::3, 2:] = places[::3, [3, 2, 4]] + (0, 0, np.pi / 2)
    tracks = track_table(tracks.frames, places, tracks.ids, tracks.scores, tracks.classes)
    if shape == "skeleton":
        offsets = np.random.default_rng(0).uniform(-30, 30, (17, 2))
        keypoints = np.dstack([centres[:, None] + offsets, np.full((len(tracks), 17), 0.9)])
        keypoints[tracks.frames >= 20, 9, 1] += 15  # A wrist jumps,
        keypoints[(tracks.frames >= 28) & (tracks.frames < 33), 3, 2] = 0.1  # and an ear is hidden a while.
        keypoints[tracks.frames == FILLED_FRAME] = 0
        tracks.extras = {KEYPOINTS: keypoints}
    if shape == "polygon":
        masks = [blob(*centre, frame) for centre, frame in zip(centres, tracks.frames, strict=True)]
        tracks.extras = {MASKS: np.array(masks, object)}
    return replace(whole, tracks=tracks)


def blob(x, y, frame):
    """A disc that becomes a square of the same box at frame 20, with a speck beside it."""
    pixels, x, y = np.zeros((HEIGHT, WIDTH), np.uint8), round(x), round(y)
    cv2.circle(pixels, (x, y), 22, 1, cv2.FILLED)
    pixels[y - 22 : y + 23, x - 22 : x + 23] |= bool(frame >= 20)
    pixels[y + 25 : y + 30, x + 25 : x + 30] = 1
    return 0 if frame == FILLED_FRAME else Mask.from_array(pixels)


def export(folder, annotations, tolerance=0):
    folder.mkdir(exist_ok=True, parents=True)
    write_cvat_xml(
        folder / "cvat.xml", annotations, reduce_to_keyframes(annotations.sized_tracks(), tolerance)
    )
    write_cvat_labels(folder / "labels.json", annotations)
    write_coco(folder / "coco.json", [annotations])
    if annotations.shape in HOLDS["cvat-mot"]:
        write_cvat_mot(folder / "cvat-mot.zip", annotations)
    if annotations.shape in HOLDS["label-studio"]:
        keyframes = label_studio_keyframes(annotations, tolerance)
        write_label_studio(folder / "label-studio.json", annotations, keyframes, "clip.mp4")
        write_labelling_config(folder / "label-studio-config.xml", annotations)
    if annotations.shape in HOLDS["yolo"]:
        write_yolo(folder, annotations)
    return folder


def read_export(path):
    (only_clip,) = read_exports(path).values()
    return only_clip
