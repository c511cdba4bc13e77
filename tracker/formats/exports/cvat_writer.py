"""Writing keyframes as "CVAT for video 1.1" XML, and the labels that a task needs for it."""

import json
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import polars as pl

from tracker.columns import MASKS, POINTS, ROTATED_BOXES
from tracker.data import TrackTable
from tracker.files import new_file, write_text
from tracker.formats.exports.annotations import BATCH_ROWS, Annotations, as_lines, as_table, hundredths
from tracker.formats.exports.reduction import Keyframes
from tracker.formats.exports.shapes import Shape, keypoint_edges, keypoint_names, outlines, shown_keypoints
from tracker.formats.text import printable

# CVAT numbers tracks anew, so ours, which the review video shows, travel in an attribute.
ID_ATTRIBUTE = "tracker_id"
_TAGS = {"box": "box", "rotated": "box", "point": "points", "polygon": "polygon", "skeleton": "skeleton"}
_STATE = 'frame="{}" keyframe="1" outside="{}" occluded="0"'


def write_cvat_xml(path: Path, annotations: Annotations, keyframes: Keyframes) -> None:
    columns, rest = _geometry(keyframes.tracks, annotations.shape)
    keys = as_table(keyframes.tracks).with_columns(outside=0, **columns)
    # A span ends with an outside shape on the next frame, unless the video has no such frame.
    closing = keys.filter(keyframes.closes).with_columns(frame=pl.col("frame") + 1, outside=1)
    keys = pl.concat([keys, closing.filter(pl.col("frame") < annotations.frame_count)]).sort("id", "frame")
    keys = keys.with_columns(first=pl.col("id").is_first_distinct(), last=pl.col("id").is_last_distinct())
    label = pl.lit(pl.Series(map(quoteattr, annotations.labels), dtype=pl.String)).gather(pl.col("label"))
    opening = pl.when("first").then(pl.format('  <track id="{}" label={} source="auto">\n', "id", label))
    tag = _TAGS[annotations.shape]
    element = pl.format(
        f'    <{tag} {_STATE}{{}}<attribute name="{ID_ATTRIBUTE}">{{}}</attribute></{tag}>',
        *("frame", "outside", rest, "id"),
    )
    text = pl.concat_str(opening, element, pl.when("last").then(pl.lit("\n  </track>")), ignore_nulls=True)
    with new_file(path) as file:
        file.write(_head(annotations).encode())
        file.writelines(as_lines(batch.select(text)) for batch in keys.iter_slices(BATCH_ROWS))
        file.write(b"</annotations>\n")


def write_cvat_labels(path: Path, annotations: Annotations) -> None:
    """What to paste into a new task's "Raw" labels, since CVAT imports only labels that a task has."""
    attribute = {"name": ID_ATTRIBUTE, "input_type": "text", "mutable": False, "values": [""]}
    kind: dict = {"type": _TAGS[annotations.shape].replace("box", "rectangle"), "attributes": [attribute]}
    if annotations.shape == "skeleton":
        names = keypoint_names(annotations.keypoint_count)
        kind["sublabels"] = [{"name": name, "type": "points", "attributes": []} for name in names]
        kind["svg"] = _skeleton_drawing(annotations.tracks, names)
    labels = [{"name": label} | kind for label in annotations.labels]
    write_text(path, json.dumps(labels, ensure_ascii=False, indent=1) + "\n")


def _geometry(tracks: TrackTable, shape: Shape) -> tuple[dict, pl.Expr]:
    """Columns beyond those of `as_table`, and the text from an element's state to its attributes."""
    corners = ' xtl="{}" ytl="{}" xbr="{}" ybr="{}"', "x1", "y1", "x2", "y2"
    if shape == "box":
        return {}, pl.format(*corners) + ">"
    if shape == "rotated":
        centres, sides, angles = np.hsplit(tracks.extras[ROTATED_BOXES], [2, 4])
        values = hundredths(np.hstack([centres - sides / 2, centres + sides / 2, np.degrees(angles) % 360]))
        columns = dict(zip((*corners[1:], "rotation"), values.T, strict=True))
        return columns, pl.format(*corners) + pl.format(' rotation="{}">', "rotation")
    if shape == "point":
        x, y = hundredths(tracks.extras[POINTS]).T
        return {"x": x, "y": y}, pl.format(' points="{},{}">', "x", "y")
    if shape == "polygon":  # A track has one polygon, so the mask's largest piece stands for it.
        texts = [";".join(f"{x},{y}" for x, y in outlines(mask)[0]) for mask in tracks.extras[MASKS]]
        return {"outline": pl.Series(texts, dtype=pl.String)}, pl.format(' points="{}">', "outline")
    return _skeleton_points(tracks)


def _skeleton_points(tracks: TrackTable) -> tuple[dict, pl.Expr]:
    places, visible = shown_keypoints(tracks)
    centres = (tracks.boxes[:, :2] + tracks.boxes[:, 2:]) / 2
    places = hundredths(np.where(visible[..., None], places, centres[:, None]))  # Hidden ones are at hand.
    columns, elements = dict[str, np.ndarray](), []
    for number, name in enumerate(keypoint_names(visible.shape[1])):
        x, y, hidden = f"{name} x", f"{name} y", f"{name} hidden"
        columns |= {x: places[:, number, 0], y: places[:, number, 1], hidden: 1 - visible[:, number]}
        outside = pl.max_horizontal("outside", hidden)
        elements.append(
            pl.format(f'<points label="{name}" {_STATE} points="{{}},{{}}"/>', "frame", outside, x, y)
        )
    return columns, pl.concat_str(pl.lit(">"), *elements)


def _skeleton_drawing(tracks: TrackTable, names: list[str]) -> str:
    """The template from which CVAT draws a new skeleton: the mean pose, in a square of 100."""
    places, visible = shown_keypoints(tracks)
    origins, sides = (
        tracks.boxes[:, None, :2],
        (tracks.boxes[:, None, 2:] - tracks.boxes[:, None, :2]).clip(1),
    )
    sums = ((places - origins) / sides * visible[..., None]).sum(axis=0)
    pose = (10 + 80 * (sums / visible.sum(axis=0).clip(1)[:, None]).clip(0, 1)).round(1).tolist()
    edges = (
        '<line x1="{}" y1="{}" x2="{}" y2="{}" '.format(*pose[one - 1], *pose[other - 1])
        + f'data-type="edge" data-node-from="{one}" data-node-to="{other}"></line>'
        for one, other in keypoint_edges(len(names))
    )
    nodes = (
        f'<circle r="0.75" cx="{x}" cy="{y}" data-type="element node" data-element-id="{number}" '
        f'data-node-id="{number}" data-label-name="{name}"></circle>'
        for number, (name, (x, y)) in enumerate(zip(names, pose, strict=True), 1)
    )
    return "\n".join([*edges, *nodes])


def _head(annotations: Annotations) -> str:
    attribute = (
        f"<attribute><name>{ID_ATTRIBUTE}</name><mutable>False</mutable><input_type>text</input_type>"
        "<default_value></default_value><values></values></attribute>"
    )
    labels = "\n".join(
        f"        <label><name>{escape(label)}</name><attributes>{attribute}</attributes></label>"
        for label in annotations.labels
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <name>{escape(printable(annotations.video.name))}</name>
      <size>{annotations.frame_count}</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>{annotations.frame_count - 1}</stop_frame>
      <labels>
{labels}
      </labels>
      <original_size><width>{annotations.width}</width><height>{annotations.height}</height></original_size>
    </task>
  </meta>
"""
