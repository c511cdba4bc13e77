"""Counts and speeds on real footage, beside its truth."""

import json

import numpy as np

from tracker import Pipeline, Tracker, open_video
from tracker.analytics import Analytics, Ground, Line
from tracker.detectors.replay import Replay
from tracker.formats.seqinfo import read_frame_size
from tracker.formats.sequences import read_sequences
from tracker.formats.tables.rows import NOT_GIVEN
from tracker.pipeline import Observation
from tracker.settings import load_settings

DOOR_HEIGHTS = 0.93, 0.95, 0.97
DOOR_TIMES = 7.3, 24.1, 52.0, 76.2, 94.0, 125.5  # When the rear foot passes; model-labelled.
VTEST_FPS = 10  # The video's own rate; its seqinfo.ini says 7.
BRNO_SIZE = np.array([1920, 1080])
CORNERS = np.array([(0.3, 0.3), (0.7, 0.3), (0.8, 0.8), (0.2, 0.8)])
CAR_METRES = 1.8, 1.5
SAME_CAR_SECONDS = 0.2


def door_crossings(shared, detector):
    """For lines near the bottom of one-by-one.mp4, over which six people walk in."""
    video = open_video(shared / "videos/one-by-one.mp4")
    people = {"detections": shared / f"data/{detector}/one-by-one.csv", "classes": "person"}
    lines = [f"{y}=0.1,{y},0.75,{y}" for y in DOOR_HEIGHTS]
    settings = load_settings(line=lines, **{} if detector == "motion" else people)
    pipeline = Pipeline.from_settings(settings, "door", video)
    events = [event for step in pipeline.run(video) for event in step.events] + pipeline.finish()
    return {y: [event for event in events if event.name == str(y)] for y in DOOR_HEIGHTS}


def vtest_crossings(shared, positions, by_looks=False):
    """For vertical lines: the crossings counted from its detections, and its truth's changes of side."""
    video = open_video(shared / "videos/vtest.avi") if by_looks else None
    return _upright_crossings(shared / "data/mot15/PETS09-S2L1", positions, VTEST_FPS, video)


def share_counted(folder):
    counted, true = _upright_crossings(folder, np.arange(1, 50) / 50)
    return counted.sum() / true.sum()


def _upright_crossings(folder, positions, fps=None, video=None):
    (clip,), size = read_sequences(folder, fps), read_frame_size(folder)
    analytics = Analytics([Line(str(x), (x, 0, x, 1)) for x in positions])
    replay = Replay(clip.table, {})
    pipeline = Pipeline(replay, Tracker(fps=clip.fps), analytics=analytics)
    plain = (Observation(index, index / clip.fps, size, replay.at(index)) for index in range(clip.length))
    for seen in map(pipeline.observe, video) if video else plain:
        pipeline.advance(seen)
    pipeline.finish()
    truth = clip.truth.select(clip.truth.classes == NOT_GIVEN)  # People, those who are not scored too.
    truth = truth.select(np.lexsort((truth.frames, truth.ids)))
    sides = truth.boxes[:, ::2].mean(axis=1, keepdims=True) > np.multiply(positions, size[0])
    changes = (sides[1:] != sides[:-1])[np.diff(truth.ids) == 0].sum(axis=0)
    return np.array([total.total() for total in analytics.totals().values()]), changes


def speed_errors(folder):
    """In km/h, for each car that has one crossing of line 0 at the lidar's time."""
    calibration = json.loads((folder / "calibration.json").read_text())
    crossings = np.array(
        [(event.time, event.speed_kmh or np.nan) for event in _brno_crossings(folder, calibration)]
    )
    cars = np.genfromtxt(folder / "gt/speeds.txt", delimiter=",", names=True)
    cars = cars[(cars["valid"] == 1) & (cars["last_line"] == 0)]
    is_near = abs(cars["last_time_s"][:, None] - crossings[:, 0]) < SAME_CAR_SECONDS
    is_matched = is_near.sum(axis=1) == 1
    return crossings[is_near.argmax(axis=1), 1][is_matched] - cars["kmh"][is_matched]


def _brno_crossings(folder, calibration):
    """Boxes of a car's size stand on the given points, and the frame cuts them."""

    def to_metres(pixels):
        mapped = np.c_[pixels, np.ones(len(pixels))] @ np.transpose(calibration["image_to_metres"])
        return mapped[:, :2] / mapped[:, 2:]

    points = np.loadtxt(folder / "det/points.txt", delimiter=",", skiprows=1)
    points = points[points[:, 0].argsort()]
    frames, feet = points[:, 0].astype(int), points[:, 2:]
    width, height = np.outer(
        CAR_METRES, 1 / np.hypot(*(to_metres(feet + np.array([1, 0])) - to_metres(feet)).T)
    )
    boxes = np.c_[feet[:, 0] - width / 2, feet[:, 1] - height, feet[:, 0] + width / 2, feet[:, 1]]
    boxes = boxes.clip(0, np.tile(BRNO_SIZE, 2))
    a, b, c = calibration["measurement_lines"][0]
    line = Line("0", [(x, -(a * x * BRNO_SIZE[0] + c) / b / BRNO_SIZE[1]) for x in (0, 1)])
    fps = calibration["fps"]
    tracker, analytics = (
        Tracker(fps=fps),
        Analytics([line], ground=Ground(CORNERS, to_metres(CORNERS * BRNO_SIZE))),
    )
    starts = frames.searchsorted(np.arange(frames[-1] + 2))
    for frame in range(frames[0], frames[-1] + 1):
        tracks = tracker.update(boxes[starts[frame] : starts[frame + 1]])
        yield from (
            event for event in analytics.update(tracks, frame / fps, BRNO_SIZE) if event.type == "crossed"
        )
