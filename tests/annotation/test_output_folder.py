"""What a batch takes in, and what it makes of all its clips together."""

import json
import os
import shutil
import zipfile

import cv2
import numpy as np
import pytest
import yaml

from tests.annotation.clips import FIND_BLOCK, find_block, write_clip
from tests.annotation.scenes import read_export
from tracker.annotation import annotate
from tracker.annotation.clips import find_clips
from tracker.annotation.drafts import working_in
from tracker.errors import InputError
from tracker.formats.exports.reader import read_exports
from tracker.video.reader import open_video

# isort: split
import av

QUICK = {"detector": FIND_BLOCK, "review": False}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "clip.mp4")


def recode(clip, path, codec, pixels, container=None):
    with av.open(path, "w", container) as file:
        stream = file.add_stream(codec, 25)
        stream.width, stream.height, stream.pix_fmt = 160, 120, pixels
        for frame in list(open_video(clip))[:4]:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame.image, "bgr24")))
        file.mux(stream.encode())


def test_a_folder_gives_what_run_takes_and_the_rest_is_named(clip, tmp_path, caplog):
    (folder := tmp_path / "clips/day1").mkdir(parents=True)
    shutil.copy(clip, folder / "street.mp4")
    recode(clip, folder / "a.gif", "gif", "rgb8")
    recode(clip, folder / "b.264", "libx264", "yuv420p", "h264")
    recode(clip, folder / "c.mxf", "mpeg2video", "yuv420p")
    cv2.imwritemulti(folder / "d.tif", [np.zeros((8, 8), np.uint8)] * 2)
    cv2.imwrite(folder / "still.tif", np.zeros((8, 8), np.uint8))
    (folder / "notes.md").write_text("not a video")
    (folder / "street.csv").touch()
    found = find_clips([folder.parent], tmp_path / "out", detections=folder.parent)
    assert [(each.folder.name, each.name) for each in found] == [
        (name, f"day1/{name}") for name in [*"abcd", "street"]
    ]
    assert [record.getMessage().rpartition(": ")[2] for record in caplog.records] == [
        "clips/day1/notes.md.",
        "clips/day1.",
    ]


def test_drafts_of_killed_runs_are_cleared_but_not_those_of_a_run_that_is_going(clip, tmp_path):
    (outcome,) = annotate(clip, tmp_path, **QUICK)
    old, *recent = [
        outcome.folder / ".partial-0.mp4",
        outcome.folder / "det/.partial-1.txt",
        tmp_path / ".detections/.partial-2.npz",
        outcome.folder / ".partial-3/new/a.jpg",
    ]
    others = tmp_path / "not ours/.partial-4.mp4"
    for draft in old, *recent, others:
        draft.parent.mkdir(exist_ok=True, parents=True)
        draft.touch()
    os.utime(old, (0, 0))
    with working_in(tmp_path, []):
        annotate(clip, tmp_path, **QUICK)
        assert not old.exists() and all(draft.exists() for draft in recent)
    annotate(clip, tmp_path, **QUICK)
    assert list(tmp_path.rglob(".partial-*")) == [others]


def test_later_runs_add_their_clips_to_the_sets_under_shared_class_numbers(clip, tmp_path):
    formats, merged = "yolo,coco,label-studio", tmp_path / "out/all-clips"
    annotate(shutil.copy(clip, tmp_path / "all-clips.mp4"), merged.parent, formats, classes="block", **QUICK)
    counts = {subset: len(list(merged.glob(f"labels/{subset}/*"))) for subset in ("train", "val")}
    assert counts == {"train": 24, "val": 6}
    assert read_export(merged / "annotations/instances_val.json").tracks.frames.tolist() == [*range(24, 30)]
    annotate(clip, merged.parent, formats, **QUICK)
    labels = list(merged.glob("labels/*/*"))
    assert len({(file.parent.name, file.name[:-11]) for file in labels}) == 2 and len(labels) == 60
    assert {file.read_text()[0] for file in labels} == {"1"}
    assert yaml.safe_load((merged / "data.yaml").read_bytes())["names"] == {0: "person", 1: "block"}
    assert set(read_exports(merged / "label-studio.json")) == {"clip", f"{tmp_path.name}-all-clips"}


def test_a_folder_of_the_users_own_is_not_taken_for_the_sets(clip, tmp_path):
    (tmp_path / "all-clips").mkdir()
    with pytest.raises(InputError, match="all-clips is in the way"):
        annotate(clip, tmp_path, "coco", **QUICK)
    assert [path.name for path in tmp_path.rglob("*")] == ["all-clips"]


def test_images_that_cvat_would_sort_otherwise_come_in_a_zip(clip, tmp_path, caplog):
    for name, digits in ("plain", 1), ("padded", 2):
        (tmp_path / name).mkdir()
        for frame in list(open_video(clip))[:11]:
            cv2.imwrite(tmp_path / name / f"{frame.index + 1:0{digits}}.png", frame.image)
    padded, plain = annotate(tmp_path, tmp_path / "out", **QUICK)
    with zipfile.ZipFile(plain.folder / "cvat-images.zip") as archive:
        images = [archive.read(name) for name in sorted(archive.namelist())]
    assert images == [(tmp_path / f"plain/{number}.png").read_bytes() for number in range(1, 12)]
    assert caplog.text.count("sorting method to Natural") == 1
    assert not (padded.folder / "cvat-images.zip").exists()


def test_label_studio_gets_a_copy_at_one_frame_a_second_of_a_slower_clip(clip, tmp_path):
    (outcome,) = annotate(clip, tmp_path, "label-studio", detector=find_block, fps=0.25, review=False)
    (task,) = json.loads((outcome.folder / "label-studio.json").read_bytes())
    assert [frame.time for frame in open_video(outcome.folder / "label-studio.mp4")] == [*range(30)]
    key = task["predictions"][0]["result"][0]["value"]["sequence"][-1]
    assert (task["data"]["fps"], key["time"]) == (1, key["frame"])
