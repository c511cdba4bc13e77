"""The engine's affinities beside a dense NumPy version of them."""

import copy

import numpy as np
import pytest

from tests.tracking.scenes import busy_street
from tracker import Tracker

LIMITS = np.array([1500, 700, 1500, 700, np.inf, np.inf])


def overlaps(a, b):
    """Boxes have their corners along the last axis. Tracks run along the first, and detections the second."""
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    return shared / (sizes(a).prod(-1) + sizes(b).prod(-1) - shared)


def sizes(boxes):
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes):
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def changes(a, b):
    differences = np.concatenate([a - b, sizes(a) - sizes(b)], axis=-1)
    return abs(differences) / np.tile(np.maximum(sizes(a), sizes(b)), 3)


class Frame:
    """What the engine knew when it matched one frame."""

    def __init__(self, tracker, rows, time):
        before = copy.copy(tracker)
        before.predict(time)
        one_round = copy.copy(tracker)
        one_round.configure(weights={"leap_sides": 0})
        one_round.update(rows, time)
        tracker.update(rows, time)
        old, new = before._engine, tracker._engine
        count, self.weights = old.scene[0].tracks, tracker.settings | tracker.settings["weights"]
        self.tracks, self.predictions = old.tracks[:count, None], old.predictions[:count, None]
        self.detections, self.boxes = (
            each[: new.scene[0].detections] for each in (new.detections, new.boxes)
        )
        self.scene, self.usual_changes, self.time = old.scene[0], old.cues["usual_change"], time
        self.borders = new.borders["position"] * [1, 1, -1, -1]
        centre, size = np.split(self.predictions["position"], 2, axis=-1)
        self.expected = np.concatenate([centre - size / 2, centre + size / 2], axis=-1)
        self.last = np.stack([self.tracks[f"last_{name}"] for name in ("x1", "y1", "x2", "y2")], axis=-1)
        self.other_class = self.detections["label"] != self.tracks["label"]
        edges = new.graph.edges[: new.graph.first_edge[count]]
        places = np.repeat(np.arange(count), np.diff(new.graph.first_edge[: count + 1])), edges["column"]
        self.affinities = np.zeros((count, len(self.boxes)))
        self.affinities[places] = -edges["cost"]
        self.first_matches, self.matches = (
            engine.graph.rows["column"][:count, None] == np.arange(len(self.boxes))
            for engine in (one_round._engine, new)
        )

    def cut_sides(self, last, predicted):
        near = 0.02 * sizes(last)
        low = np.minimum(last, predicted)[..., :2] - near < self.borders[:2]
        high = np.maximum(last, predicted)[..., 2:] + near > self.borders[2:]
        return np.concatenate([-1.0 * (low & ~high), 1.0 * (high & ~low)], axis=-1)

    def first_round(self):
        weights, tracks, size = self.weights, self.tracks, sizes(self.expected)
        growth = np.tile(sizes(self.boxes) - size, 2)
        cuts = self.cut_sides(self.last, self.expected)
        expected, is_entering = (
            self.expected + growth * cuts,
            self.cut_sides(self.boxes, self.boxes).any(-1) & ~cuts.any(-1),
        )
        is_entering &= overlaps(expected, self.boxes) == 0
        variance = self.predictions["variance"][..., :2]
        padding = np.minimum(weights["padding"] * np.sqrt(variance), weights["max_padding"] * size)
        padding = np.concatenate([-padding, padding], axis=-1)
        margin = overlaps(expected + padding, self.boxes + padding) - weights["min_overlap"]
        steadiness = (self.usual_changes + weights["least_change"]) ** -4
        cue_costs = (
            steadiness / steadiness.mean() * np.repeat([weights["edge_cost"], weights["size_cost"]], [4, 2])
        )
        cue_costs *= min(weights["usual_cost"] / (cue_costs @ self.usual_changes), 1) ** 2
        missed, confidence = self.scene.time - tracks["seen"], self.detections["confidence"]
        first_change = np.minimum(missed / 0.3, 1) * (tracks["rival_label"] == tracks["label"])
        penalty = (
            changes(expected, self.boxes) @ cue_costs
            + weights["weak_cost"] * (1 - confidence)
            + weights["score_change_cost"] * abs(confidence - tracks["confidence"])
            + weights["lost_cost"] * np.minimum(missed, 1)
            + weights["class_cost"] * self.other_class * (1 + 3 * first_change)
        ) * (1 + weights["clutter_cost"] * self.scene.clutter)
        squares = (centres(self.boxes) - centres(expected)) ** 2 / (variance + (0.03 * size) ** 2)
        affinity = (
            margin
            + weights["allowance"] * ~is_entering
            - penalty
            - weights["distance_cost"] * np.sqrt(squares.sum(-1))
        )
        affinity = affinity.clip(0) * (margin > 0)
        return affinity * (1 + affinity) * np.where(tracks["id"] == 0, weights["tentative_priority"], 1)

    def second_round(self, matches):
        weights, tracks, confidence = self.weights, self.tracks, self.detections["confidence"]
        expected, last, boxes, is_taken = self.expected, self.last, self.boxes, matches.any(axis=0)
        velocity = self.predictions["velocity"][..., :2] / sizes(expected)
        step = np.linalg.norm(velocity, axis=-1) * (self.time - tracks["seen"])
        sides = np.where(tracks["hits"] == 1, np.inf, weights["leap_slack"] + weights["leap_steps"] * step)
        reach = np.minimum(sides, weights["leap_sides"])[..., None] * sizes(expected)
        distance = np.minimum(
            *(np.linalg.norm((centres(boxes) - centres(each)) / reach, axis=-1) for each in (expected, last))
        )
        size_changes = changes(expected, boxes)[..., 4:]
        unlike = weights["leap_unlike_cost"] * (size_changes.sum(-1) + size_changes.min(-1))
        was_missed = tracks["misses"] > 0
        is_newcomer = self.cut_sides(boxes, boxes).any(-1) & (
            was_missed | ~self.cut_sides(last, last).any(-1)
        )
        is_sure = np.minimum(confidence, tracks["confidence"]) > weights["leap_confidence"]
        lookalike = (1 - distance - unlike).clip(0) * (is_sure & ~self.other_class & ~is_newcomer)
        plain = (np.maximum(overlaps(expected, boxes), overlaps(last, boxes)) - 0.2).clip(0)
        plain *= (tracks["id"] > 0) & (confidence > 0.6 * tracks["confidence"]) & ~(is_newcomer & was_missed)
        rival = (overlaps(expected, boxes) * is_taken).max(axis=1, keepdims=True)
        affinity = plain + lookalike - weights["rival_cost"] * rival - 0.35 * self.other_class
        may_leap = ~was_missed | ((tracks["id"] > 0) & (tracks["hits"] == 1) & (tracks["misses"] <= 2))
        is_free = ~is_taken & (self.detections["score"] >= weights["start_score"])
        return affinity.clip(0) * (may_leap & is_free & ~matches.any(axis=1, keepdims=True))


