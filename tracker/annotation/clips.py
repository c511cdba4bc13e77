"""A batch's clips, each with its own folder and its own file of detections."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.annotation.search import OWNER_FILE, clips_in
from tracker.data import DetectionTable
from tracker.errors import InputError
from tracker.files import StrPath, replacing
from tracker.formats.exports.reader import MERGED_FOLDER
from tracker.formats.sequences import DETECTIONS_FILE
from tracker.formats.tables.reader import read_cells
from tracker.formats.tables.rows import class_key, read_classes
from tracker.formats.tracks import SUFFIXES

_LONGEST_NAME = 200  # Bytes, within every file system's limit.


class Clip(NamedTuple):
    source: Path
    name: str  # Its path below the folder that it was found in, without a suffix.
    folder: Path

    def claim_folder(self) -> None:
        claim(self.folder, self.source)


def claim(folder: Path, source: Path) -> None:
    check_free(folder, source)
    if not folder.exists():
        folder.mkdir()
        with replacing(folder / OWNER_FILE) as draft:
            draft.write_bytes(bytes(source))


def check_free(folder: Path, source: Path) -> None:
    if folder.exists() and _owner(folder) != source:
        raise InputError(f"{folder} is in the way; move it, or choose another output folder")


def clip_folders(output: Path) -> list[Path]:
    """Those that this run or an earlier one has claimed."""
    return sorted(file.parent for file in output.glob(f"*/{OWNER_FILE}") if file.parent.name != MERGED_FOLDER)


def find_clips(sources: Iterable[StrPath], output: Path, detections: Path | None = None) -> list[Clip]:
    """A clip keeps the folder that an earlier run gave it, and else gets the plainest name that is free."""
    names: dict[Path, str] = {}
    choices: dict[Path, list[str]] = {}
    for given in sources:
        root = Path(os.path.abspath(given))  # noqa: PTH100  A link keeps its own name.
        for path in clips_in(root, detections):
            below = path.relative_to(root.parent if path == root else root)
            name = (below.parent / (path.name if path.is_dir() else path.stem)).as_posix()
            names.setdefault(path.resolve(), name)
            choices.setdefault(path.resolve(), _folder_names(path, name))
    existing = list(output.glob("*"))
    owned = {_owner(folder): folder for folder in sorted(existing)}
    wanted = Counter(name.casefold() for source in names.keys() - owned for name in set(choices[source]))
    wanted.update([MERGED_FOLDER, *(folder.name.casefold() for folder in existing)])

    def free_folder(source: Path) -> Path:
        free = (name for name in choices[source] if wanted[name.casefold()] == 1)
        return output / next(free, choices[source][-1])

    return [Clip(source, name, owned.get(source) or free_folder(source)) for source, name in names.items()]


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
            cells = read_cells(detections_file(detections, clip.name))
            for number, name in read_classes(cells).names.items():
                spellings.setdefault(class_key(name), name)
                pairs.add((number, class_key(name)))
    agree = len(pairs) == len(dict(pairs)) == len(spellings)
    return {
        number: spellings[key] for number, key in (sorted(pairs) if agree else enumerate(sorted(spellings)))
    }


def renumbered(
    table: DetectionTable, names: Mapping[int, str], shared: Mapping[int, str]
) -> tuple[DetectionTable, Mapping[int, str]]:
    """One file's detections and names in the `shared` numbering, unless it has a class without a name."""
    number_of = {class_key(name): number for number, name in shared.items()}
    used, positions = np.unique(table.classes, return_inverse=True)
    if not shared or not names.keys() >= set(used.tolist()):
        return table, names
    numbers = np.array([number_of[class_key(names[number])] for number in used.tolist()])
    table = DetectionTable(table.rows.copy(), table.extras)
    table.classes = numbers[positions]
    return table, shared


def _folder_names(path: Path, below: str) -> list[str]:
    stem, whole = below.rpartition("/")[2], below.replace("/", "-")
    digest = hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]
    names = [stem, f"{path.parent.name}-{stem}", whole, f"{whole}-{path.suffix[1:]}", f"{whole}-{digest}"]
    return [os.fsencode(name)[-_LONGEST_NAME:].decode(errors="ignore") for name in names]


def _owner(folder: Path) -> Path | None:
    try:
        return Path(os.fsdecode((folder / OWNER_FILE).read_bytes()))
    except OSError:
        return None
