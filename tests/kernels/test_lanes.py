import numpy as np
import pytest

from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.geometry.overlap import box_at, box_iou
from tracker.kernels.lanes import (
    LANES,
    WINDOW,
    as_bits,
    at_most,
    count_bits,
    lanes_from,
    lanes_of,
    lowest_bit,
    put,
    store,
    where,
)
from tracker.kernels.records import record


@inlined
def formula(values, labels, rows):
    a, b = values[rows, 0], values[rows, 1]
    total = np.sqrt(abs(a)) - b**2 / 3
    total += -a * (labels[rows] != 2)
    chosen = ((a < b) | (a >= 0.5)) ^ ((b <= 0.1) & (labels[rows] == 1))
    return where(chosen, total, 2) + box_iou((0.0, 0.0, 1.0, 1.0), box_at(values, rows))


@kernel
def both_ways(values, labels, order, singly, in_lanes):
    for place in range(len(order)):
        singly[place] = formula(values, labels, order[place])
    for start in range(0, len(order), LANES):
        store(in_lanes, start, formula(values, labels, lanes_from(order, start)))
    return as_bits(lanes_from(singly, 3) > 1)


def test_a_formula_gives_the_same_in_lanes_as_one_by_one():
    rng = np.random.default_rng(0)
    values, labels = rng.normal(0.5, 1, (100, 4)), rng.integers(0, 3, 100)
    values[rng.random(values.shape) < 0.03] = np.nan
    order, (singly, in_lanes) = rng.integers(0, 100, 400).astype(np.uint32), np.zeros((2, 400))
    bits = both_ways(values, labels, order, singly, in_lanes)
    np.testing.assert_allclose(in_lanes, singly, atol=1e-14)
    assert len(np.unique(singly)) > 50
    assert bits == sum(2**lane for lane in range(LANES) if singly[3 + lane] > 1)


@kernel
def mix_fields(records, number):
    first = records[0]
    put(first.b, where(lanes_of(first.a) > 1, lanes_of((number, 2.5, number, 7)), -lanes_of(first.a)))
    put(first.a, number)
    put(first.pair, lanes_of(first.pair) ** 2)
    return as_bits(lanes_of(first.b) > 0)


def test_a_field_is_read_and_set_whole_and_its_neighbours_stay():
    records = np.array([(9, (3, 4), (0.5, 2, 3, 4), (0, 0, 0, 0))] * 2, record("one", "", "pair", "a b"))
    assert mix_fields(records, 6) == 0b1110
    first, second = records.view(float).reshape(2, -1).tolist()
    assert first == [9, 9, 16, 6, 6, 6, 6, -0.5, 2.5, 6, 7]
    assert second == [9, 3, 4, 0.5, 2, 3, 4, 0, 0, 0, 0]


@kernel
def places_at_most(values, start, limit, out):
    bits = at_most(values, start, limit)
    count = count_bits(bits)
    for place in range(count + 1):
        out[place], bits = lowest_bit(bits), bits & bits - 1
    return count


@pytest.mark.parametrize("limit", [-32768, -1, 0, 20000, 32767])
def test_a_window_is_compared_at_any_offset(limit):
    values, out = np.random.default_rng(1).integers(-32767, 32767, 100, np.int16), np.zeros(65, np.int64)
    for start in (0, 1, 36):
        expected = [place for place in range(WINDOW) if values[start + place] <= limit]
        assert out[: places_at_most(values, start, limit, out) + 1].tolist() == [*expected, WINDOW]
