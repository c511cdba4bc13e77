"""What analytics measures, on a frame: lines, zones, occupancy, turns, alarms and heat."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from math import dist
from typing import Literal

import numpy as np

from tracker.analytics.analytics import Analytics
from tracker.analytics.heat import HeatMap
from tracker.errors import unknown
from tracker.points import Points
from tracker.video import cv2
from tracker.video.canvas import Canvas, Colour, Point, polyline, tint
from tracker.video.drawing import draw_label, draw_labels, label_height
from tracker.video.shapes import line_width

LINE_COLOUR: Colour = (60, 210, 255)
ZONE_COLOUR: Colour = (240, 190, 80)
ALARM_COLOUR: Colour = (70, 70, 240)
_WHITE: Colour = (255, 255, 255)
_TINT = 0.18
_MOST_SMOOTHED = 20  # Smooth outlines take several times as long.
_MOST_TURNS = 6
_CROSS = np.array([(-1, 0), (1, 0), (0, 0), (0, -1), (0, 1)], np.int32)
_ARROW = np.array([(0, 0), (0, 1), (-0.28, 0.72), (0, 1), (0.28, 0.72)])  # along a line, and across it

HeatKind = Literal["standing", "passing"]
HEAT_UNITS: dict[HeatKind, str] = {"standing": "s", "passing": "passes"}
_HEAT_OPACITY = 0.75

Label = tuple[str, Point, Colour]


def draw_regions(image: Canvas, analytics: Analytics, mirrored: bool = False) -> None:
    """Draw on `image` itself. A line or a zone is red while it has an alarm."""
    style = cv2.LINE_AA if len(analytics.zones) + len(analytics.lines) <= _MOST_SMOOTHED else cv2.LINE_8
    raised = analytics.raised()
    alarms = [alarm for alarm in analytics.alarms if alarm.name in raised]
    labels = [
        *_draw_zones(image, analytics, {alarm.zone for alarm in alarms}, mirrored, style),
        *_draw_lines(image, analytics, {alarm.line for alarm in alarms}, mirrored, style),
    ]
    if analytics.ground:
        points = _pixels(analytics.ground.image, *image.shape[:2], mirrored)
        for cross in points[:, None] + label_height(image) // 2 * _CROSS:
            polyline(image, cross, False, _WHITE, line_width(image), cv2.LINE_8)
    notes = [*((f"Alarm: {name}", ALARM_COLOUR) for name in raised), *_totals(analytics)]
    labels += [(text, (0, row * label_height(image)), colour) for row, (text, colour) in enumerate(notes, 1)]
    draw_labels(image, labels)


def draw_line(image: Canvas, points: Points, colour: Colour = LINE_COLOUR, style: int = cv2.LINE_AA) -> Point:
    """The line, with an arrow that points "in" from its longest piece. Returns its highest point."""
    corners, width = _pixels(points, *image.shape[:2]), line_width(image)
    polyline(image, corners, False, colour, width, style)
    (x1, y1), (x2, y2) = piece = max(pairwise(corners.tolist()), key=lambda ends: dist(*ends))
    reach = 1.5 * label_height(image) / max(1, dist(*piece))
    axes = reach * np.array([(x2 - x1, y2 - y1), (y2 - y1, x1 - x2)])
    arrow = np.rint(_ARROW @ axes + ((x1 + x2) // 2, (y1 + y2) // 2)).astype(np.int32)
    polyline(image, arrow, False, colour, width, style)
    return _highest(corners)


def draw_heat(image: np.ndarray, heat: HeatMap, kind: HeatKind = "standing") -> None:
    """Colour `image` itself, from blue for a little to red for the most, where objects stand or pass."""
    if kind not in HEAT_UNITS:
        raise unknown("heat map", kind, HEAT_UNITS)
    cells, size = getattr(heat, kind).astype(np.float32), image.shape[1::-1]
    smooth = cv2.GaussianBlur(cells, (0, 0), 1)
    # By the square root, or one parked car would outshine every path.
    levels = cv2.resize(np.sqrt(smooth / (smooth.max() or 1)), size, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    colours = cv2.applyColorMap(cv2.convertScaleAbs(levels, alpha=255), cv2.COLORMAP_TURBO)
    opacity = np.minimum(3 * levels, _HEAT_OPACITY)
    image[:] = cv2.blendLinear(colours, image, opacity, 1 - opacity)
    most = f"{cells.max():,.{int(kind == 'standing')}f} {HEAT_UNITS[kind]}"
    draw_label(image, f"{kind.capitalize()}: up to {most} in one place", (0, 0), _WHITE, 1.4)


def mirror(points: Points) -> Points:
    """Left for right. The order is reversed too, which keeps a line's "in" side."""
    return tuple((1 - x, y) for x, y in reversed(points))


def _draw_zones(
    image: Canvas, analytics: Analytics, alarmed: set[str | None], mirrored: bool, style: int
) -> list[Label]:
    """A zone's label has how many are in it, and the longest stay."""
    labels, outlines, occupied = [], [], list[tuple[np.ndarray, Colour]]()
    for zone, stays in zip(analytics.zones, analytics.occupants().values(), strict=True):
        corners, longest = _pixels(zone.points, *image.shape[:2], mirrored), max(stays.values(), default=0)
        is_alarmed = zone.name in alarmed or (zone.dwell and longest >= zone.dwell)
        colour = ALARM_COLOUR if is_alarmed else ZONE_COLOUR
        outlines.append((corners, colour))
        occupied += outlines[-1:] if stays else ()
        text = f"{zone.name}  {len(stays)}" + (f" · {longest:.0f} s" if stays else "")
        labels.append((text, _highest(corners), colour))
    tint(image, occupied, _TINT)
    for corners, colour in outlines:
        polyline(image, corners, True, colour, line_width(image), style)
    return labels


def _draw_lines(
    image: Canvas, analytics: Analytics, alarmed: set[str | None], mirrored: bool, style: int
) -> list[Label]:
    labels = []
    for line, total in zip(analytics.lines, analytics.totals().values(), strict=True):
        colour = ALARM_COLOUR if line.name in alarmed else LINE_COLOUR
        corner = draw_line(image, mirror(line.points) if mirrored else line.points, colour, style)
        labels.append((f"{line.name}  in {total['in']} · out {total['out']}", corner, colour))
    return labels


def _totals(analytics: Analytics) -> Iterator[tuple[str, Colour]]:
    """Those that have no place in the picture: of each room, and of the commonest turns."""
    if analytics.rooms:
        occupancy = analytics.occupancy()
        yield from ((f"{room.name}  {occupancy[room.name]} inside", ZONE_COLOUR) for room in analytics.rooms)
    turns = sorted(analytics.turn_totals().most_common(_MOST_TURNS))
    yield from ((f"{turn}  {count}", LINE_COLOUR) for turn, count in turns)


def _highest(corners: np.ndarray) -> Point:
    y, x = min(corners[:, ::-1].tolist())
    return x, y


@lru_cache(maxsize=4096)
def _pixels(points: Points, height: int, width: int, mirrored: bool = False) -> np.ndarray:
    fractions = mirror(points) if mirrored else points
    return np.multiply(fractions, (width - 1, height - 1)).round().astype(np.int32)
