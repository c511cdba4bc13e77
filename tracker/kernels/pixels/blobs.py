"""Changed pixels to blobs, by runs along the rows. Objects are told from shade, light, leaves and ghosts."""

import numpy as np

from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.pixels.background import DOUBTFUL, FREE, TOLERANCE, Background
from tracker.kernels.records import Record, X, Y, record

SHARP_LEVELS, SHARP_OUTLINE, SHARP_IN_GREY = 16.0, 0.7, 0.3
BRIDGE, SIDEWAYS = 2, 1  # Runs this many rows or columns apart are one blob.
SMALLEST_AREA = 22
SHADE_SHARE = 0.2  # Shaded rows at a blob's foot are its shadow, up to this share of its height.
SURE_CHANGE, SURE_AREA, SURE_THICKNESS = 3.0, 60.0, 6.0
CALM_FILL, FILL_PER_LEVEL, RESTLESS_FILL = 0.3, 0.06, 0.65  # The share of its box that a sure blob fills.
NONE = -1

RUN = record("", "y start end shaded_start shaded_end root blob is_shade")
# Sums over its pixels, sums over its runs' ends, and verdicts. `core_` corners leave out the shadow below.
BLOB = record(
    "area change deviation ends sharpness picture_edge scene_edge quality presence",
    "owner tenants cover",
    "low high core_low core_high",
)


@inlined
def area(box: Record) -> float:
    return (box.high[X] - box.low[X]) * (box.high[Y] - box.low[Y])


@subroutine
def vote(changes: np.ndarray, masks: np.ndarray, sums: np.ndarray) -> None:
    """A pixel has changed if it has, and so have the 3x3 around it on average, none counting for over two."""
    (_, height, width), most = changes.shape, np.uint8(2 * TOLERANCE)
    for plane in range(2):
        for y in range(height):
            above, row = changes[plane, max(y - 1, 0)], changes[plane, y]
            below = changes[plane, min(y + 1, height - 1)]
            for x in range(width):
                sums[x + 1] = min(above[x], most) + min(row[x], most) + min(below[x], most)
            sums[0], sums[width + 1] = sums[1], sums[width]
            for x in range(width):
                votes = np.int16(np.int16(sums[x]) + sums[x + 1] + sums[x + 2])
                masks[plane, y, x] = (votes > 9 * TOLERANCE) & (row[x] >= TOLERANCE)


@subroutine
def _edges(scene: Background, picture: np.ndarray, y: int, x: int) -> tuple[float, float, float]:
    """Across a pixel's left side: the step that no change of light explains, the picture's, the scene's."""
    left, right = max(x - 2, 0), min(x + 1, picture.shape[2] - 1)
    now_left, now_right = np.float64(picture[0, y, left]), np.float64(picture[0, y, right])
    was_left, was_right = scene.expected[y, left], scene.expected[y, right]
    novel = abs(now_left * was_right - now_right * was_left) / max(was_left, was_right)
    in_picture, in_scene = abs(now_left - now_right), np.float64(abs(was_left - was_right))
    for plane in range(1, 3):
        now = np.float64(picture[plane, y, left]) - picture[plane, y, right]
        was = scene.exposure[0] * (scene.mean[plane, y, left] - scene.mean[plane, y, right])
        novel, in_picture, in_scene = novel + abs(now - was), in_picture + abs(now), in_scene + abs(was)
    return float(novel), float(in_picture), float(in_scene)


@subroutine
def _root(runs: np.ndarray, index: int) -> int:
    while runs[index].root != index:
        runs[index].root = runs[runs[index].root].root
        index = runs[index].root
    return index


@subroutine
def find_runs(
    scene: Background,
    picture: np.ndarray,
    masks: np.ndarray,
    words: np.ndarray,
    runs: np.ndarray,
    lighting: float,
    is_grey: bool,
) -> int:
    """Runs of changed pixels less their shadows, each linked to those that it touches. Gives their number."""
    count, (height, width) = 0, scene.cover.shape
    sharp = SHARP_LEVELS * lighting * (SHARP_IN_GREY if is_grey else 1.0)
    for y in range(height):
        changed, solid, end = masks[0, y], masks[1, y], 0
        while count < len(runs):
            start = end
            while start < width and not changed[start]:
                start += 1 if words[y, start >> 3] else 8 - (start & 7)
            if start >= width:
                break
            first, last, end = width, 0, start
            while end < width and changed[end]:
                if solid[end]:
                    first, last = min(first, end), end + 1
                end += 1
            is_shade = first >= last
            # A sharp shadow with nothing beside it to cast it is a grey object. Without colour, any may be.
            if is_shade or is_grey:
                first = start if start == 0 or _edges(scene, picture, y, start)[0] >= sharp else first
                last = end if end == width or _edges(scene, picture, y, end)[0] >= sharp else last
            if first < last:
                run = runs[count]
                run.y, run.start, run.end, run.shaded_start, run.shaded_end = y, first, last, start, end
                run.root, run.blob, run.is_shade = count, 0, is_shade
                _link(runs, count)
                count += 1
    return count


