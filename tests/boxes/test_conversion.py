from itertools import product

import numpy as np
import pytest

from tracker import InputError, convert_boxes

ONE_BOX = {"xyxy": [10, 20, 41, 60], "xywh": [10, 20, 31, 40], "cxcywh": [25.5, 40, 31, 40]}


@pytest.mark.parametrize(("source", "target"), list(product(ONE_BOX, repeat=2)))
def test_each_format_to_each(source, target):
    assert convert_boxes(ONE_BOX[source], source, target).tolist() == ONE_BOX[target]


def test_batches_further_columns_and_float32_are_kept():
    boxes = np.tile(np.float32([*ONE_BOX["xywh"], 0.5, 7]), (2, 3, 1))
    result = convert_boxes(boxes, "xywh", "xyxy")
    assert result.dtype == np.float32 and result.tolist() == [[[*ONE_BOX["xyxy"], 0.5, 7]] * 3] * 2


def test_the_same_format_is_an_exact_copy():
    boxes = np.array([[0.1, 0.7, 0.2, 0.1]])
    result = convert_boxes(boxes, "xywh", "xywh")
    assert np.array_equal(result, boxes) and not np.shares_memory(result, boxes)


def test_small_integers_do_not_overflow():
    assert convert_boxes(np.uint8([200, 200, 100, 100]), "xywh", "xyxy").tolist() == [200, 200, 300, 300]


def test_no_boxes():
    assert convert_boxes([], "xywh", "xyxy").shape == (0, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], "xyxy", "xywh"), "a row of 4 numbers"),
        (([1, 2, 3, 4], "xyxy", "cxywh"), "did you mean 'cxcywh'"),
        (([1, 2, 3, 4, 5, 6], "xyzxyz", "xyxy"), "only iou and iou_matrix"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        convert_boxes(*arguments)
