"""Reading COCO JSON: a data set, or a list of results."""

import json
import os
from collections.abc import Hashable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from tracker.errors import InputError
from tracker.formats.cells import read_bytes
from tracker.formats.table import MAX_COORDINATE


class Coco(NamedTuple):
    name: str
    image_ids: list[Hashable]  # of each box
    category_ids: list[Hashable]
    corners: np.ndarray  # (N, 4)
    scores: np.ndarray  # (N,) 1 if no box has one
    crowd: np.ndarray  # (N,)
    images: dict[Hashable, str | None]  # each id's file name; empty for a list of results
    categories: dict[Hashable, str]


def read_coco(source: Any, name: str) -> Coco:
    """From a file, or from what `json.load` makes of one, which errors then call `name`."""
    if isinstance(source, str | os.PathLike):
        name, content = str(source), read_bytes(source)
        try:
            source = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not valid JSON: {error}; repair it, or export it again") from error
    whole = source if isinstance(source, Mapping) else {"annotations": source}
    try:
        return _gather(name, whole)
    except KeyError as error:
        raise InputError(f"{name} lacks {error} in an entry; give COCO's format for boxes") from error
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{name} is not in COCO's format for boxes ({str(error)[:100]}); export it again"
        ) from error


def _gather(name: str, whole: Mapping) -> Coco:
    entries = whole["annotations"]
    image_ids, category_ids = (list(map(itemgetter(key), entries)) for key in ("image_id", "category_id"))
    if any(not isinstance(key, int | float | str | np.integer) for key in {*image_ids, *category_ids}):
        raise ValueError("an id is neither a number nor text")
    corners = np.array(list(map(itemgetter("bbox"), entries)) or np.empty((0, 4)), np.float64)
    has_scores = any("score" in entry for entry in entries)
    scores = (
        np.fromiter(map(itemgetter("score"), entries), np.float64) if has_scores else np.ones(len(entries))
    )
    if corners.shape != (len(entries), 4):
        raise ValueError("a bbox is not x, y, width, height")
    valid = (
        (abs(corners) <= MAX_COORDINATE).all(axis=1) & (corners[:, 2:] >= 0).all(axis=1) & np.isfinite(scores)
    )
    if not valid.all():
        raise InputError(
            f"{name}, annotation {valid.argmin() + 1}: a number is missing, out of range or a negative size;"
            " mend or delete it"
        )
    corners[:, 2:] += corners[:, :2]
    crowd = np.fromiter((int(entry.get("iscrowd") or 0) for entry in entries), bool)
    images = {image["id"]: image.get("file_name") for image in whole.get("images", ())}
    categories = {each["id"]: str(each.get("name", each["id"])) for each in whole.get("categories", ())}
    return Coco(name, image_ids, category_ids, corners, scores, crowd, images, categories)
