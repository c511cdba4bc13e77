"""Masks as COCO's `segmentation`: polygons, or run lengths down the columns of the frame."""

import msgspec
import numpy as np

from tracker.errors import InputError
from tracker.masks import Mask

MAX_PIXELS = 1 << 28  # of a frame


class _RunLengths(msgspec.Struct):
    size: tuple[int, int]  # height, width
    counts: list[int] | str


_SEGMENTATION = msgspec.json.Decoder(list[list[float]] | _RunLengths | None)


def mask_from_json(text: str) -> Mask:
    """From a list of polygons, each `[x, y, x, y, ...]`, or from `{"size": ..., "counts": ...}`."""
    try:
        given = _SEGMENTATION.decode(text)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"it is not COCO's polygons or RLE ({error})") from error
    if isinstance(given, _RunLengths):
        return _from_runs(given)
    if any(len(polygon) % 2 for polygon in given or ()):
        raise InputError("a polygon has an x without a y")
    return Mask.from_polygons(given or ())


def mask_as_json(mask: Mask | None) -> str | None:
    return polygons_as_json(mask.polygons()) if mask else None


def polygons_as_json(polygons: list[np.ndarray]) -> str:
    return msgspec.json.encode([polygon.ravel().tolist() for polygon in polygons]).decode()


def _from_runs(given: _RunLengths) -> Mask:
    height, width = given.size
    runs = _unpack_runs(given.counts) if isinstance(given.counts, str) else given.counts
    if min(height, width) < 1 or min(runs, default=0) < 0 or not sum(runs) == height * width <= MAX_PIXELS:
        raise InputError(f"its runs do not fill a frame of {width}x{height}, or that is too large")
    # Only the columns that the object spans are made.
    left, above = divmod(runs[0], height)
    below = runs[-1] % height if len(runs) % 2 and len(runs) > 1 else None
    lengths = [above, *runs[1:]] if below is None else [above, *runs[1:-1], below]
    pixels = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return Mask.from_array(pixels.reshape(-1, height).T, (left, 0))


def _unpack_runs(text: str) -> list[int]:
    """Each letter holds five bits and a flag that more follow. Runs after the third are differences."""
    runs: list[int] = []
    value = bits = 0
    for letter in text:
        code = ord(letter) - ord("0")
        if not 0 <= code < 64 or bits > 30:
            raise InputError("its counts are not COCO's RLE")
        value, bits = value | (code & 0b11111) << bits, bits + 5
        if not code & 0b100000:
            signed = value - (1 << bits) if code & 0b10000 else value
            runs.append(signed + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    return runs
