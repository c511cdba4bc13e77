"""What the labelling tools themselves export, read back."""

import json
import random
import re
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from tests.annotation.scenes import export, read_export, scene, scene_of
from tests.damage import ODD_VALUES, with_odd_values
from tracker.errors import InputError
from tracker.formats.exports.reader import read_exports
from tracker.formats.tracks import read_tracks


def key(frame, x, enabled=True):
    return {
        "frame": frame,
        "x": x,
        "y": 10,
        "width": 10,
        "height": 20,
        "enabled": enabled,
        "time": frame / 25,
    }


def version(*sequence, **flags):
    value = {"framesCount": 6, "duration": 0.24, "labels": ["bus"], "sequence": sequence}
    return {"id": 7, "result": [{"id": "aB3", "type": "videorectangle", "value": value}], **flags}


def task(video, *annotations):
    data = {"video": f"/data/upload/1/{video}", "width": 200, "height": 100}
    return {"id": 1, "data": data, "annotations": annotations, "predictions": [3], "drafts": []}


def saved(folder, content):
    (folder / "export.json").write_text(json.dumps(content))
    return folder / "export.json"


def test_label_studios_export_gives_each_tasks_annotation_as_it_plays(tmp_path, caplog):
    done, other = version(key(1, 0), key(3, 10, enabled=False), key(5, 40)), version(key(1, 90))
    tasks = [
        task("a%20b.mp4", other, done, other | {"was_cancelled": True}),
        task("c.mp4", done | {"ground_truth": True}, other),
        task("d.mp4"),
    ]
    clips = read_exports(saved(tmp_path, tasks))
    assert list(clips) == ["a b", "c"] and "1 of 3 tasks have no annotation" in caplog.text
    for tracks, names, _ in clips.values():
        expected = [[frame, x, 10, x + 20, 30] for frame, x in ((0, 0), (1, 10), (2, 20), (4, 80), (5, 80))]
        np.testing.assert_allclose(tracks.rows[:, :5], expected)
        assert (names, tracks.extras) == ({0: "bus"}, {})


def coco(*entries, images=({"id": 4}, {"id": 9})):
    entries = [{"image_id": 9, "category_id": 3, "bbox": [0, 0, 40, 20]} | entry for entry in entries]
    return {"images": images, "categories": [{"id": 3, "name": "bus"}], "annotations": entries}


def test_cvats_coco_has_its_ids_and_turns_in_attributes(tmp_path):
    tracks, *_ = read_export(saved(tmp_path, coco({"attributes": {"track_id": 5, "rotation": 90.0}})))
    np.testing.assert_allclose(tracks.rows[:, :6], [[1, 10, -10, 30, 30, 5]])


def test_coco_may_count_frames_from_1_and_name_its_tracks(tmp_path):
    images = [{"id": 4, "frame_id": 1}, {"id": 9, "frame_id": 8}]
    tracks, *_ = read_export(
        saved(tmp_path, coco({"track_id": "x"}, {"track_id": "y", "image_id": 4}, images=images))
    )
    assert (tracks.frames.tolist(), tracks.ids.tolist()) == ([0, 7], [2, 1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (coco({}), "annotation 1 has no track_id; add --detections"),
        (coco({})["annotations"], "list of COCO results"),
        (coco({"track_id": 1, "image_id": 5}), "does not list the image or category 5"),
        ({"boxes": []}, "not COCO's or Label Studio's JSON"),
        ([{"video": "a.mp4", "box": []}], "export it as JSON, not JSON-MIN"),
        ([task("a.mp4")], "no task with an annotation"),
        ([task("a.mp4", version(key(1, 0)))] * 2, "2 clips named 'a'"),
        ([task("a.mp4", version()) | {"data": {"video": "a.mp4"}}], 'add "width" and "height"'),
        ([task("a.mp4", version(key(1, 1e300)))], "not Label Studio's JSON of video rectangles"),
        ([task("a.mp4", version(key(1, 0), key(2**31 - 1, 0)))], "limit of 20,000,000 boxes"),
    ],
)
def test_json_that_holds_no_tracks_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_export(saved(tmp_path, content))


