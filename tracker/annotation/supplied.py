"""Detections that come in files: which file is whose, and one numbering of classes for them all."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from tracker.annotation.clips import Clip
from tracker.errors import InputError
from tracker.formats.detections import read_detections
from tracker.formats.sequences import DETECTIONS_FILE
from tracker.formats.table import class_key
from tracker.formats.tracks import SUFFIXES


def detections_file(given: Path, name: str) -> Path:
    if not given.is_dir():
        return given
    files = [given / f"{name}{suffix}" for suffix in (*SUFFIXES, f"/{DETECTIONS_FILE}")]
    if len(found := list(filter(Path.is_file, files))) != 1:
        raise InputError(
            f"{given} has {len(found)} detections files for {name}; put one there, as {name}.csv"
        )
    return found[0]


def check_a_file_each(clips: list[Clip], detections: Path) -> None:
    if not detections.is_dir():
        raise InputError(
            f"{detections} can fit only one of {len(clips)} clips; give a folder with a file for each"
        )
    for name, count in Counter(clip.name for clip in clips).items():
        if count > 1:
            raise InputError(
                f"{count} clips would take the detections named {name}; annotate them one by one"
            )


def shared_class_names(clips: list[Clip], detections: Path) -> dict[int, str]:
    """The classes of all the files: under their own numbers if those agree, else in alphabetical order."""
    spellings: dict[str, str] = {}
    pairs: set[tuple[int, str]] = set()
    for clip in clips:
        with suppress(InputError):  # The clip's own job reports it.
            for number, name in read_detections(detections_file(detections, clip.name)).class_names.items():
                spellings.setdefault(class_key(name), name)
                pairs.add((number, class_key(name)))
    agree = len(pairs) == len(dict(pairs)) == len(spellings)
    return {
        number: spellings[key] for number, key in (sorted(pairs) if agree else enumerate(sorted(spellings)))
    }


def renumbered(
    rows: np.ndarray, names: Mapping[int, str], shared: Mapping[int, str]
) -> tuple[np.ndarray, Mapping[int, str]]:
    """One file's (R, 7) rows and names in the `shared` numbering, unless it has a class without a name."""
    number_of = {class_key(name): number for number, name in shared.items()}
    used, positions = np.unique(rows[:, -1].astype(np.int64), return_inverse=True)
    if not shared or not names.keys() >= set(used.tolist()):
        return rows, names
    numbers = np.array([number_of[class_key(names[number])] for number in used.tolist()])
    return np.column_stack([rows[:, :-1], numbers[positions]]), shared
