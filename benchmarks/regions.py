"""Analytics for one frame of tracks, beside supervision's `LineZone` and `PolygonZone`; its memory over a
million frames; and its counts and speeds beside the truth.

    python benchmarks/regions.py [time] [memory] [counts] [speeds]
"""

import resource
import sys
from itertools import count, cycle
from pathlib import Path

import numpy as np
from timing import duration, measure, print_table

from tracker import Tracks
from tracker.analytics import Alarm, Analytics, Ground, HeatMap, Line, Room, Zone

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
from tests.analytics.footage import door_crossings, share_counted, speed_errors, vtest_crossings  # noqa: E402

SHARED = ROOT.parent / "shared"
CROWDS = "mot20/MOT20-01", "mot17/MOT17-04"
SIZE, FPS = (1920, 1080), 30
GROUND = Ground([(0.3, 0), (0.7, 0), (1, 1), (0, 1)], [(0, 30), (20, 30), (20, 0), (0, 0)])


def walks(count, random):
    """Boxes of people who walk for 50 frames and come back."""
    feet = random.random((count, 2)) * SIZE + np.arange(50)[:, None, None] * random.normal(0, 3, (count, 2))
    boxes = np.concatenate([feet - (20, 100), feet + np.array([20, 0])], axis=2)
    return [*boxes, *boxes[::-1]]


def regions(line_count, zone_count, random):
    hexagon = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(6) * np.pi / 3]) / 10
    zones = [Zone(str(number), hexagon + random.uniform(0.1, 0.9, 2)) for number in range(zone_count)]
    return [Line(str(number), random.random(4)) for number in range(line_count)], zones


def with_everything(lines, zones):
    alarms = [
        Alarm("crowd", zone="0", over=3, seconds=5),
        Alarm("wrong way", line="0", direction="out"),
        Alarm("too fast", speed_kmh=30),
    ]
    rooms = [Room("room", "0")]
    return Analytics(lines, zones, ground=GROUND, rooms=rooms, alarms=alarms, turns=True, heat=HeatMap())


def time_row(track_count, line_count, zone_count):
    import supervision as sv

    random = np.random.default_rng(0)
    frames, ids, zeros = walks(track_count, random), np.arange(1, track_count + 1), np.zeros(track_count)
    lines, zones = regions(line_count, zone_count, random)

    def ours(analytics):
        tracks = cycle([Tracks.from_rows(np.c_[boxes, ids, zeros, zeros, zeros]) for boxes in frames])
        times = count(0, 1 / FPS)
        return lambda: analytics.update(next(tracks), next(times), SIZE)

    feet = [sv.Position.BOTTOM_CENTER]
    detections = cycle([sv.Detections(boxes, class_id=0 * ids, tracker_id=ids) for boxes in frames])
    ends = [[sv.Point(*point) for point in np.multiply(line.points, SIZE)] for line in lines]
    triggers = [sv.LineZone(*points, triggering_anchors=feet) for points in ends]
    triggers += [sv.PolygonZone(np.multiply(zone.points, SIZE).astype(int), feet) for zone in zones]

    def peer():
        frame = next(detections)
        for region in triggers:
            region.trigger(frame)

    contenders = {"plain": ours(Analytics(lines, zones)), "all": ours(with_everything(lines, zones))}
    seconds = measure(contenders | {"peer": peer})
    ratio = f"{seconds['peer'] / seconds['all']:.1f}x"
    return [track_count, line_count, zone_count, *map(duration, seconds.values()), ratio]


def print_time():
    header = ["Tracks", "Lines", "Zones", "Those alone", "Everything on", "supervision", "Faster by"]
    cases = (5, 1, 1), (20, 2, 2), (200, 1, 100), (200, 100, 1), (2000, 10, 1000)
    print_table("Analytics, per frame", header, (time_row(*case) for case in cases))


def memory_rows():
    """Five tracks at a time, each of which crosses the frame in 50 frames."""
    lines = [Line("0", (0.3, 0, 0.3, 1)), Line("1", (0.7, 0, 0.7, 1))]
    analytics, events = with_everything(lines, [Zone("0", (0.1, 0, 0.9, 0, 0.9, 1, 0.1, 1), dwell=1)]), 0
    for frame in range(1_000_001):
        walkers = [divmod(frame + 10 * lane, 50) for lane in range(5)]
        rows = [
            (36 * step, 200 * lane, 36 * step + 60, 200 * lane + 150, 1 + 5 * turn + lane, 0.9, 0, lane)
            for lane, (turn, step) in enumerate(walkers)
        ]
        ended = [row[4] for row, (_, step) in zip(rows, walkers, strict=True) if step == 49]
        events += len(analytics.update(Tracks.from_rows(rows, ended), frame / FPS, SIZE))
        if frame in (1000, 100_000, 1_000_000):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            yield [f"{number:,}" for number in (frame, events, sys.getallocatedblocks(), peak)]


def print_memory():
    header = ["Frames", "Events", "Python's blocks", "Peak resident size"]
    print_table("Memory, with everything on", header, memory_rows())


def print_counts():
    rows = (
        (detector, y, " ".join(f"{event.direction} {event.time:.1f}" for event in events))
        for detector in ("motion", "yolox-nano")
        for y, events in door_crossings(SHARED, detector).items()
    )
    print_table("Door lines on one-by-one.mp4", ["Detector", "y", "Crossings"], rows)
    positions = np.arange(1, 50) / 50
    for by_looks in False, True:
        counted, true = vtest_crossings(SHARED, positions, by_looks)
        is_off = abs(counted - true) > np.maximum(true / 10, 1)
        how = "as `tracker run` counts" if by_looks else "from boxes alone"
        title = f"Upright lines on vtest.avi, {how}: {49 - is_off.sum()} of 49 are within 10% or one, but not"
        rows = zip(positions[is_off], counted[is_off], true[is_off], strict=True)
        print_table(title, ["x", "Counted", "Truth"], rows)
    rows = ((name, f"{share_counted(SHARED / 'data' / name):.0%}") for name in CROWDS)
    print_table("Upright lines in crowds", ["Sequence", "Of the truth's crossings"], rows)


def print_speeds():
    cameras = {folder.name: speed_errors(folder) for folder in sorted(SHARED.glob("data/brno/*"))}
    rows = (
        (name, len(errors), f"{np.median(abs(errors)):.2f}", f"{np.percentile(abs(errors), 95):.2f}")
        for name, errors in cameras.items()
    )
    print_table("Speeds against lidar, in km/h", ["Camera", "Cars", "Median error", "95th percentile"], rows)


if __name__ == "__main__":
    parts = {"memory": print_memory, "time": print_time, "counts": print_counts, "speeds": print_speeds}
    for part in sys.argv[1:] or parts:
        parts[part]()