def frames(fps, **weights):
    """Of people who are cut by the frame's edge, and some of whose classes flicker."""
    tracker = Tracker(fps=fps, weights={"follow_camera": 0, "cut_below": 0, **weights})
    for index, rows in enumerate(busy_street(400, 60)[:: 30 // fps][:40]):
        rows = rows.clip(0, LIMITS)
        rows[:2, 5] = 3
        yield Frame(tracker, rows[(sizes(rows[:, :4]) > 5).all(axis=1)], index / fps)


@pytest.mark.parametrize("fps", [30, 5])
def test_first_round_has_the_affinities_of_the_reference(fps):
    pairs = cuts = 0
    for frame in frames(fps, leap_sides=0):
        np.testing.assert_allclose(frame.affinities, frame.first_round(), atol=1e-12)
        pairs += np.count_nonzero(frame.affinities)
        cuts += np.count_nonzero(frame.cut_sides(frame.last, frame.expected))
    assert pairs > 500 and cuts > 20


@pytest.mark.parametrize(("count", "field"), [(150, 150), (200, 900)])
def test_crowds_of_many_groups_have_the_affinities_of_the_reference(count, field):
    rng, tracker = (
        np.random.default_rng(0),
        Tracker(weights={"follow_camera": 0, "cut_below": 0, "leap_sides": 0}),
    )
    places, sides = rng.uniform(20, field, (count, 2)), rng.uniform(20, 60, (count, 2))
    for index in range(5):
        boxes = np.hstack([places, places + sides]) + rng.normal(0, 1, (count, 4))
        rows = rng.permutation(np.column_stack([boxes, rng.uniform(0.7, 1, count)]))[5:]
        frame = Frame(tracker, rows, index / 30)
        np.testing.assert_allclose(frame.affinities, frame.first_round(), atol=1e-12)
    assert len(frame.tracks) > 100 and np.count_nonzero(frame.affinities) > 100


@pytest.mark.parametrize(
    "cost", ["weak", "score_change", "lost", "class", "edge", "size", "distance", "clutter"]
)
def test_every_cost_is_at_work_by_default(cost):
    *_, frame = frames(30, leap_sides=0)
    frame.weights[f"{cost}_cost"] = 0
    assert not np.allclose(frame.affinities, frame.first_round())


def test_second_round_has_the_affinities_of_the_reference():
    leaps = 0
    for frame in frames(3):
        expected = frame.second_round(frame.first_matches)
        if expected.any():
            np.testing.assert_allclose(frame.affinities, expected, atol=1e-12)
        leapt = frame.matches != frame.first_matches
        assert leapt.any() == expected.any() and expected[leapt].all()
        leaps += np.count_nonzero(leapt)
    assert leaps > 5
