import numpy as np
import pytest

from tests.boxes.reference import random_boxes, suppress
from tracker import InputError, convert_boxes, iou_matrix, nms
from tracker.boxes import suppression
from tracker.kernels.geometry.suppression import COMPARISONS_PER_INDEX, FEW

BOTH_KERNELS = pytest.mark.parametrize("count", [30, FEW + 1])


@pytest.mark.parametrize("count", [1, 2, 7, 8, 9, 100, FEW, FEW + 1])
@pytest.mark.parametrize("labels", [None, [0, 1, 2], [-7, 121, 10**12]])
def test_equals_the_obvious_loop(count, labels):
    rng = np.random.default_rng(count)
    boxes = np.round(random_boxes(count, count) / 5) - 10  # Whole numbers put many IoUs on the threshold.
    scores, classes = rng.integers(-20, 20, count) / 20, labels and rng.choice(labels, count)
    overlaps = iou_matrix(boxes, boxes)
    for threshold in (0, 0.25, 0.5):
        assert nms(boxes, scores, threshold, classes).tolist() == suppress(
            overlaps, scores, threshold, classes
        )


@pytest.mark.parametrize(("box_format", "size"), [("cxcywh", 4), ("cxcywha", 5)])
def test_a_crowd_for_which_the_index_is_built_again(box_format, size):
    rng = np.random.default_rng(0)
    boxes, scores = rng.normal(50, [3, 3, 5, 5, 0.1], (FEW + 1, 5))[:, :size], rng.random(FEW + 1)
    overlaps = iou_matrix(boxes, boxes, box_format)
    kept = nms(boxes, scores, 0.85, box_format=box_format).tolist()
    assert overlaps.all() and COMPARISONS_PER_INDEX < len(kept) < FEW
    assert kept == suppress(overlaps, scores, 0.85, None)


@BOTH_KERNELS
def test_odd_boxes_and_scores_disturb_no_others(count):
    boxes, scores, classes = (
        random_boxes(0, count),
        np.random.default_rng(0).random(count),
        np.arange(count) % 2,
    )
    boxes[:5] = [[9, 9, 9, 50], [60, 60, 20, 20], [np.nan, 0, 90, 90], [0, 0, np.inf, 90], [1e300] * 4]
    scores[[0, 1, 2, 6, 7]] = 2, 2, 2, np.inf, -np.inf
    with np.errstate(all="ignore"):
        kept = nms(boxes, scores, 0.2, classes).tolist()
        assert kept == suppress(iou_matrix(boxes, boxes), scores, 0.2, classes)
    assert {0, 1, 2, 3, 4} < set(kept)


@BOTH_KERNELS
@pytest.mark.parametrize("box_format", ["xywh", "cxcywh"])
def test_other_formats(count, box_format):
    boxes, scores, classes = random_boxes(1, count), np.arange(count), np.arange(count) % 3
    kept = nms(convert_boxes(boxes, "xyxy", box_format), scores, 0.3, classes, box_format=box_format)
    assert np.array_equal(kept, nms(boxes, scores, 0.3, classes))


def test_a_dropped_box_drops_no_others():
    chain = [[0, 0, 10, 10], [4, 0, 14, 10], [8, 0, 18, 10]]
    assert nms(chain, [0.9, 0.8, 0.7], 0.3).tolist() == [0, 2]


def test_a_threshold_of_one_only_sorts():
    assert nms([[0, 0, 1, 1]] * 3, [[0.1], [0.3], [0.2]], 1).tolist() == [1, 2, 0]


@pytest.mark.parametrize("boxes", [[], np.empty((0, 4))])
def test_no_boxes(boxes):
    kept = nms(boxes, [], 0.5, [])
    assert kept.shape == (0,) and kept.dtype == np.int64


@BOTH_KERNELS
def test_a_nan_score_is_named(count):
    scores = np.ones(count)
    scores[5] = np.nan
    with pytest.raises(InputError, match=r"scores\[5\] is NaN"):
        nms(random_boxes(0, count), scores, 0.5)


def test_too_many_boxes_are_refused():
    with pytest.raises(InputError, match="limit of 1,000,000"):
        nms(np.zeros((1_000_001, 4)), np.zeros(1_000_001), 0.5)


def test_only_overlaps_within_a_class_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(suppression, "MAX_COMPARISONS", 40_000)
    boxes, scores = np.tile([0, 0, 9, 9], (400, 1)), np.ones(400)
    assert len(nms(boxes, scores, 1, np.arange(400) % 40)) == 400
    with pytest.raises(InputError, match="over 40,000 comparisons"):
        nms(boxes, scores, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 6)), [1, 1], 0.5), r"boxes\[\.\.\., :4\]"),
        ((np.ones((2, 2, 4)), np.ones((2, 2)), 0.5), "once for each image"),
        ((np.ones((2, 4)), [1], 0.5), r"scores has shape \(1,\) for 2 boxes"),
        ((np.ones((2, 4)), None, 0.5), "scores must hold only numbers"),
        ((np.ones((2, 4)), [1, 1], 0.5, [0]), "classes has shape"),
        ((np.ones((2, 4)), [1, 1], 0.5, ["car", "bus"]), "classes must hold real numbers"),
        ((np.ones((2, 4)), [1, 1], 50), "from 0 to 1, not 50"),
        ((np.ones((2, 4)), [1, 1], float("nan")), "from 0 to 1"),
        ((np.ones((2, 4)), [1, 1], None), "threshold must be a number"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        nms(*arguments)
