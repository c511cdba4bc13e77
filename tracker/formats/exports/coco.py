"""COCO JSON with one image a frame, and a `track_id` on every box."""

import json
from pathlib import Path

import polars as pl

from tracker.formats.exports.annotations import Annotations, as_lines, in_batches, new_file, printable


def write_coco(path: Path, annotations: Annotations) -> None:
    size = {"width": annotations.width, "height": annotations.height}
    head = {
        "info": {"description": "Model-labelled tracks"},
        "licenses": [],
        "videos": [{"id": 1, "name": printable(annotations.video.name), "fps": annotations.fps, **size}],
        "categories": [{"id": number, "name": name} for number, name in enumerate(annotations.labels, 1)],
        "images": [
            {
                "id": frame + 1,
                "file_name": annotations.image_name(frame),
                "video_id": 1,
                "frame_id": frame,
                **size,
            }
            for frame in range(annotations.frame_count)
        ],
    }
    # Text between the numbers makes a CSV writer write JSON, several times faster than a JSON writer would.
    pieces = {
        '{"id":': pl.col("number"),
        ',"image_id":': pl.col("frame") + 1,
        ',"category_id":': pl.col("label") + 1,
        ',"track_id":': pl.col("id"),
        ',"bbox":[': pl.format("{},{},{},{}", "x1", "y1", "width", "height"),
        '],"area":': (pl.col("width") * pl.col("height")).round(2),
        ',"iscrowd":0,"score":': pl.col("score"),
    }
    entry = pl.concat_str(part for text, value in pieces.items() for part in (pl.lit(text), value))
    written = 0
    with new_file(path) as file:
        file.write(json.dumps(head).removesuffix("}").encode() + b', "annotations": [\n')
        for batch in in_batches(annotations.rows):
            lines = as_lines(
                batch.with_row_index("number", written + 1).select(entry), line_terminator="},\n"
            )
            written += len(batch)
            file.write(lines if written < len(annotations.rows) else lines.removesuffix(b",\n"))
        file.write(b"\n]}\n")
