"""Reading tracks back from what `annotate` writes, and from what the labelling tools make of it."""

import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from tracker.errors import InputError
from tracker.files import MAX_FILE_BYTES, StrPath, read_bytes, too_large, write_text
from tracker.formats.exports.coco_reader import read_coco_tracks
from tracker.formats.exports.cvat_mot import BOXES_FILE, read_cvat_mot
from tracker.formats.exports.cvat_reader import CURE, read_cvat_xml
from tracker.formats.exports.export import Export, decoding
from tracker.formats.exports.label_studio_reader import read_label_studio
from tracker.formats.tables.json_lines import without_nan

EXPORT_SUFFIXES = (".xml", ".zip", ".json")
MERGED_FOLDER = "all-clips"  # It stands among the clips' folders.
EXPORT_FILES = {  # in a clip's folder, by format, the most exact first
    "coco": "coco.json",
    "cvat-mot": "cvat-mot.zip",
    "mot": "mot.txt",
    "cvat": "cvat.xml",
    "label-studio": "label-studio.json",
}
_LATEST_FILE = ".formats"


def read_exports(path: StrPath, size: tuple[int, int] | None = None) -> dict[str, Export]:
    """Each clip's tracks, by its name. `size` is the frame's, for Label Studio's tasks that lack it."""
    file = Path(path)
    if file.suffix.lower() == ".json":
        return _read_json(without_nan(read_bytes(path)), str(path), size)
    try:
        if file.suffix.lower() == ".zip":
            return {file.stem: _read_zip(path)}
        with file.open("rb") as xml:
            return {file.stem: read_cvat_xml(xml, str(path))}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}; check the path") from error


def mark_latest(folder: Path, formats: Iterable[str]) -> None:
    """Note which formats a run wrote in a clip's folder. The others there may hold other tracks."""
    write_text(folder / _LATEST_FILE, "\n".join(formats))


def export_in(folder: Path) -> Path | None:
    """The file of one clip's folder that holds its latest tracks most exactly."""
    if folder.name == MERGED_FOLDER:
        return None
    marks = folder / _LATEST_FILE
    latest = read_bytes(marks).split() if marks.is_file() else []
    formats = sorted(EXPORT_FILES, key=lambda name: name.encode() not in latest)
    return next(filter(Path.is_file, (folder / EXPORT_FILES[name] for name in formats)), None)


def _read_json(content: bytes, name: str, size: tuple[int, int] | None) -> dict[str, Export]:
    with decoding(name, "COCO's or Label Studio's JSON"):
        whole = msgspec.json.decode(content, type=dict[str, msgspec.Raw] | list[dict[str, msgspec.Raw]])
    if isinstance(whole, dict) and "images" in whole:
        return read_coco_tracks(content, name)
    if isinstance(whole, list) and whole and "image_id" in whole[0]:
        raise InputError(f"{name} is a list of COCO results, which holds no tracks; add --detections")
    if isinstance(whole, list) and whole and "video" in whole[0]:
        raise InputError(f"{name} has no task data; in Label Studio, export it as JSON, not JSON-MIN")
    return read_label_studio(content, name, size)


def _read_zip(path: StrPath) -> Export:
    try:
        with zipfile.ZipFile(path) as archive:
            texts = (each for each in archive.infolist() if each.filename.endswith((".txt", ".xml")))
            if any(text.file_size > MAX_FILE_BYTES for text in texts):
                raise too_large(path)
            if BOXES_FILE in archive.namelist():
                return read_cvat_mot(archive, str(path))
            names = [name for name in archive.namelist() if Path(name).match("[!.]*.xml")]
            if len(names) != 1:
                raise InputError(f"{path} holds {len(names)} XML files, not one; {CURE}")
            with archive.open(names[0]) as xml:
                return read_cvat_xml(xml, str(path))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a sound zip ({error!s:.100}); {CURE}") from error
