"""Lines and zones for one frame of tracks, beside supervision's `LineZone` and `PolygonZone`,
and the crossings counted on vtest.avi beside those of its ground truth."""

import sys
from itertools import cycle
from pathlib import Path

import numpy as np
import supervision as sv
from timing import against_fastest_peer, duration, measure, print_table

from tracker import Tracks
from tracker.analytics import Analytics, Line, Zone
from tracker.analytics.drawing import draw_regions

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.analytics.vtest import vtest_crossings

SIZE = np.array([1920, 1080])
FEET = [sv.Position.BOTTOM_CENTER]


def walks(count, random):
    """Boxes of people who walk for 50 frames and come back."""
    feet = random.random((count, 2)) * SIZE + np.arange(50)[:, None, None] * random.normal(0, 3, (count, 2))
    boxes = np.concatenate([feet - (20, 100), feet + np.array([20, 0])], axis=2)
    return [*boxes, *boxes[::-1]]


def row(track_count, line_count, zone_count):
    random = np.random.default_rng(0)
    frames, ids, zeros = walks(track_count, random), np.arange(1, track_count + 1), np.zeros(track_count)
    hexagon = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(6) * np.pi / 3]) / 10
    zones = [Zone(str(number), hexagon + random.uniform(0.1, 0.9, 2)) for number in range(zone_count)]
    lines = [Line(str(number), random.random(4)) for number in range(line_count)]

    analytics, size = Analytics(lines, zones), tuple(SIZE.tolist())
    tracks = cycle([Tracks.from_rows(np.c_[boxes, ids, zeros, zeros, zeros]) for boxes in frames])
    detections = cycle([sv.Detections(boxes, class_id=0 * ids, tracker_id=ids) for boxes in frames])
    ends = [[sv.Point(*point) for point in line.points * SIZE] for line in lines]
    triggers = [sv.LineZone(*points, triggering_anchors=FEET) for points in ends]
    triggers += [sv.PolygonZone((zone.points * SIZE).astype(int), FEET) for zone in zones]

    def peer():
        frame = next(detections)
        for region in triggers:
            region.trigger(frame)

    seconds = measure({"tracker": lambda: analytics.update(next(tracks), 0, size), "supervision": peer})
    image = np.zeros((*SIZE[::-1], 3), np.uint8)
    drawing = measure({"draw": lambda: draw_regions(image, analytics)})["draw"]
    return [track_count, line_count, zone_count, *against_fastest_peer(seconds), duration(drawing)]


if __name__ == "__main__":
    header = ["Tracks", "Lines", "Zones", "tracker", "Peer", "Its time", "Faster by", "Drawing at 1080p"]
    cases = (5, 1, 1), (200, 0, 100), (200, 100, 0), (2000, 10, 1000)
    print_table("Lines and zones, per frame", header, (row(*case) for case in cases))
    positions = (np.arange(1, 50) / 50).tolist()
    counted, true = vtest_crossings(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"), positions)
    rows = [
        (x, ours, theirs, "yes" if abs(ours - theirs) <= theirs / 10 else "no")
        for x, ours, theirs in zip(positions, counted, true, strict=True)
    ]
    print_table("Crossings of vertical lines on vtest.avi", ["x", "Counted", "Truth", "Within 10%"], rows)
