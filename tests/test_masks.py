import pickle

import numpy as np
import pytest

from tracker.data import Detections, Frame
from tracker.detectors.choice import load_detector
from tracker.errors import InputError
from tracker.masks import Mask, compact_masks

SIZE = (64, 48)


def blobs():
    pixels = np.zeros(SIZE[::-1], bool)
    pixels[0:3, 60:], pixels[10:30, 5:20], pixels[20:25, 20:33], pixels[40, 40] = True, True, True, True
    return pixels


@pytest.mark.parametrize("as_type", [bool, np.uint8, np.float32])
def test_a_mask_keeps_every_pixel(as_type):
    pixels = np.random.default_rng(0).random(SIZE[::-1]) < 0.3
    pixels[:7], pixels[:, :5] = False, False
    mask = pickle.loads(pickle.dumps(Mask.from_array(pixels.astype(as_type))))
    assert (mask.origin, mask.size, mask.area) == ((5, 7), (59, 41), pixels.sum())
    np.testing.assert_array_equal(mask.to_array(SIZE), pixels)
    np.testing.assert_array_equal(mask.to_array((20, 10)), pixels[:10, :20])


def test_outlines_give_the_same_mask_again():
    mask = Mask.from_array(blobs())
    outlines = mask.polygons()
    assert [outline.min(axis=0).tolist() for outline in outlines] == [[5, 10], [60, 0], [40, 40]]
    assert min(map(len, outlines)) == 3
    assert Mask.from_polygons(outlines) == Mask.from_polygons(each.ravel() for each in outlines) == mask


def test_polygons_may_overlap_and_leave_the_frame():
    square = np.array([[-5, -5], [9, -5], [9, 9], [-5, 9]])
    assert Mask.from_polygons([square, square - 2]) == Mask.from_array(np.ones((10, 10)))


def test_a_part_may_start_outside_the_frame():
    assert Mask.from_array(np.ones((3, 4)), (-2, -1)).to_array((3, 3)).tolist() == [
        [1, 1, 0],
        [1, 1, 0],
        [0] * 3,
    ]


def test_a_mask_without_pixels_is_false():
    for mask in (Mask.from_array(np.zeros((4, 4))), Mask.from_polygons([]), Mask.from_polygons([[]])):
        assert not mask and mask.polygons() == [] and not mask.to_array(SIZE).any()


@pytest.mark.parametrize("far", [np.nan, 1e9])
def test_an_absurd_outline_is_refused(far):
    with pytest.raises(InputError, match="outline"):
        Mask.from_polygons([[0, 0, 5, 5, far, 0]])


def test_masks_of_the_wrong_shape_are_refused():
    with pytest.raises(InputError, match=r"\(N, height, width\)"):
        compact_masks(blobs())


def test_a_function_gives_compact_masks_and_filters_keep_them():
    found = Detections.from_columns([[5, 10, 33, 30]] * 2, classes=[0, 1], masks=[~blobs(), blobs()])
    masks = load_detector(lambda image: found, classes=1).detect(Frame(0, 0, blobs())).extras["masks"]
    assert masks.tolist() == [Mask.from_array(blobs())]
    assert compact_masks(masks) is masks


def test_points_have_no_size_and_rotated_boxes_stand_at_their_centre():
    frame, top_half = Frame(0, 0, blobs()), "0,0,1,0.5"
    points = Detections.from_points([[9, 9], [9, 40]])
    kept = load_detector(lambda image: points, ignore=top_half, min_size=0.1).detect(frame)
    assert kept.extras["points"].tolist() == [[9, 40]]
    rotated = Detections.from_rotated([[9, 20, 20, 20, 1], [9, 30, 20, 20, 1]])
    kept = load_detector(lambda image: rotated, ignore=top_half).detect(frame)
    assert kept.extras["rotated_boxes"].tolist() == [[9, 30, 20, 20, 1]]
