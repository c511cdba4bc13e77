"""What Datumaro and Label Studio's SDK make of each export, where it lies."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.annotation.clips import HEIGHT, WIDTH, block_at, find_block, write_clip
from tests.annotation.references import assert_same_boxes, by_id_and_frame, rectangles, worst_corner
from tests.annotation.scenes import LABELS, export, scene, scene_of
from tests.services import missing
from tracker.annotation import annotate
from tracker.annotation.clips import claim
from tracker.annotation.merging import keep_for_merging, merge_clips
from tracker.columns import KEYPOINTS, MASKS, POINTS, ROTATED_BOXES
from tracker.formats.exports.reduction import reduce_to_keyframes
from tracker.masks import Mask

STARTS = {"a": 0.0, "b": 0.2, "c": 0.4}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    python = os.environ.get("READERS_PYTHON") or missing("needs READERS_PYTHON: see outside_readers.py")
    root = tmp_path_factory.mktemp("exports")
    boxes = export(root / "box", scene())
    zipfile.ZipFile(boxes / "cvat-mot.zip").extractall(root / "mot")
    jobs = {
        "cvat": (boxes / "cvat.xml", "cvat"),
        "mot": (root / "mot", "mot_seq"),
        "task": (boxes, "label-studio"),
    }
    for shape in "rotated", "point", "skeleton", "polygon":
        (root / shape).mkdir()
        claim(clip := root / shape / "clip", Path("clip.mp4"))
        keep_for_merging(export(clip, scene_of(shape)), scene_of(shape), has_images=False)
        merge_clips(root / shape, [clip])
        jobs[f"{shape} cvat"] = clip / "cvat.xml", "cvat"
        jobs[f"{shape} coco"] = root / shape / "all-clips", "coco"
    jobs["rotated task"] = root / "rotated/clip", "label-studio"
    clips = [write_clip(root / f"{name}.mp4", start=start) for name, start in STARTS.items()]
    annotate(clips, root / "out", "coco,yolo,label-studio", detector=find_block, images=True, review=False)
    jobs |= {f"all {name}": (root / "out/all-clips", name) for name in ("coco", "yolo", "label-studio")}
    annotate(clips[0], root / "bare", "coco", detector=find_block, review=False)
    jobs |= {"clip coco": (root / "out/a", "coco"), "bare coco": (root / "bare/a", "coco")}
    command = [python, "-I", Path(__file__).with_name("outside_readers.py")]
    done = subprocess.run(
        command, input=json.dumps(jobs, default=str).encode(), stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def shown(items, kind):
    """{(frame, label): [points, ...]}"""
    found = {}
    for item in items:
        frame = item["frame"] if item["frame"] is not None else int(item["id"][-6:])
        for shape in item["shapes"]:
            if shape["type"] == kind and not shape.get("outside"):
                found.setdefault((frame, shape["label"]), []).append(shape["points"])
    return found


def written(shape, extra):
    tracks = scene_of(shape).tracks
    keys = zip(tracks.frames.tolist(), np.take(LABELS, tracks.classes), strict=True)
    return dict(zip(keys, tracks.extras[extra], strict=True))


def test_datumaro_reads_cvats_boxes(read):
    keyframes = reduce_to_keyframes(scene().tracks, 0).tracks.rows
    for name, rows, first_frame in ("mot", scene().tracks, 1), ("cvat", keyframes, 0):
        boxes = [(int(item["id"][-6:]) - first_frame, box) for item in read[name] for box in item["shapes"]]
        found = {(box["track_id"], frame): box["points"] for frame, box in boxes if not box.get("outside")}
        assert_same_boxes(found, by_id_and_frame(rows))
        assert {box["track_id"]: box["label"] for _, box in boxes} == dict(enumerate(LABELS[:3], 1))


@pytest.mark.parametrize(
    ("name", "tasks", "labels"),
    [("task", 1, LABELS), ("rotated task", 1, LABELS), ("all label-studio", 3, ["person", "block"])],
)
def test_the_sdk_accepts_label_studios_imports(read, name, tasks, labels):
    assert read[name] == {
        "errors": [[]] * tasks,
        "has_its_data": True,
        "accepts_a_wrong_box": False,
        "labels": labels,
    }


@pytest.mark.parametrize("name", ["coco", "yolo"])
def test_datumaro_reads_one_set_of_all_clips_split_by_clip(read, name):
    items = read[f"all {name}"]
    assert len({item["id"] for item in items}) == len(items) == 90
    assert sorted(subset for subset, _ in {(item["subset"], item["id"][0]) for item in items}) == [
        "train",
        "train",
        "val",
    ]
    for item in items:
        (box,), (clip, frame) = item["shapes"], item["id"].split("_")
        expected = np.clip(block_at(STARTS[clip] + int(frame) / 30), 0, (WIDTH, HEIGHT) * 2)
        assert (item["has_image"], box["label"], box["points"]) == (
            True,
            "block",
            pytest.approx(expected, abs=2),
        )


@pytest.mark.parametrize(("name", "has_images"), [("clip", True), ("bare", False)])
def test_datumaro_reads_a_clips_folder_as_coco(read, name, has_images):
    items = read[f"{name} coco"]
    assert [item["has_image"] for item in items] == [has_images] * 30
    assert items[15]["shapes"][0]["points"] == pytest.approx(block_at(0.5), abs=2)


@pytest.mark.parametrize(("name", "kind"), [("cvat", "rotated_bbox"), ("coco", "polygon")])
def test_datumaro_reads_rotated_boxes(read, name, kind):
    found, expected = shown(read[f"rotated {name}"], kind), written("rotated", ROTATED_BOXES)
    assert len(found) == len(expected) if name == "coco" else len(found) > 10
    for key, (points,) in found.items():
        is_polygon = kind == "polygon"
        corners = (
            np.reshape(points, (1, 4, 2))
            if is_polygon
            else rectangles([[*points[:4], np.radians(points[4])]])
        )
        assert worst_corner(corners, rectangles([expected[key]])) < 0.05


@pytest.mark.parametrize("name", ["cvat", "coco"])
def test_datumaro_reads_points_and_keypoints(read, name):
    for shape, extra in ("point", POINTS), ("skeleton", KEYPOINTS):
        found, expected = shown(read[f"{shape} {name}"], "points"), written(shape, extra)
        if (shape, name) == ("skeleton", "cvat"):  # Datumaro gives the points without their skeleton.
            places = {(key[0], *place.round(2)) for key, pose in expected.items() for place in pose[:, :2]}
            assert {(key[0], *np.round(point, 2)) for key in found for point in found[key]} <= places
            assert len(found[0, LABELS[0]]) == 17
            continue
        assert len(found) == len(expected) if name == "coco" else len(found) > 8
        for key, (points,) in found.items():
            places = (
                expected[key] if shape == "point" else expected[key][:, :2] * (expected[key][:, 2:] > 0.5)
            )
            assert points == pytest.approx(places.ravel(), abs=0.01)


@pytest.mark.parametrize("name", ["cvat", "coco"])
def test_datumaro_reads_polygons(read, name):
    found, expected = shown(read[f"polygon {name}"], "polygon"), written("polygon", MASKS)
    assert len(found) > 8
    for key, polygons in found.items():
        one, other = (mask.to_array((640, 480)) for mask in (Mask.from_polygons(polygons), expected[key]))
        assert (one & other).sum() / (one | other).sum() > 0.95
