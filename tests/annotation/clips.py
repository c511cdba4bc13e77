"""Small clips of a bright block on a dark ground, and detectors that find it."""

from fractions import Fraction

import numpy as np

import tracker.video  # noqa: F401  OpenCV must be loaded before PyAV.

# isort: split
import av

WIDTH, HEIGHT = 160, 120
COLOUR = (250, 120, 30)  # RGB


def block_at(seconds):
    left, top = 10 + round(60 * seconds), 40 + round(15 * np.sin(3 * seconds))
    return left, top, left + 30, top + 40


def write_clip(path, times=None, rotation=0, start=0.0):
    """`rotation` is tagged, and undone in the stored pixels, so the block plays where `block_at` says."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"crf": "5", "preset": "ultrafast"})
        stream.width, stream.height = (HEIGHT, WIDTH) if rotation % 180 else (WIDTH, HEIGHT)
        stream.time_base = stream.codec_context.time_base = Fraction(1, 30)
        stream.set_display_rotation(rotation)
        for seconds in np.arange(30) / 30 if times is None else times:
            image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
            left, top, right, bottom = block_at(seconds + start)
            image[top:bottom, left:right] = COLOUR
            frame = av.VideoFrame.from_ndarray(np.rot90(image, -rotation // 90).copy(), "rgb24")
            frame.pts = round(seconds * 30)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def find_block(image):
    rows, columns = np.nonzero(image.max(axis=2) > 128)
    return [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 0.9, 1]] if len(rows) else []


find_block.class_names = {0: "person", 1: "block"}
FIND_BLOCK = f"{__file__}:find_block"


def contents(folder):
    """Every output's bytes, by name."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".detections" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
