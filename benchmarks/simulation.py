"""Generated footage, for what the real sets lack: fixed traffic cameras, weak detectors, huge crowds.

Truth is rows of `frame, x1, y1, x2, y2, id`, and detections are rows of `frame, x1, y1, x2, y2, score`.
"""

import numpy as np

WIDTH, HEIGHT = 1280, 720


def crowd(objects: int, frames: int, seed: int = 0, with_ids: bool = False) -> list[np.ndarray]:
    """Each frame's (N, 5) detections of walkers at 30 fps. The field grows so that their density stays."""
    random = np.random.default_rng(seed)
    field = np.array([1920, 1080]) * np.sqrt(objects / 100)
    start, velocity = random.uniform(0, field, (objects, 2)), random.normal(0, 1.5, (objects, 2))
    size = random.uniform(25, 50, (objects, 1)) * [1, 2.4]
    scenes = []
    for frame in range(frames):
        corner = start + frame * velocity
        boxes = np.hstack([corner, corner + size]) + random.normal(0, 1, (objects, 4))
        rows = np.column_stack([boxes, random.beta(12, 2, objects), np.arange(objects)][: 2 + with_ids])
        scenes.append(random.permutation(rows[random.random(objects) > 0.03]))
    return scenes


def traffic(seed: int, fps: float, seconds: float) -> np.ndarray:
    """A road seen from a pole: four lanes, a traffic light, parked cars and walkers on both sides."""
    random = np.random.default_rng(seed)
    times = np.arange(int(seconds * fps)) / fps
    paths = []  # metres along the road at each time, metres across it, and length, width and height
    for across in (-5.2, -1.8, 1.8, 5.2):
        for along in _lane(random, times):
            scale = random.choice([1, 1.2, 1.9], p=[0.8, 0.13, 0.07])
            paths.append(
                (along * np.sign(across), across + random.normal(0, 0.2), np.array([4.3, 1.8, 1.5]) * scale)
            )
    for along in np.arange(-20, 45, 6.0):
        paths += [
            (np.full_like(times, along), side, np.array([4.3, 1.8, 1.5]))
            for side in (-8.5, 8.5)
            if random.random() < 0.45
        ]
    for _ in range(6):
        along = random.uniform(-25, 40) + random.choice([-1, 1]) * random.uniform(1, 1.7) * times
        paths.append((along, random.choice([-1, 1]) * random.uniform(10.5, 12), np.array([0.5, 0.5, 1.7])))
    view = random.uniform(0, 1.3), random.uniform(7, 16)
    rows = []
    for identity, (along, across, size) in enumerate(paths, 1):
        boxes = _project(along, across, size, *view)
        clipped = np.clip(boxes, 0, [WIDTH, HEIGHT, WIDTH, HEIGHT])
        seen = np.flatnonzero((_areas(clipped) > 0.3 * _areas(boxes)) & (_areas(clipped) > 120))
        rows.append(np.column_stack([seen + 1, clipped[seen], np.full(len(seen), identity)]))
    truth = np.vstack(rows)
    return truth[np.argsort(truth[:, 0], kind="stable")]


def detect(
    truth: np.ndarray, fps: float, seed: int, skill: float, top_score: float, threshold: float
) -> np.ndarray:
    """What a detector might give. Small and hidden objects score low, errors persist, and clutter flickers.

    `skill` is the log-odds of a clear object's score: about 2.5 for a good detector and 0 for a weak one.
    """
    random = np.random.default_rng(seed)
    frames, boxes = truth[:, 0], truth[:, 1:5]
    objects = np.unique(truth[:, 5], return_inverse=True)[1]
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    hidden = np.concatenate(
        [_hidden_shares(part) for part in np.split(boxes, np.flatnonzero(np.diff(frames)) + 1)]
    )
    wander = _slow_noise(random, objects, frames / fps)
    odds = skill + 0.4 * np.log(_areas(boxes) / np.median(_areas(boxes))).clip(-3, 1.5) - 4.5 * hidden**2
    odds += (
        random.normal(0, 0.45, objects.max() + 1)[objects]
        + 0.5 * wander[:, 4]
        + random.normal(0, 0.35, len(odds))
    )
    scores = 1 / (1 + np.exp(-odds))
    errors = (0.7 * wander[:, :4] + random.normal(0, 0.7, boxes.shape)) * (0.02 + 0.07 * (1 - scores))[
        :, None
    ]
    found = np.column_stack([frames, boxes + errors * sides, scores])
    found = found[(hidden < 0.85) & (random.random(len(found)) > 0.02 + 0.12 * (1 - scores))]
    rows = with_false_boxes(found, 0.06, seed)
    rows[:, 5] *= top_score
    return rows[rows[:, 5] >= threshold]


