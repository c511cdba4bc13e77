"""The one way in for truth and results: a table, a data frame, or an annotation tool's export."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tracker.errors import InputError
from tracker.files import StrPath, read_bytes
from tracker.formats.dataframes import has_named_columns, named_classes, read_data_frame, track_columns
from tracker.formats.exports.export import Export
from tracker.formats.exports.reader import EXPORT_SUFFIXES, read_exports
from tracker.formats.seqinfo import read_frame_size
from tracker.formats.tables.cells import Cells, cells_of
from tracker.formats.tables.json_lines import is_json_document
from tracker.formats.tables.reader import read_cells


def read_table(source: Any, clip: str | None = None, sequence: Path | None = None) -> Cells:
    """One clip's cells. Of a file with several, `clip` names it. `sequence` is as in `read_clips`."""
    if isinstance(source, Cells):
        return source
    if has_named_columns(source):
        return read_data_frame(source)
    if not is_export(source):
        return read_cells(source)
    clips = read_clips(source, sequence)
    return next(iter(clips.values())) if len(clips) == 1 else pick_clip(clips, source, clip)


def read_clips(path: StrPath, sequence: Path | None = None) -> dict[str, Cells]:
    """Each clip of an export, by name.

    Label Studio's percentages may need the frame's size, from the file's own sequence or from `sequence`.
    """
    size = read_frame_size(folder_of(path)) or (read_frame_size(sequence) if sequence else None)
    exports = read_exports(path, size)
    return {
        clip: _as_cells(export, str(path) if len(exports) == 1 else f"{path} ({clip})")
        for clip, export in exports.items()
    }


def pick_clip(clips: dict[str, Cells], path: StrPath, *names: str | None) -> Cells:
    """The clip that goes by one of `names`."""
    for name in names:
        if name in clips:
            return clips[name]
    wanted = f"none named {names[0]!r}" if names[0] else "not one"
    raise InputError(
        f"{path} holds the clips {', '.join(clips)[:120]!r}, {wanted}; give the export of that clip"
    )


def folder_of(path: StrPath) -> Path:
    """The folder of the clip that a file belongs to, or that folder itself."""
    place = Path(path).absolute()
    folder = place if place.is_dir() else place.parent
    return folder.parent if folder.name in ("gt", "det") else folder


def is_export(path: StrPath) -> bool:
    """By its suffix, but a .json may hold a table."""
    suffix = Path(path).suffix.lower()
    return is_json_document(read_bytes(path)) if suffix == ".json" else suffix in EXPORT_SUFFIXES


def is_coco(path: StrPath) -> bool:
    """Of the two kinds of JSON, Label Studio's is a list of objects that belong to no image."""
    if Path(path).suffix.lower() != ".json":
        return False
    content = read_bytes(path)
    is_list_of_objects = re.match(rb'\s*\[\s*\{\s*"', content)
    return b'"image_id"' in content or (not is_list_of_objects and is_json_document(content))


def _as_cells(export: Export, name: str) -> Cells:
    tracks = export.tracks
    table = pl.DataFrame({"frame": tracks.frames} | track_columns(tracks))
    table = table.with_columns(named_classes(tracks.classes, export.class_names))
    cells = cells_of(name, table.columns, table.to_series)
    return replace(cells, is_export=True, has_skeletons=export.has_skeletons)
