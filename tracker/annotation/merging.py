"""All the clips of an output folder as one data set to train on, and one import for Label Studio."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.annotation.clips import check_free, claim, clip_folders
from tracker.annotation.options import HOLDS, PLURALS
from tracker.annotation.storage import DAMAGED, load_arrays, packed, save_arrays, unpacked
from tracker.data import TrackTable
from tracker.errors import log
from tracker.files import link_or_copy, replacing_folder
from tracker.formats.exports.annotations import Annotations
from tracker.formats.exports.coco_writer import coco_task, write_coco
from tracker.formats.exports.label_studio_writer import join_tasks, write_labelling_config
from tracker.formats.exports.reader import EXPORT_FILES, MERGED_FOLDER
from tracker.formats.exports.yolo import write_data_yaml, write_labels

# The formats that are merged, and the file by which a clip's folder shows that it has each.
MERGED = {"coco": EXPORT_FILES["coco"], "yolo": "data.yaml", "label-studio": EXPORT_FILES["label-studio"]}
HELD_OUT = 0.2
_KEPT_FILE = ".tracks.npz"
_OWNER = Path()  # in the place of a clip's source


class Member(NamedTuple):
    folder: Path
    annotations: Annotations
    has_images: bool


def keep_for_merging(folder: Path, annotations: Annotations, has_images: bool) -> None:
    details = vars(annotations) | {"tracks": None, "video": annotations.video.name}
    arrays = {"details": json.dumps(details), "has_images": has_images, "rows": annotations.tracks.rows}
    save_arrays(folder / _KEPT_FILE, arrays | packed("extras", annotations.tracks.extras))


def check_room_for_merging(output: Path) -> None:
    check_free(output / MERGED_FOLDER, _OWNER)


def merge_clips(output: Path, latest: list[Path]) -> None:
    """Those of earlier runs are taken too, if their shapes are those of the `latest` clips."""
    claim(folder := output / MERGED_FOLDER, _OWNER)
    members = _with_shared_labels([member for path in clip_folders(output) if (member := _load(path))])
    having = {name: [m for m in members if (m.folder / file).is_file()] for name, file in MERGED.items()}
    if tasks := having["label-studio"]:
        name = MERGED["label-studio"]
        join_tasks(folder / name, (task.folder / name for task in tasks))
        write_labelling_config(folder / "label-studio-config.xml", tasks[0].annotations)
    in_sets = {member.folder for member in having["coco"] + having["yolo"]}
    if in_sets.intersection(latest):
        trained = _of_one_shape([member for member in members if member.folder in in_sets], latest)
        _write_sets(folder, _split(trained), coco=bool(having["coco"]), yolo=bool(having["yolo"]))


def _write_sets(folder: Path, subsets: Mapping[str, list[Member]], coco: bool, yolo: bool) -> None:
    """COCO's and YOLO's, which share their images."""
    clips = {
        subset: [_with_unique_names(member) for member in members] for subset, members in subsets.items()
    }
    model = max((clip for part in clips.values() for clip in part), key=lambda clip: len(clip.tracks))
    with replacing_folder(folder / "images") as draft:
        for subset, members in subsets.items():
            (draft / subset).mkdir()
            for member, clip in zip(members, clips[subset], strict=True):
                _link_images(member, clip, draft / subset)
    if coco:
        with replacing_folder(folder / "annotations") as draft:
            for subset, part in clips.items():
                write_coco(draft / f"{coco_task(model)}_{subset}.json", part)
    if yolo and model.shape in HOLDS["yolo"]:
        with replacing_folder(folder / "labels") as draft:
            for subset, part in clips.items():
                (draft / subset).mkdir()
                for clip in part:
                    write_labels(draft / subset, clip)
        write_data_yaml(folder / "data.yaml", model, train="images/train", val="images/val")


def _load(folder: Path) -> Member | None:
    try:
        arrays = load_arrays(folder / _KEPT_FILE)
        details = json.loads(arrays["details"].item())
        tracks = TrackTable(arrays["rows"], unpacked("extras", arrays))
        details |= {"tracks": tracks, "video": Path(details["video"]), "name": folder.name}
        return Member(folder, Annotations(**details), bool(arrays["has_images"]))
    except DAMAGED:
        if any((folder / file).exists() for file in MERGED.values()):
            log.warning("%s is left out of %s; annotate its clip again.", folder, MERGED_FOLDER)
        return None


def _with_shared_labels(members: list[Member]) -> list[Member]:
    longest_first = sorted((member.annotations.labels for member in members), key=len, reverse=True)
    shared = list(dict.fromkeys(label for labels in longest_first for label in labels))
    for _, clip, _ in members:
        clip.tracks.classes = np.array(list(map(shared.index, clip.labels)), int)[clip.tracks.classes]
    return [member._replace(annotations=replace(member.annotations, labels=shared)) for member in members]


def _of_one_shape(members: list[Member], latest: list[Path]) -> list[Member]:
    shapes = {folder: (clip.shape, clip.keypoint_count) for folder, clip, _ in members if len(clip.tracks)}
    wanted = next((shapes[folder] for folder in [*latest, *shapes] if folder in shapes), None)
    for folder, shape in shapes.items():
        if shape != wanted:
            message = "%s is left out of %s: its %s are unlike the others'."
            log.warning(message, folder, MERGED_FOLDER, PLURALS[shape[0]])
    return [member for member in members if shapes.get(member.folder, wanted) == wanted]


def _split(members: list[Member]) -> dict[str, list[Member]]:
    """By clip, since neighbouring frames are all but the same picture. A lone clip gives its last frames."""
    filled = [member for member in members if len(member.annotations.tracks)] or members
    # In an order of their own, so that a clip seldom changes sides when others are added.
    filled = sorted(filled, key=lambda member: hashlib.sha256(os.fsencode(member.folder.name)).digest())
    held_out = {member.folder: member for member in filled[: max(1, round(HELD_OUT * len(filled)))]}
    train, val = [member for member in members if member.folder not in held_out], list(held_out.values())
    if len(filled) > 1:
        return {"train": train, "val": val}
    clip, tracks = filled[0].annotations, filled[0].annotations.tracks
    border = round((1 - HELD_OUT) * clip.frame_count)
    early = replace(clip, tracks=tracks.select(tracks.frames < border), frame_count=border)
    late = replace(clip, tracks=tracks.select(tracks.frames >= border), first_frame=border)
    return {
        "train": [*train, filled[0]._replace(annotations=early)],
        "val": [filled[0]._replace(annotations=late)],
    }


def _with_unique_names(member: Member) -> Annotations:
    clip = member.annotations
    suffixes = (clip.image_name(frame).rpartition(".")[2] for frame in range(clip.frame_count))
    return replace(
        clip, images=[f"{clip.name}_{frame:06d}.{suffix}" for frame, suffix in enumerate(suffixes)]
    )


def _link_images(member: Member, renamed: Annotations, folder: Path) -> None:
    for frame in renamed.frames if member.has_images else ():
        image = member.folder / "images" / member.annotations.image_name(frame)
        if image.is_file():  # A frame may have been lost, or deleted by its reviewer.
            link_or_copy(image, folder / renamed.image_name(frame))
