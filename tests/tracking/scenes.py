"""Small made-up scenes, and ways to read what a tracker made of them."""

import numpy as np

PERSON, CAR, TRUCK = 0, 2, 7


def box(x, y=200, width=40, height=100, score=0.9, label=PERSON):
    return [x, y, x + width, y + height, score, label]


def jittered(row, share, random):
    sides = np.tile(np.subtract(row[2:4], row[:2]), 2)
    return [*(row[:4] + random.normal(0, share, 4) * sides), *row[4:]]


def busy_street(frames=120, objects=25, seed=0):
    """Each frame's (N, 6) detections: people come, cross, get missed and go, among false boxes."""
    random = np.random.default_rng(seed)
    start, velocity = random.uniform(0, [1500, 700], (objects, 2)), random.normal(0, 3, (objects, 2))
    size = random.uniform(30, 70, (objects, 1)) * [1, 2.4]
    arrives = random.uniform(-0.5, 0.7, objects) * frames
    scene = []
    for frame in range(frames):
        corner = start + frame * velocity
        boxes = np.hstack([corner, corner + size]) + random.normal(0, 1.5, (objects, 4))
        rows = np.column_stack([boxes, random.beta(8, 2, objects), np.arange(objects) % 2])
        seen = (arrives <= frame) & (frame < arrives + 0.7 * frames) & (random.random(objects) > 0.1)
        false = box(*random.uniform(0, [1500, 700]), score=random.uniform(0.05, 0.6))
        scene.append(random.permutation(np.vstack([rows[seen], false])))
    return scene


def tables(tracker, scene):
    return [np.asarray(tracker.update(rows)).tolist() for rows in scene]


def as_rows(scene):
    """Frames of boxes as the rows that `track_sequence` takes."""
    return np.array([[frame, *row] for frame, rows in enumerate(scene) for row in rows])


def ids_by_object(tracker, scene, times=None):
    """For frames given as {name: row}, each name's ids in order, with 0 where it had none."""
    ids = {}
    for frame, objects in enumerate(scene):
        tracks = tracker.update(list(objects.values()), None if times is None else times[frame])
        given = dict(zip(tracks.detection_index.tolist(), tracks.ids.tolist(), strict=True))
        for row, name in enumerate(objects):
            ids.setdefault(name, []).append(given.get(row, 0))
    return ids


def only_id(ids, warm_up=3):
    """The one id that an object kept from its first frames on."""
    assert set(ids[warm_up:]) == set(ids) - {0} and len(set(ids[warm_up:])) == 1, ids
    return ids[-1]
