"""A Label Studio task with the tracks as its prediction, and the labelling config that it needs."""

import json
from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
import polars as pl

from tracker.columns import ROTATED_BOXES
from tracker.files import new_file, write_text
from tracker.formats.exports.annotations import Annotations, as_table
from tracker.formats.exports.reduction import Keyframes, fewest, prepared
from tracker.formats.exports.shapes import quarter_turned, to_first_corner

MIN_FPS = 1.0  # Label Studio takes a lower rate for the seconds that a frame lasts.


def label_studio_keyframes(annotations: Annotations, tolerance: float | None) -> Keyframes:
    """For boxes or rotated boxes. Label Studio takes no place and no side beyond 0 to 100 percent."""
    rows = prepared(annotations.inside_frame().tracks, tolerance)
    if annotations.shape == "rotated":
        rotated, limits = rows.tracks.extras[ROTATED_BOXES], (annotations.width, annotations.height) * 2
        forms = np.array([quarter_turned(rotated, np.full(len(rotated), turns)) for turns in range(4)])
        places = np.array([to_first_corner(form)[:, :4] for form in forms])
        excess = abs(places - places.clip(0, limits)).sum(axis=2)
        rotated[:] = forms[excess.argmin(axis=0), np.arange(len(rotated))]
    return fewest(rows, tolerance, turns_about_corner=True)


def write_label_studio(path: Path, annotations: Annotations, keyframes: Keyframes, url: str) -> None:
    """The video at `url` must have a constant rate."""

    def percent(column: str, whole: int) -> pl.Expr:
        return (pl.col(column) * 100 / whole).clip(0, 100).round(4)

    width, height, frame = annotations.width, annotations.height, pl.col("frame") + 1
    keys = as_table(keyframes.tracks).with_columns(enabled=~keyframes.closes, rotation=0)
    if annotations.shape == "rotated":
        *box, angle = to_first_corner(keyframes.tracks.extras[ROTATED_BOXES]).T
        columns = dict(zip(("x1", "y1", "width", "height"), box, strict=True))
        keys = keys.with_columns(**columns, rotation=((np.degrees(angle) + 180) % 360 - 180).round(4))
    entry = pl.struct(
        frame=frame,
        time=(frame / annotations.fps).round(6),
        enabled="enabled",  # False on a span's last frame, which is itself still shown.
        rotation="rotation",
        x=percent("x1", width),
        y=percent("y1", height),
        width=percent("width", width),
        height=percent("height", height),
    )
    tracks = (
        keys.with_columns(entry=entry)
        .group_by("id", maintain_order=True)
        .agg("entry", pl.col("label").first(), pl.col("score").mean().round(4))
    )
    label = pl.lit(pl.Series(annotations.labels, dtype=pl.String)).gather(pl.col("label"))
    results = tracks.select(
        id=pl.format("track-{}", "id"),
        type=pl.lit("videorectangle"),
        from_name=pl.lit("box"),
        to_name=pl.lit("video"),
        score="score",
        value=pl.struct(
            framesCount=annotations.frame_count,
            duration=round(annotations.frame_count / annotations.fps, 6),
            labels=pl.concat_list(label),
            sequence="entry",
        ),
    )
    # Label Studio's export gives `data` back, and without the size its percentages would mean nothing.
    data = json.dumps(
        {"video": url, "fps": annotations.fps, "clip": annotations.name, "width": width, "height": height}
    )
    with new_file(path) as file:
        file.write(f'[{{"data": {data}, "predictions": [{{"model_version": "tracker", "result": '.encode())
        file.write(results.write_json().encode())
        file.write(b"}]}]\n")


def join_tasks(path: Path, imports: Iterable[Path]) -> None:
    """One import of the tasks in several that `write_label_studio` wrote."""
    with new_file(path) as file:
        for place, part in enumerate(imports):
            file.write((b",\n" if place else b"[") + part.read_bytes().strip()[1:-1])
        file.write(b"]\n")


def write_labelling_config(path: Path, annotations: Annotations) -> None:
    labels = "\n".join(f"    <Label value={quoteattr(label)}/>" for label in annotations.labels)
    config = f"""<View>
  <Video name="video" value="$video" frameRate="$fps"/>
  <VideoRectangle name="box" toName="video"/>
  <Labels name="labels" toName="video" allowEmpty="true">
{labels}
  </Labels>
</View>
"""
    write_text(path, config)
