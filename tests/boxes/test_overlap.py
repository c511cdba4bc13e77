import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pycocotools import mask

from tests.boxes.reference import KINDS, VARIANTS, overlap_matrix, random_boxes
from tracker import InputError, convert_boxes, iou, iou_matrix
from tracker.boxes import overlap, results
from tracker.kernels.geometry.tiles import TILE_WIDTH

EACH_VARIANT = pytest.mark.parametrize(("kind", "box_format"), VARIANTS)
BOXES = st.lists(st.integers(-12, 12), min_size=6, max_size=6).map(np.array)  # Empty and inverted ones too.


@pytest.mark.parametrize(
    ("a", "b", "box_format", "kind", "expected"),
    [
        ([0, 0, 2, 2], [1, 1, 3, 3], "xyxy", "iou", 1 / 7),
        ([0.1, 0.2, 2.3, 4.7], [0.1, 0.2, 2.3, 4.7], "xyxy", "iou", 1),
        ([0, 0, 2, 2], [2, 0, 4, 2], "xyxy", "iou", 0),
        ([10, 20, 30, 40], [20, 30, 40, 50], "xywh", "iou", 600 / 2600),
        ([1, 1, 2, 2], [2, 2, 2, 2], "cxcywh", "iou", 1 / 7),
        ([0, 0, 0, 2, 2, 2], [1, 1, 1, 3, 3, 3], "xyzxyz", "iou", 1 / 15),
        ([0, 0, 2, 2], [1, 1, 3, 3], "xyxy", "giou", 1 / 7 - 2 / 9),
        ([0, 0, 2, 2], [1, 1, 3, 3], "xyxy", "diou", 1 / 7 - 2 / 18),
        ([0, 0, 2, 2], [1, 1, 9, 9], "xyxy", "ioa", 1 / 4),
    ],
)
def test_known_values(a, b, box_format, kind, expected):
    value = iou(a, b, box_format, kind)
    assert type(value) is float and value == expected
    assert iou_matrix([a], [b], box_format, kind).tolist() == [[expected]]


def test_no_row_affects_another():
    others = [[0.5, 0.5, 1, 1], [4, 4, 1, 1], [1, 1, 1, 1]]
    assert iou([[1, 1, 1, 1]] * 3, others, "xywh").tolist() == [1 / 7, 0, 1]
    assert iou([1, 1, 1, 1], others, "xywh").tolist() == [1 / 7, 0, 1]


@EACH_VARIANT
@pytest.mark.parametrize("shape", [(9, 11), (30, 3)])
def test_equals_the_textbook_formula(kind, box_format, shape):
    a, b = random_boxes(0, shape[0], box_format, 40), random_boxes(1, shape[1], box_format, 40)
    matrix = iou_matrix(a, b, box_format, kind)
    assert_allclose(matrix, overlap_matrix(a, b, kind), atol=1e-12)
    assert_array_equal(iou(a[:, None], b, box_format, kind), matrix)


@pytest.mark.parametrize(("kind", "crowd"), [("iou", 0), ("ioa", 1)])
def test_equals_pycocotools(kind, crowd):
    a, b = (convert_boxes(random_boxes(seed, 40), "xyxy", "xywh") for seed in (0, 1))
    assert_allclose(iou_matrix(a, b, "xywh", kind), mask.iou(a, b, [crowd] * 40), atol=1e-12)


@given(BOXES, BOXES, st.sampled_from(VARIANTS), st.integers(-1000, 1000), st.floats(1e-6, 1e6))
def test_range_symmetry_shift_and_scale(a, b, variant, shift, scale):
    kind, box_format = variant
    a, b = a[: len(box_format)], b[: len(box_format)]
    value = iou(a, b, box_format, kind)
    assert {"giou": -1, "diou": -1, "ciou": -1.5}.get(kind, 0) <= value <= 1
    assert kind == "ioa" or iou(b, a, box_format, kind) == pytest.approx(value, abs=1e-12)
    assert iou(a + shift, b + shift, box_format, kind) == value
    assert iou(a * scale, b * scale, box_format, kind) == pytest.approx(value, abs=1e-9)


@EACH_VARIANT
def test_equal_boxes_give_exactly_one(kind, box_format):
    boxes = random_boxes(0, 50, box_format)
    assert (iou(boxes, boxes, box_format, kind) == 1).all()


@pytest.mark.parametrize("kind", KINDS)
def test_empty_and_inverted_boxes_overlap_nothing(kind):
    empty = [[1, 1, 1, 1], [0, 1, 3, 1], [0, 0, 0, 0], [3, 0, 1, 3], [3, 3, 1, 1]]
    matrix = iou_matrix(empty, [*empty, [0, 0, 4, 4]], kind=kind)
    assert (matrix == 0).all() if kind in ("iou", "ioa") else (matrix <= 0).all()


@EACH_VARIANT
def test_nan_spoils_its_own_row_and_column_only(kind, box_format):
    size = len(box_format)
    boxes = random_boxes(0, size + 3, box_format)
    boxes[np.arange(size), np.arange(size)], boxes[-1] = np.nan, 0
    spoilt = np.arange(len(boxes)) < size
    assert_array_equal(np.isnan(iou_matrix(boxes, boxes, box_format, kind)), spoilt[:, None] | spoilt)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u8", "f2", "f4", ">f4", ">f8", "g", "O"])
def test_every_type_gives_the_same_value(dtype):
    a, b = np.array([[100, 100, 120, 120]], dtype), np.array([[110, 110, 120, 120]], dtype)
    for result in (iou(a, b, "xywh"), iou_matrix(a, b, "xywh")):
        assert result.dtype == (np.float32 if dtype.endswith("f4") else np.float64)
        assert result.item() == pytest.approx(12100 / 16700)
    assert iou_matrix(a, b.astype(float)).dtype == np.float64


