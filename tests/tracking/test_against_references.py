"""The engine beside slow, obvious versions of what it does."""

# ruff: noqa: B023 (each lambda is used before its loop goes on)

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from tests.tracking.scenes import box, busy_street, jittered, tables
from tracker import Tracker
from tracker.tracking.chains import Chains, links_of


class TextbookFilter:
    """The 8x8 Kalman filter on centre and size, with the classic presets' noise."""

    def __init__(self, corners):
        self.state = np.append(self.measure(corners), np.zeros(4))
        self.covariance = np.diag(np.append(0.1 * self.sides, 1.9 * self.sides) ** 2)

    @staticmethod
    def measure(corners):
        return np.append(np.add(corners[:2], corners[2:4]) / 2, np.subtract(corners[2:4], corners[:2]))

    @property
    def sides(self):
        return np.tile(self.state[2:4], 2)

    @property
    def corners(self):
        return np.append(self.state[:2] - self.state[2:4] / 2, self.state[:2] + self.state[2:4] / 2)

    def predict(self, t):
        block = 1.03**2 * np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]]) + [[0.27**2 * t, 0], [0, 0]]
        noise, move = np.kron(block, np.diag(self.sides**2)), np.kron([[1, t], [0, 1]], np.eye(4))
        self.state, self.covariance = move @ self.state, move @ self.covariance @ move.T + noise

    def correct(self, corners):
        measured, observe = self.measure(corners), np.eye(4, 8)
        error = np.diag((0.05 * np.tile(measured[2:], 2)) ** 2)
        gain = self.covariance @ observe.T @ np.linalg.inv(observe @ self.covariance @ observe.T + error)
        self.state = self.state + gain @ (measured - observe @ self.state)
        self.covariance = (np.eye(8) - gain @ observe) @ self.covariance


def overlap(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def best_pairs(tracks, columns, worth):
    """{track: column} with the highest total worth."""
    gains = np.array([[max(worth(t, c), 0) for c in columns] for t in tracks]).reshape(
        len(tracks), len(columns)
    )
    return {
        tracks[r]: columns[c] for r, c in zip(*linear_sum_assignment(-gains), strict=True) if gains[r, c] > 0
    }


def test_four_small_filters_equal_the_large_one():
    random, tracker, time = np.random.default_rng(0), Tracker("sort"), 0.0
    reference = TextbookFilter(box(0))
    tracker.update([box(0)], time)
    for step in random.uniform(0, 0.1, 100):
        time += step
        seen = jittered(box(50 * time, width=40 + 5 * time), 0.04, random)
        reference.predict(step)
        assert tracker.predict(time).boxes[0] == pytest.approx(reference.corners)
        reference.correct(seen)
        assert tracker.update([seen], time).boxes[0] == pytest.approx(reference.corners)


@pytest.mark.parametrize("objects", [10, 120])
def test_iou_preset_equals_matching_last_boxes(objects):
    scene, last, given = busy_street(25, objects), {}, 0
    for rows, table in zip(scene, tables(Tracker("iou"), scene), strict=True):
        usable = [index for index, row in enumerate(rows) if row[4] >= 0.3]
        pairs = best_pairs(list(last), usable, lambda t, c: overlap(last[t], rows[c]) - 0.3)
        for column in sorted(set(usable) - set(pairs.values())):
            given += 1
            pairs[given] = column
        last = {track: rows[column] for track, column in pairs.items()}
        assert {row[4]: row[7] for row in table} == pairs


def test_bytetrack_preset_equals_three_rounds_of_matching():
    """The expected boxes are the tracker's own, which are checked above; unconfirmed tracks stand still."""
    tracker, tentative = Tracker("bytetrack"), []
    scene = busy_street(60, 90)
    tracker.update(scene[0], 0)
    for frame, rows in enumerate(scene[1:], 1):
        recent = tracker.predict(frame / 30)
        lost = tracker.lost.ids.tolist()
        expected = dict(zip(recent.ids.tolist(), recent.boxes, strict=True))
        ahead = tracker.lost.boxes + np.tile(tracker.lost.velocities, 2) / 30
        expected |= dict(zip(lost, ahead, strict=True))
        strong, weak = (
            np.flatnonzero(m).tolist() for m in (rows[:, 4] >= 0.6, (rows[:, 4] >= 0.1) & (rows[:, 4] < 0.6))
        )
        pairs = best_pairs(
            list(expected), strong, lambda t, c: overlap(expected[t], rows[c]) * rows[c, 4] - 0.2
        )
        waiting = [track for track in recent.ids.tolist() if track not in pairs]
        pairs |= best_pairs(waiting, weak, lambda t, c: overlap(expected[t], rows[c]) - 0.5)
        free = [column for column in strong if column not in pairs.values()]
        born = best_pairs(
            range(len(tentative)), free, lambda t, c: overlap(tentative[t], rows[c]) * rows[c, 4] - 0.3
        )
        pairs |= {tracker.last_id + place: born[t] for place, t in enumerate(sorted(born), 1)}
        tentative = [
            rows[column] for column in free if column not in born.values() and rows[column, 4] >= 0.7
        ]
        tracks = tracker.update(rows, frame / 30)
        assert dict(zip(tracks.ids.tolist(), tracks.detection_index.tolist(), strict=True)) == pairs


def test_chains_equal_grouping_by_owner():
    random = np.random.default_rng(0)
    owners, classes, scores = random.integers(0, 30, 400), random.integers(-2, 3, 400), random.random(400)
    groups = sorted(np.flatnonzero(owners == owner).tolist() for owner in range(1, 30))
    chains = Chains.from_links(links_of(owners), owners > 0)
    assert [part.tolist() for part in np.split(chains.rows, chains.first_row[1:-1])] == groups
    votes = [
        max(range(-2, 3), key=lambda c: sum(scores[r] for r in group if classes[r] == c)) for group in groups
    ]
    assert chains.vote(classes, scores).tolist() == votes
    kept = chains.select(scores[chains.rows] > 0.9)
    expected = sorted(filter(None, ([row for row in group if scores[row] > 0.9] for group in groups)))
    assert [part.tolist() for part in np.split(kept.rows, kept.first_row[1:-1])] == expected
