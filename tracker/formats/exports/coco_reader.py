"""Reading COCO JSON: the boxes of a data set or of a list of results, or the tracks of each video."""

import os
from itertools import chain, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tracker.errors import InputError
from tracker.files import read_bytes
from tracker.formats.exports.export import Coordinate, Count, Export, by_name, decoding
from tracker.formats.exports.shapes import track_table, turned
from tracker.formats.tables.json_lines import without_nan
from tracker.limits import MAX_COORDINATE, MAX_FRAME

Id = int | str


class _Annotation(msgspec.Struct, gc=False):  # msgspec skips the rest, such as masks, unparsed.
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]
    score: float | None = None
    iscrowd: bool | float | None = None


class _Image(msgspec.Struct):
    id: Id
    file_name: str | None = None


class _Category(msgspec.Struct):
    id: Id
    name: Id | None = None


class _DataSet(msgspec.Struct):
    annotations: list[_Annotation]
    images: tuple[_Image, ...] = ()
    categories: tuple[_Category, ...] = ()


class _Attributes(msgspec.Struct, frozen=True, gc=False):
    """Where CVAT and Datumaro put what COCO has no field for."""

    track_id: Id | None = None
    rotation: Coordinate = 0


class _Tracked(_Annotation, gc=False):
    track_id: Id | None = None
    rotated_box: tuple[Coordinate, Coordinate, Coordinate, Coordinate, Coordinate] | None = None
    attributes: _Attributes = _Attributes()


class _Frame(_Image):
    video_id: Id | None = None
    frame_id: Count | None = None


class _Video(msgspec.Struct):
    id: Id
    clip: str | None = None
    name: str | None = None


class _Videos(_DataSet):
    annotations: list[_Tracked]  # type: ignore[assignment]
    images: tuple[_Frame, ...] = ()
    videos: tuple[_Video, ...] = ()


class Coco(NamedTuple):
    name: str
    image_ids: list[Id]  # of each box
    category_ids: list[Id]
    corners: np.ndarray  # (N, 4)
    scores: np.ndarray  # (N,) 1 if no box has one
    crowd: np.ndarray  # (N,)
    images: dict[Id, str | None]  # each id's file name; empty for a list of results
    categories: dict[Id, str]


def read_coco(source: Any, name: str) -> Coco:
    """From a file, or from what `json.load` makes of one, which errors then call `name`."""
    is_file = isinstance(source, str | os.PathLike)
    name, content = (str(source), without_nan(read_bytes(source))) if is_file else (name, b"")
    with decoding(name, "COCO JSON of boxes"):
        content = content if is_file else msgspec.json.encode(source, enc_hook=lambda array: array.tolist())
        whole = msgspec.json.decode(content, type=_DataSet | list[_Annotation], strict=False)
    return _columns(name, _DataSet(whole) if isinstance(whole, list) else whole)


def read_coco_tracks(content: bytes, name: str) -> dict[str, Export]:
    """Each video's tracks, by its name."""
    with decoding(name, "COCO JSON of boxes"):
        whole = msgspec.json.decode(content, type=_Videos, strict=False)
    coco, entries = _columns(name, whole), whole.annotations
    ids = [each.attributes.track_id if each.track_id is None else each.track_id for each in entries]
    if None in ids:
        raise InputError(
            f"{name} holds no tracks: annotation {ids.index(None) + 1} has no track_id; add --detections"
        )
    videos, places = _places_of_images(whole.images)
    categories = {category: number for number, category in enumerate(coco.categories)}
    try:
        video_numbers, frames = np.array([places[image] for image in coco.image_ids], int).reshape(-1, 2).T
        classes = np.array([categories[category] for category in coco.category_ids], int)
    except KeyError as missing:
        raise InputError(f"{name} does not list the image or category {missing}; add it") from None
    tracks = track_table(frames, _shapes(coco, entries), _numbered(ids), coco.scores, classes)
    titles: dict[Id | None, str] = {
        video.id: video.clip or Path(video.name or str(video.id)).stem for video in whole.videos
    }
    names = [titles.get(video, Path(name).stem if video is None else str(video)) for video in videos]
    class_names = dict(enumerate(coco.categories.values()))
    order = np.lexsort((frames, video_numbers))
    tracks, starts = tracks.select(order), video_numbers[order].searchsorted(range(len(videos) + 1))
    clips = [Export(tracks.select(slice(*span)), class_names) for span in pairwise(starts)]
    return by_name(names, clips, name)


def _places_of_images(images: tuple[_Frame, ...]) -> tuple[list[Id | None], dict[Id, tuple[int, int]]]:
    """The videos' ids, and for each image the place of its video among them, and its frame from 0."""
    videos: dict[Id | None, list[_Frame]] = {}
    for image in images:
        videos.setdefault(image.video_id, []).append(image)
    places: dict[Id, tuple[int, int]] = {}
    for number, members in enumerate(videos.values()):
        frames = [place if image.frame_id is None else image.frame_id for place, image in enumerate(members)]
        first = int(min(frames) == 1)  # Data sets made from MOTChallenge count from 1.
        places |= {image.id: (number, frame - first) for image, frame in zip(members, frames, strict=True)}
    return list(videos), places


def _shapes(coco: Coco, entries: list[_Tracked]) -> np.ndarray:
    if entries and all(each.rotated_box for each in entries):
        return np.array([each.rotated_box for each in entries])
    if entries and (coco.corners[:, :2] == coco.corners[:, 2:]).all():
        return coco.corners[:, :2]
    return turned(coco.corners, np.array([each.attributes.rotation for each in entries]))


def _numbered(ids: list[Any]) -> np.ndarray:
    """The ids themselves, unless a table could not hold them."""
    distinct = dict.fromkeys(ids)
    if all(isinstance(each, int) and 0 <= each <= MAX_FRAME for each in distinct):
        return np.array(ids)
    numbers = {each: number for number, each in enumerate(distinct, 1)}
    return np.array([numbers[each] for each in ids])


def _columns(name: str, whole: _DataSet) -> Coco:
    entries = whole.annotations
    image_ids, category_ids, boxes, given, crowd = (
        list(map(attrgetter(field), entries)) for field in _Annotation.__struct_fields__
    )
    corners = np.fromiter(chain.from_iterable(boxes), np.float64, 4 * len(entries)).reshape(-1, 4)
    scores = np.ones(len(entries)) if all(score is None for score in given) else np.array(given, np.float64)
    sound = (abs(corners) <= MAX_COORDINATE) & (corners >= (-np.inf, -np.inf, 0, 0))
    if not (sound.all() and np.isfinite(scores).all()):
        number = (sound.all(axis=1) & np.isfinite(scores)).argmin() + 1
        raise InputError(
            f"{name}, annotation {number}: no score, a negative size or a huge number; mend or delete it"
        )
    corners[:, 2:] += corners[:, :2]
    images = {image.id: image.file_name for image in whole.images}
    categories = {each.id: str(each.name or each.id) for each in whole.categories}
    return Coco(name, image_ids, category_ids, corners, scores, np.array(crowd, bool), images, categories)