def with_false_boxes(detections: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Add this share of doubles of real boxes, and as many from clutter that keeps its place."""
    random = np.random.default_rng(seed)
    count = int(share * len(detections))
    doubles = detections[random.integers(len(detections), size=count)]
    doubles[:, 1:5] += random.normal(0, 0.17, (count, 4)) * np.tile(doubles[:, 3:5] - doubles[:, 1:3], 2)
    doubles[:, 5] *= random.uniform(0.15, 0.75, count)
    spots = detections[random.integers(len(detections), size=40)]
    spots[:, 1:5] += np.tile(random.normal(0, 1.5, (40, 2)) * (spots[:, 3:5] - spots[:, 1:3]), 2)
    clutter = spots[random.integers(40, size=count)]
    clutter[:, 0] = random.choice(detections[:, 0], count)
    clutter[:, 1:5] += random.normal(0, 0.05, (count, 4)) * np.tile(clutter[:, 3:5] - clutter[:, 1:3], 2)
    clutter[:, 5] = np.quantile(detections[:, 5], 0.8) * random.beta(2, 4, count)
    rows = np.vstack([detections, doubles, clutter])
    rows = rows[(rows[:, 3:5] > rows[:, 1:3]).all(axis=1)]
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _lane(random: np.random.Generator, times: np.ndarray) -> np.ndarray:
    """(cars, times) positions of cars that keep their distance and stop at a red light."""
    cruise, phase = random.uniform(8, 20), random.uniform(0, 30)
    along = 60 - np.cumsum(random.uniform(1.2, 6, int(times[-1] / 2) + 8)) * cruise
    speed, history = np.full(len(along), cruise), []
    for time in times:
        room = np.append(np.inf, -np.diff(along)) - 9
        if (time + phase) % 30 < 9:
            room = np.where(-along > speed**2 / 12, np.minimum(room, -along - 1), room)
        wanted = np.minimum(cruise, np.sqrt(6 * room.clip(0)))
        speed = speed + (wanted - speed).clip(-7 * times[1], 2.5 * times[1])
        along = along + speed * times[1]
        history.append(along)
    return np.transpose(history)


def _project(along: np.ndarray, across: float, size: np.ndarray, yaw: float, pole: float) -> np.ndarray:
    """(times, 4) image boxes of a cuboid on the ground; empty where it is out of range."""
    offsets = np.array([[a, b, c] for a in (-0.5, 0.5) for b in (-0.5, 0.5) for c in (0, 1)]) * size
    road, side, up = along[:, None] + offsets[:, 0], across + offsets[:, 1], offsets[:, 2] - pole
    right, ahead = side * np.cos(yaw) + road * np.sin(yaw), 30 + road * np.cos(yaw) - side * np.sin(yaw)
    tilt = np.arctan2(pole, 30)
    depth = np.maximum(ahead * np.cos(tilt) - up * np.sin(tilt), 1)
    x = WIDTH / 2 + 1000 * right / depth
    y = HEIGHT / 2 - 1000 * (ahead * np.sin(tilt) + up * np.cos(tilt)) / depth
    in_range = (depth.min(axis=1) > 3) & (abs(along) < 70)
    return np.column_stack([x.min(axis=1), y.min(axis=1), x.max(axis=1), y.max(axis=1)]) * in_range[:, None]


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1)


def _hidden_shares(boxes: np.ndarray) -> np.ndarray:
    """How much of each box the nearer ones cover, where nearer means a lower bottom edge."""
    a, b = boxes[:, None], boxes[None]
    shared = _areas(
        np.concatenate([np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])], axis=-1)
    )
    return (shared * (b[..., 3] > a[..., 3])).max(axis=1) / _areas(boxes)


def _slow_noise(random: np.random.Generator, objects: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(rows, 5) of unit variance that drifts over about a second, for each object on its own."""
    pace = random.uniform(0.5, 7, (objects.max() + 1, 5, 3))[objects]
    phase = random.uniform(0, 7, (objects.max() + 1, 5, 3))[objects]
    return np.sin(pace * times[:, None, None] + phase).sum(axis=2) / np.sqrt(1.5)
