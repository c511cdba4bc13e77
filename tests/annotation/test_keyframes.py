import numpy as np
import pytest

from tests.annotation.references import play
from tracker.data import TrackTable
from tracker.formats.exports.reduction import MIN_SLACK_PIXELS, reduce_to_keyframes


def track(boxes):
    return TrackTable(np.column_stack([np.arange(len(boxes)), boxes, np.ones((len(boxes), 4))]))


def slack_of(boxes, tolerance):
    return np.tile(np.maximum(tolerance * (boxes[:, 2:] - boxes[:, :2]), MIN_SLACK_PIXELS), 2)


def fewest(boxes, slack):
    counts = [1]
    for end in range(1, len(boxes)):
        lines = {start: np.linspace(boxes[start], boxes[end], end - start + 1) for start in range(end)}
        fitting = (
            start
            for start, line in lines.items()
            if (abs(line - boxes[start : end + 1]) <= slack[start : end + 1]).all()
        )
        counts.append(1 + min(counts[start] for start in fitting))
    return counts[-1]


@pytest.mark.parametrize("seed", range(12))
def test_no_fewer_keyframes_would_stay_within_the_tolerance(seed):
    random = np.random.default_rng(seed)
    count, tolerance = [1, 2, 50][min(seed, 2)], random.uniform(0.005, 0.06)
    boxes = random.normal(0, 0.2, (count, 4)).cumsum(0).cumsum(0) + random.normal(
        (0, 0, 200, 300), 1, (count, 4)
    )
    keys = reduce_to_keyframes(track(boxes), tolerance)
    played = play([(int(row[0]), row[1:5], True, True) for row in keys.tracks], count)
    assert (abs(list(played.values()) - boxes) <= slack_of(boxes, tolerance) + 1e-9).all()
    assert len(keys.tracks) == fewest(boxes, slack_of(boxes, tolerance))
    assert keys.closes.tolist() == [False] * (len(keys.tracks) - 1) + [True]


def test_a_car_that_parks_twice_for_an_hour_takes_four_keyframes():
    shifts = np.interp(np.arange(216_000), [108_000, 108_100], [0, 900])
    boxes = shifts[:, None] * (1, 0, 1, 0) + (0, 0, 200, 100)
    assert len(reduce_to_keyframes(track(boxes), 0.03).tracks) == 4


def walk(noise, sway=0):
    """A box of 40 by 100 that walks straight, and the same as a detector sees it."""
    frames = np.arange(300)[:, None]
    true = (0, 0, 40, 100) + (3 * frames + sway * np.sin(frames / 1.5)) * (1, 0, 1, 0)
    return true, true + np.random.default_rng(0).normal(0, noise, true.shape) * (40, 100, 40, 100)


def test_jitter_takes_no_keyframes_and_they_come_nearer_the_truth():
    true, seen = walk(noise=0.06)
    keys = reduce_to_keyframes(track(seen)).tracks
    played = np.array(list(play([(int(row[0]), row[1:5], True, True) for row in keys], 300).values()))
    assert len(keys) < 30 and len(reduce_to_keyframes(track(seen), 0.06).tracks) > 200
    assert abs(played - true).mean() < abs(seen - true).mean() / 2


def test_brisk_motion_is_not_taken_for_jitter():
    boxes = track(walk(noise=0.005, sway=30)[1])
    np.testing.assert_array_equal(reduce_to_keyframes(boxes).tracks, reduce_to_keyframes(boxes, 0.06).tracks)
