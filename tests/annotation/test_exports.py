import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.annotation.references import assert_same_boxes, by_id_and_frame, play_cvat, play_label_studio
from tests.annotation.scenes import FRAMES, HEIGHT, LABELS, WIDTH, export, read_export, scene
from tracker.data import TrackTable
from tracker.formats.exports.annotations import Annotations, assign_labels


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return export(tmp_path_factory.mktemp("exports") / "clip", scene())


def test_cvat_keyframes_play_back_as_the_tracks(folder):
    assert_same_boxes(play_cvat(folder / "cvat.xml"), by_id_and_frame(scene().tracks))
    assert (folder / "cvat.xml").read_text(encoding="utf-8").count('outside="0"') == 3 + 7 + 1
    rows, names, _ = read_export(folder / "cvat.xml")
    np.testing.assert_allclose(rows[:, [0, 1, 2, 3, 4, 5, 7]], scene().tracks[:, [0, 1, 2, 3, 4, 5, 7]])
    assert list(names.values()) == [
        label["name"] for label in json.loads((folder / "labels.json").read_bytes())
    ]


def test_label_studio_keyframes_play_back_as_the_tracks_inside_the_frame(folder):
    (task,) = json.loads((folder / "label-studio.json").read_bytes())
    assert_same_boxes(play_label_studio(task, WIDTH, HEIGHT), by_id_and_frame(scene().inside_frame().tracks))
    values = [result["value"] for result in task["predictions"][0]["result"]]
    assert [value["labels"] for value in values] == [[label] for label in LABELS[:3]]
    assert (values[0]["duration"], values[0]["sequence"][0]["time"], task["data"]["fps"]) == (1.6, 0.04, 25)


def test_pycocotools_gives_back_the_boxes(folder):
    coco = pytest.importorskip("pycocotools.coco").COCO(folder / "coco.json")
    found = {}
    for box in coco.anns.values():
        x, y, width, height = box["bbox"]
        found[box["track_id"], coco.imgs[box["image_id"]]["frame_id"]] = x, y, x + width, y + height
        assert (coco.cats[box["category_id"]]["name"], box["area"]) == (LABELS[box["track_id"] - 1], 3000)
    assert_same_boxes(found, by_id_and_frame(scene().tracks))
    assert len(coco.imgs) == FRAMES
    assert all(box["segmentation"] == [] for box in coco.anns.values())


def test_yolo_has_a_file_for_every_frame_with_boxes_inside_it(folder):
    files = sorted((folder / "labels").iterdir())
    found = {}
    for frame, file in enumerate(files):
        for label, *box in map(str.split, file.read_text().splitlines()):
            centre, size = np.array(box, float).reshape(2, 2) * (WIDTH, HEIGHT)
            found[int(label) + 1, frame] = [*centre - size / 2, *centre + size / 2]
    assert_same_boxes(found, by_id_and_frame(scene().inside_frame().tracks))
    assert [file.name for file in files] == [f"frame_{frame:06d}.txt" for frame in range(FRAMES)]
    assert yaml.safe_load((folder / "data.yaml").read_bytes())["names"] == dict(enumerate(LABELS))


def test_batches_leave_no_seams(folder, tmp_path, monkeypatch):
    for module in ("annotations", "cvat_writer", "yolo"):
        monkeypatch.setattr(f"tracker.formats.exports.{module}.BATCH_ROWS", 5)
    for file in filter(Path.is_file, export(tmp_path, scene()).rglob("*")):
        assert file.read_bytes() == (folder / file.relative_to(tmp_path)).read_bytes(), file.name


def test_a_clip_without_tracks_gives_sound_empty_files(tmp_path):
    export(
        tmp_path, Annotations(TrackTable(np.empty((0, 9))), LABELS, Path("clip.mp4"), WIDTH, HEIGHT, 2, 25.0)
    )
    assert read_export(tmp_path / "cvat.xml")[0].shape == (0, 9)
    assert json.loads((tmp_path / "coco.json").read_bytes())["annotations"] == []
    assert json.loads((tmp_path / "label-studio.json").read_bytes())[0]["predictions"][0]["result"] == []
    assert [file.read_text() for file in (tmp_path / "labels").iterdir()] == ["", ""]


@pytest.mark.parametrize(
    ("names", "chosen", "positions", "labels"),
    [
        ({}, None, [3, 1], ["object", "class 1", "class 2", "class 3"]),
        ({0: "N/A", 1: "a\nb\x00", 2: "N/A", 3: "c", 4: "d"}, None, [1, 0], ["a b", "c", "d"]),
        ({1: "a", 2: "b", 3: "c", 4: "d"}, [1, 3], [1, 0], ["a", "c"]),
        ({1: "a", 3: "a"}, None, [0, 0], ["a"]),
    ],
)
def test_labels_are_distinct_and_fit_on_a_line(names, chosen, positions, labels):
    found = assign_labels(np.array([3, 1]), names, chosen)
    assert (found[0].tolist(), found[1]) == (positions, labels)


@pytest.mark.parametrize("name", ["cvat.xml", "cvat-mot.zip", "coco.json", "label-studio.json"])
def test_each_export_is_read_back(folder, name):
    tracks, names, _ = read_export(folder / name)
    written = (scene().inside_frame() if name == "label-studio.json" else scene()).tracks
    assert_same_boxes(by_id_and_frame(tracks), by_id_and_frame(written))
    assert [names[number] for number in tracks.classes] == [LABELS[number] for number in written.classes]