@inlined
def _link(runs: np.ndarray, index: int) -> None:
    run = runs[index]
    for other in range(index - 1, -1, -1):
        if runs[other].y < run.y - 1 - BRIDGE:
            break
        if runs[other].start <= run.end + SIDEWAYS and run.start <= runs[other].end + SIDEWAYS:
            one, two = _root(runs, other), _root(runs, index)
            runs[max(one, two)].root = min(one, two)


@subroutine
def gather(scene: Background, picture: np.ndarray, runs: np.ndarray, blobs: np.ndarray) -> int:
    """Sum the runs into as many blobs as there is room for, and give their number. The last blob is blank."""
    count = 0
    for index in range(len(runs)):  # A root comes first among its runs, and holds their area for now.
        runs[_root(runs, index)].blob += runs[index].end - runs[index].start
    for index in range(len(runs)):
        run = runs[index]
        if run.root != index:
            run.blob = runs[_root(runs, index)].blob
        elif run.blob < SMALLEST_AREA or count == len(blobs) - 1:
            run.blob = NONE
        else:
            blobs[count], run.blob = blobs[-1], count
            blobs[count].low[X], blobs[count].low[Y], count = run.start, run.y, count + 1
        if run.blob != NONE:
            _add(blobs[run.blob], run, scene, picture)
    return count


@inlined
def _add(blob: Record, run: Record, scene: Background, picture: np.ndarray) -> None:
    blob.low[X], blob.high[X] = min(blob.low[X], run.start), max(blob.high[X], run.end)
    blob.high[Y], blob.area = run.y + 1, blob.area + run.end - run.start
    if not run.is_shade:
        blob.core_low[X], blob.core_high[X], blob.core_high[Y] = blob.low[X], blob.high[X], blob.high[Y]
    change = deviation = 0.0
    for x in range(run.start, run.end):
        change, deviation = change + scene.changes[0, run.y, x], deviation + scene.deviation[0, run.y, x]
    blob.change, blob.deviation = blob.change + change / TOLERANCE, blob.deviation + deviation
    for x in (run.start, run.end):
        if 0 < x < picture.shape[2]:
            novel, in_picture, in_scene = _edges(scene, picture, run.y, x)
            blob.ends, blob.sharpness = blob.ends + 1, blob.sharpness + novel
            blob.picture_edge, blob.scene_edge = blob.picture_edge + in_picture, blob.scene_edge + in_scene


@inlined
def judge(blob: Record, lighting: float) -> None:
    """`quality` is from 0 to 1. `presence` is below 0 if the outline is the scene's: something has gone."""
    if blob.high[Y] - blob.core_high[Y] < SHADE_SHARE * (blob.high[Y] - blob.low[Y]):
        blob.low[X], blob.high[X], blob.high[Y] = blob.core_low[X], blob.core_high[X], blob.core_high[Y]
    blob.owner, blob.cover = NONE, FREE
    blob.presence = (blob.picture_edge - blob.scene_edge) / (blob.picture_edge + blob.scene_edge + 1)
    if blob.sharpness >= SHARP_OUTLINE * SHARP_LEVELS * lighting * blob.ends:  # Light has soft edges.
        # Leaves are faint and ragged, and rain is thin.
        strength = min(max((blob.change / blob.area - 1) / (SURE_CHANGE - 1), 0.05), 1.0)
        thickness = blob.area / max(blob.high[X] - blob.low[X], blob.high[Y] - blob.low[Y])
        sure_fill = min(CALM_FILL + FILL_PER_LEVEL * blob.deviation / blob.area, RESTLESS_FILL)
        bulk = min(blob.area / SURE_AREA, 1.0) * min(thickness / SURE_THICKNESS, 1.0)
        blob.quality, blob.cover = strength * bulk * min(blob.area / area(blob) / sure_fill, 1.0), DOUBTFUL
