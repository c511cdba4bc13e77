"""Rotated boxes, points, keypoints and masks in each format that holds them."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from tests.annotation.references import play, rectangles, worst_corner
from tests.annotation.scenes import FILLED_FRAME, FRAMES, HEIGHT, WIDTH, export, read_export, scene_of
from tracker.annotation.doubts import find_doubts
from tracker.columns import KEYPOINTS, MASKS, POINTS, ROTATED_BOXES
from tracker.formats.exports.shapes import track_table
from tracker.masks import Mask

SIZE = WIDTH, HEIGHT


def yolo_rows(folder):
    files = sorted((folder / "labels").iterdir())
    return [np.array(line.split()[1:], float) for file in files for line in file.read_text().splitlines()]


@pytest.mark.parametrize("name", ["cvat.xml", "label-studio.json", "coco.json"])
@pytest.mark.parametrize(("tolerance", "pixels"), [(0, 0.02), (None, 5)])
def test_a_spinning_box_comes_back(tmp_path, name, tolerance, pixels):
    written = scene_of("rotated").tracks
    read, *_ = read_export(export(tmp_path, scene_of("rotated"), tolerance) / name)
    assert (read.frames.tolist(), read.ids.tolist()) == (written.frames.tolist(), written.ids.tolist())
    assert worst_corner(*(rectangles(tracks.extras[ROTATED_BOXES]) for tracks in (read, written))) < pixels
    np.testing.assert_allclose(read.boxes, written.boxes, atol=pixels)


def test_a_steady_spin_takes_a_keyframe_in_less_than_each_half_turn(tmp_path):
    track = ElementTree.parse(export(tmp_path, scene_of("rotated"), None) / "cvat.xml").find("track")
    frames = [int(box.get("frame")) for box in track]
    assert len(frames) < FRAMES / 3 and 0.3 * np.diff(frames).max() < np.pi


def test_label_studio_turns_a_box_about_a_corner_that_is_in_the_frame(tmp_path):
    boxes = np.array([[20, 15, 80, 10, 0.9], [320, 240, 60, 20, np.pi / 2]])
    tracks = track_table(np.zeros(2), boxes, np.array([1, 2]), 1, np.zeros(2))
    (task,) = json.loads(
        (export(tmp_path, replace(scene_of("rotated"), tracks=tracks)) / "label-studio.json").read_bytes()
    )
    keys = [result["value"]["sequence"][0] for result in task["predictions"][0]["result"]]
    assert [keys[1][name] for name in ("x", "y", "rotation")] == pytest.approx([330 / 6.4, 210 / 4.8, 90])
    read, *_ = read_export(tmp_path / "label-studio.json")
    assert worst_corner(rectangles(read.extras[ROTATED_BOXES]), rectangles(boxes)) < 0.01


@pytest.mark.parametrize("name", ["cvat.xml", "coco.json"])
def test_points_come_back_from_few_keyframes(tmp_path, name):
    read, *_ = read_export(export(tmp_path, scene_of("point"), None) / name)
    np.testing.assert_allclose(read.extras[POINTS], scene_of("point").tracks.extras[POINTS], atol=0.8)
    assert (tmp_path / "cvat.xml").read_text(encoding="utf-8").count('outside="0"') == 3 + 7 + 1


def test_cvats_skeletons_play_back_as_the_keypoints(tmp_path):
    tracks = scene_of("skeleton").tracks
    expected = tracks.extras[KEYPOINTS][tracks.ids == 1]
    track = ElementTree.parse(export(tmp_path, scene_of("skeleton"), None) / "cvat.xml").find("track")
    label, *_ = json.loads((tmp_path / "labels.json").read_bytes())
    assert len(track) < FRAMES / 4
    assert [
        node.get("data-label-name")
        for node in ElementTree.fromstring(f"<svg>{label['svg']}</svg>").iter("circle")
    ] == [point["name"] for point in label["sublabels"]]
    for number, point in enumerate(label["sublabels"]):
        elements = [(int(key.get("frame")), key.find(f"points[@label='{point['name']}']")) for key in track]
        keys = [
            (frame, np.array(element.get("points").split(","), float), *[element.get("outside") == "0"] * 2)
            for frame, element in elements
        ]
        played = play(keys, FRAMES)
        del played[FILLED_FRAME]
        assert list(played) == np.flatnonzero(expected[:, number, 2] > 0.5).tolist()
        np.testing.assert_allclose(list(played.values()), expected[list(played), number, :2], atol=3.6)


def test_a_mask_that_changes_within_its_box_takes_keyframes(tmp_path):
    track = ElementTree.parse(export(tmp_path, scene_of("polygon"), None) / "cvat.xml").find("track")
    frames = [int(polygon.get("frame")) for polygon in track]
    assert {18, 19} & set(frames) and {20, 21} & set(frames)
    assert FILLED_FRAME not in frames and len(frames) < FRAMES / 4


@pytest.mark.parametrize("shape", ["skeleton", "polygon"])
def test_skeletons_and_polygons_are_read_as_the_boxes_round_them(tmp_path, shape):
    read, written = (
        read_export(export(tmp_path, scene_of(shape), None) / "cvat.xml").tracks,
        scene_of(shape).tracks,
    )
    assert (read.frames.tolist(), read.ids.tolist()) == (written.frames.tolist(), written.ids.tolist())
    np.testing.assert_allclose(read.boxes, written.boxes, atol=12)


def test_yolo_has_the_corners_of_rotated_boxes(tmp_path):
    corners = np.reshape(yolo_rows(export(tmp_path, scene_of("rotated"))), (-1, 4, 2)) * SIZE
    assert worst_corner(corners, rectangles(scene_of("rotated").tracks.extras[ROTATED_BOXES])) < 0.01


def test_yolo_has_each_rows_own_keypoints(tmp_path):
    keypoints = scene_of("skeleton").tracks.extras[KEYPOINTS]
    rows = np.array(yolo_rows(export(tmp_path, scene_of("skeleton"))))
    expected = np.dstack([keypoints[..., :2] / SIZE, np.full(keypoints.shape[:2], 2)]) * (
        keypoints[..., 2:] > 0.5
    )
    np.testing.assert_allclose(rows[:, 4:].reshape(-1, 17, 3), expected, atol=1e-6)
    data = yaml.safe_load((tmp_path / "data.yaml").read_bytes())
    assert (data["kpt_shape"], data["flip_idx"][:5]) == ([17, 3], [0, 2, 1, 4, 3])


def test_yolo_has_every_piece_of_each_mask(tmp_path):
    masks = filter(None, scene_of("polygon").tracks.extras[MASKS])
    for row, mask in zip(yolo_rows(export(tmp_path, scene_of("polygon"))), masks, strict=True):
        read = Mask.from_polygons([row.reshape(-1, 2) * SIZE])
        assert (read.origin, read.size) == (mask.origin, mask.size)
        assert (read.pixels != mask.pixels).sum() < 0.03 * mask.area


def test_pycocotools_gives_back_each_rows_own_mask(tmp_path):
    coco = pytest.importorskip("pycocotools.coco").COCO(export(tmp_path, scene_of("polygon")) / "coco.json")
    from pycocotools.mask import toBbox

    for entry, mask in zip(coco.anns.values(), scene_of("polygon").tracks.extras[MASKS], strict=True):
        assert bool(entry["segmentation"]) == bool(mask)
        if mask:
            assert entry["area"] == mask.area
            assert toBbox(coco.annToRLE(entry)) == pytest.approx([*mask.origin, *mask.size], abs=1)


def crossings(places):
    frames, ids = np.indices((3, len(places))).reshape(2, -1)
    tracks = track_table(frames, np.array(places, float)[ids], ids + 1, 1, 0 * ids)
    sized = replace(scene_of("point"), tracks=tracks).sized_tracks()
    return find_doubts(sized, np.empty((0, 3)), np.arange(3)).select("id", "other_id").rows()


def test_shapes_are_in_doubt_when_they_themselves_are_close():
    side_by_side = [[100, 100, 90, 8, np.pi / 4], [106, 94, 90, 8, np.pi / 4]]
    assert crossings([*side_by_side, [300, 100, 90, 8, 1], [301, 101, 90, 8, 1]]) == [(3, 4)]
    assert crossings([[0, 0], [90, 0], [200, 0], [300, 0], [400, 0], [402, 0]]) == [(5, 6)]
    assert crossings([[2 * place, 0] for place in range(9)]) == []  # In a crowd, that near is usual.


@pytest.mark.parametrize("shape", ["rotated", "point", "skeleton", "polygon"])
def test_a_clip_without_tracks_gives_sound_empty_files(tmp_path, shape):
    annotations = scene_of(shape)
    export(tmp_path, replace(annotations, tracks=annotations.tracks.select(slice(0))), None)
    assert [len(read_export(tmp_path / name).tracks) for name in ("cvat.xml", "coco.json")] == [0, 0]