def test_coco_may_have_a_line_for_each_entry_and_pythons_nan(tmp_path):
    whole = coco({"track_id": 5, "area": float("nan")}, {"track_id": 6})
    (tmp_path / "export.json").write_text(json.dumps(whole).replace('{"image_id', '\n{"image_id'))
    assert read_tracks(tmp_path / "export.json")[:, 5].tolist() == [5, 6]


def test_the_limit_of_boxes_is_for_all_the_tasks_of_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("tracker.formats.exports.label_studio_reader.MAX_BOXES", 12)
    tasks = [task(f"{name}.mp4", version(key(1, 0))) for name in "abc"]
    assert len(read_exports(saved(tmp_path, tasks[:2]))) == 2
    with pytest.raises(InputError, match="more than the limit"):
        read_exports(saved(tmp_path, tasks))


def test_a_zip_is_refused_by_the_size_that_it_unpacks_to(tmp_path):
    with zipfile.ZipFile(tmp_path / "task.zip", "w") as archive:
        archive.writestr("annotations.xml", "<annotations/>")
        archive.infolist()[0].file_size = 5 << 30
    with pytest.raises(InputError, match="limit of 4 GiB"):
        read_exports(tmp_path / "task.zip")


def mot_zip(folder, rows):
    with zipfile.ZipFile(folder / "task.zip", "w") as archive:
        archive.writestr("gt/gt.txt", rows)
        archive.writestr("gt/labels.txt", "car\r\nbus\r\n")
    return folder / "task.zip"


def test_cvats_mot_zip_leaves_out_what_is_ignored(tmp_path):
    tracks, names, _ = read_export(mot_zip(tmp_path, "2,7,1,2,3,4,1,2,1.0\r\n1,8,1,2,3,4,0,1,1.0\r\n"))
    assert (tracks.rows[:, :6].tolist(), names[tracks.classes[0]]) == ([[1, 1, 2, 4, 6, 7]], "bus")
    assert len(read_export(mot_zip(tmp_path, "")).tracks) == 0


@pytest.mark.parametrize("row", ["1,-1,1,2,3,4,1,1,1", "1,7,1,2,3,4,1,3,1", "1,7,nan,2,3,4,1,1,1", "1,7,1"])
def test_a_row_of_the_zip_that_is_no_tracked_box_is_refused(tmp_path, row):
    with pytest.raises(InputError, match=r"gt.txt\), line 1: "):
        read_export(mot_zip(tmp_path, row))


def with_an_odd_byte(content, chance):
    place = chance.randrange(len(content))
    return content[:place] + bytes([chance.choice(b'09-e.",; \x00\xff')]) + content[place + 1 :]


def with_odd_json(content, chance):
    return json.dumps(with_odd_values(json.loads(content), chance)).encode()


def with_an_odd_attribute(content, chance):
    start, end = chance.choice(list(re.finditer(rb'(?<==")[^"]*', content))).span()
    return content[:start] + str(chance.choice([*ODD_VALUES, "1,2,3", "1,2;3"])).encode() + content[end:]


@pytest.mark.parametrize(
    ("shape", "name", "damage"),
    [
        ("box", "cvat-mot.zip", with_an_odd_byte),
        ("rotated", "coco.json", with_an_odd_byte),
        ("rotated", "coco.json", with_odd_json),
        ("rotated", "label-studio.json", with_an_odd_byte),
        ("rotated", "label-studio.json", with_odd_json),
        ("polygon", "cvat.xml", with_an_odd_byte),
        ("skeleton", "cvat.xml", with_an_odd_attribute),
    ],
)
def test_damaged_files_give_sound_rows_or_a_clear_error(tmp_path, shape, name, damage, rounds=150):
    file = export(tmp_path, scene() if shape == "box" else scene_of(shape), None) / name
    whole, chance, read = file.read_bytes(), random.Random(0), 0
    for _ in range(rounds):
        file.write_bytes(damage(whole, chance))
        with suppress(InputError):
            assert all(np.isfinite(clip.tracks).all() for clip in read_exports(file).values())
            read += 1
    assert 0 < read < rounds