@pytest.mark.parametrize(
    ("first", "second"),
    [((), (5,)), ((2, 3), (3,)), ((2, 1, 3), (4, 1)), ((3, 1), (2, 1, 1)), ((0, 2), (2,))],
)
def test_pairs_broadcast(first, second):
    a, b = random_boxes(0, (1, *first), extent=20)[0], random_boxes(1, second, extent=20)
    full_a, full_b = np.broadcast_arrays(a, b)
    expected = np.diag(iou_matrix(full_a.reshape(-1, 4), full_b.reshape(-1, 4), kind="ioa"))
    assert_array_equal(iou(a, b, kind="ioa"), expected.reshape(full_a.shape[:-1]), strict=True)


def test_matrices_broadcast():
    a, b = random_boxes(0, (2, 1, 4)), random_boxes(1, (3, 5))
    assert_array_equal(iou_matrix(a, b), iou(a[..., None, :], b[:, None]), strict=True)


def test_no_boxes():
    assert iou_matrix([], random_boxes(0, 3)).shape == (0, 3)
    assert iou_matrix(random_boxes(0, 30), []).shape == (30, 0)
    assert iou([], []).shape == (0,)


@pytest.mark.parametrize("shape", [(7, TILE_WIDTH + 9), (777, 3), (1, 3 * TILE_WIDTH)])
def test_tiles_and_threads_cover_the_matrix(shape, monkeypatch):
    monkeypatch.setattr(overlap, "THREADED_FROM", 1000)
    monkeypatch.setattr(overlap, "FEWEST_PAIRS", 500)
    a, b = random_boxes(0, shape[0]), random_boxes(1, shape[1])
    padded = np.full((shape[0] + 3, shape[1]), np.nan)
    assert_array_equal(iou_matrix(a, b, kind="ioa", out=padded[:-3]), iou(a[:, None], b, kind="ioa"))
    assert np.isnan(padded[-3:]).all()


@pytest.mark.parametrize("function", [iou, iou_matrix])
def test_out_is_filled_whatever_its_layout(function):
    a, b = random_boxes(0, 4, extent=20), random_boxes(1, 4, extent=20)
    expected = function(a, b)
    strided = np.empty((*expected.shape, 2))[..., 0]
    inside_a = a.reshape(-1)[-expected.size :].reshape(expected.shape)
    for out in (np.empty_like(expected), np.empty_like(expected, np.float32), strided, inside_a):
        assert function(a, b, out=out) is out
        assert_array_equal(out, expected.astype(out.dtype))


@pytest.mark.parametrize("paired", [False, True])
def test_nothing_of_the_results_size_is_allocated_beside_it(paired):
    boxes, out = random_boxes(0, 100), np.empty((100, 100))
    function, first = (iou, boxes[:, None]) if paired else (iou_matrix, boxes)
    function(first[:1], boxes)
    tracemalloc.start()
    function(first, boxes, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 2


def test_a_matrix_too_large_for_memory_is_refused():
    boxes = np.zeros((2_000_000, 4))
    with pytest.raises(InputError, match=r"2,000,000 x 2,000,000 overlaps need 32,000\.0 GB.*slices"):
        iou_matrix(boxes, boxes)
    with pytest.raises(MemoryError):
        iou(boxes[:, None], boxes)


@pytest.mark.parametrize(
    ("function", "a", "options", "message"),
    [
        (iou, np.ones((3, 4)), {}, r"\(3,\) and \(2,\) do not pair up; use iou_matrix"),
        (iou, np.ones((2, 6)), {}, r"a\[\.\.\., :4\].*xyzxyz"),
        (iou, np.ones((2, 5)), {}, "leave out the score"),
        (iou, 3.0, {}, "a row of 4 numbers"),
        (iou, None, {}, "only numbers"),
        (iou, [[1, 2, 3, 4], [1, 2]], {}, "rows of equal length"),
        (iou, ["1", "2", "3", "4"], {}, "real numbers"),
        (iou, np.ones((2, 4), complex), {}, "real numbers"),
        (iou, np.ones((2, 4)), {"box_format": "xyzxyz"}, "a row of 6 numbers"),
        (iou, np.ones((2, 4)), {"box_format": "XYWH"}, "did you mean 'xywh'"),
        (iou, np.ones((2, 4)), {"box_format": "giou"}, "kind='giou'"),
        (iou, np.ones((2, 4)), {"kind": "GIoU"}, "did you mean 'giou'"),
        (iou, np.ones((2, 6)), {"kind": "ciou", "box_format": "xyzxyz"}, "use 'diou'"),
        (iou_matrix, np.ones(4), {}, "put a single box in a list"),
        (iou_matrix, np.ones((2, 4)), {"out": np.empty((2, 3))}, r"shape \(2, 2\), not float64 of shape"),
        (iou_matrix, np.ones((2, 4)), {"out": np.empty((2, 2), int)}, "float32 or float64"),
        (iou_matrix, np.ones((2, 4)), {"out": np.broadcast_to(0.0, (2, 2))}, "read-only"),
    ],
)
def test_bad_input_is_named(function, a, options, message):
    with pytest.raises(InputError, match=message):
        function(a, np.ones((2, 4)), **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_result_on_huge_pages_is_an_ordinary_array(dtype, monkeypatch):
    a, b = random_boxes(0, 7).astype(dtype), random_boxes(1, 5).astype(dtype)
    expected = iou_matrix(a, b)
    monkeypatch.setattr(results, "ALIGNED_FROM", 0)
    (found,) = iou_matrix(a[None], b)
    assert found.ctypes.data % results.HUGE_PAGE == 0 and found.flags.carray
    np.testing.assert_array_equal(found, expected, strict=True)
