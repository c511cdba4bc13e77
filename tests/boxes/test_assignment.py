import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.optimize import linear_sum_assignment

from tests.boxes.reference import best_pairs, greedy_pairs
from tracker import InputError, assign
from tracker.boxes import assignment
from tracker.kernels.assignment.cost_matrix import SMALL

COSTS = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=7),
    elements=st.sampled_from([0.0, -0.0, 0.5, 1.0, np.inf]) | st.floats(-1, 1),
)
LIMITS = st.sampled_from([np.inf, 0.5, 0.0, -0.5])
SOLVERS = "small", "in full", "on a graph"


def choose(solver, monkeypatch):
    monkeypatch.setattr(assignment, "SMALL", SMALL if solver == "small" else 0)
    monkeypatch.setattr(assignment, "SPARSE", float(solver == "on a graph"))


def pairs_of(result):
    return list(zip(*(indices.tolist() for indices in result), strict=True))


def check_best(cost, max_cost):
    rows, columns = assign(cost, max_cost)
    count, total = best_pairs(cost, max_cost)
    assert len(set(rows)) == len(set(columns)) == len(rows) == count
    assert (np.diff(rows) > 0).all() and (cost[rows, columns] <= max_cost).all()
    assert cost[rows, columns].sum() == pytest.approx(total, abs=1e-9)


@given(COSTS, LIMITS)
def test_hungarian_takes_the_most_pairs_at_the_least_cost(cost, max_cost):
    check_best(cost, max_cost)


@given(COSTS, LIMITS)
def test_greedy_equals_sorting_every_pair(cost, max_cost):
    assert pairs_of(assign(cost, max_cost, "greedy")) == greedy_pairs(cost, max_cost)


@pytest.mark.parametrize("shape", [(70, 70), (30, 64), (65, 30)])
@pytest.mark.parametrize("share", [0.02, 0.04, 0.1, 1.0])
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_at_every_density(shape, share, solver, monkeypatch):
    choose(solver, monkeypatch)
    rng = np.random.default_rng(0)
    for levels in (4, 2**40):
        cost = np.where(rng.random(shape) < share, rng.integers(-levels, levels, shape) / levels, 2.0)
        check_best(cost, 1.0)
        assert pairs_of(assign(cost, 1.0, "greedy")) == greedy_pairs(cost, 1.0)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seed", range(6))
def test_blocks_with_too_many_rows_beside_blocks_with_too_few(solver, seed, monkeypatch):
    choose(solver, monkeypatch)
    rng = np.random.default_rng(seed)
    row_blocks, column_blocks = (rng.choice(5, side, p=rng.dirichlet([1] * 5)) for side in (SMALL, 70))
    steps = row_blocks[:, None] - column_blocks
    cost = np.where((steps == 0) | (steps == seed % 2), rng.normal(size=steps.shape), np.inf)
    cost[rng.random(len(cost)) < 0.1], cost[:, rng.random(70) < 0.1] = np.inf, np.inf
    check_best(cost, 1.0)
    check_best(cost.T, 1.0)


@pytest.mark.parametrize("shape", [(12, 12), (5, 9), (9, 5), (1, 1), (0, 3), (3, 0)])
def test_the_result_is_scipys(shape):
    cost = np.random.default_rng(1).normal(size=shape)
    for ours, scipys in zip(assign(cost), linear_sum_assignment(cost), strict=True):
        assert ours.dtype == np.int64 and np.array_equal(ours, scipys)


def test_pairs_over_the_limit_are_left_out_of_the_problem():
    # The best full solution takes 0.45 and 0.55; filtering that would keep 0.45.
    assert pairs_of(assign([[0.1, 0.45], [0.55, 1.0]], 0.5)) == [(0, 0)]


def test_a_cost_at_the_limit_is_allowed():
    assert pairs_of(assign([[3]], 3)) == [(0, 0)]


@pytest.mark.parametrize("matcher", ["hungarian", "greedy"])
def test_equal_costs_give_the_diagonal(matcher):
    assert pairs_of(assign(np.ones((4, 6)), matcher=matcher)) == [(index, index) for index in range(4)]


@pytest.mark.parametrize("size", [3, SMALL + 1])
def test_a_huge_cost_that_is_not_needed_does_not_blur_small_ones(size):
    cost = np.full((size, size), np.inf)
    cost[:3, 0], cost[1, 1], cost[1, 2] = [2e-9, 3e-9, 1e-9], 1e18, 1.0
    assert pairs_of(assign(cost)) == [(1, 2), (2, 0)]


def test_the_largest_floats_do_not_overflow():
    cost = np.array([[1, 0.9, 0.2], [-1, 1, 1], [-0.9, 1, 0.9]])
    assert pairs_of(assign(cost * sys.float_info.max)) == pairs_of(linear_sum_assignment(cost))


def test_greedy_follows_the_longest_chain():
    """Each row's favourite column prefers the next row."""
    cost = np.full((50, 50), np.inf)
    steps = np.arange(2 * 50 - 1)
    cost[(steps + 1) // 2, steps // 2] = -steps
    assert pairs_of(assign(cost, matcher="greedy")) == greedy_pairs(cost)


def test_an_empty_list_gives_no_pairs():
    assert pairs_of(assign([])) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2],), r"shape \(2,\)"),
        ((np.zeros((2, 2, 2)),), "one matrix at a time"),
        (([[1, 2], [3]],), "rows of equal length"),
        (([[1, np.nan]],), r"cost\[0, 1\] is nan; use math.inf"),
        (([[1, np.nan]], 0.5, "greedy"), "is nan"),
        ((np.full((SMALL + 1, 2), np.nan),), "is nan"),
        (([[-np.inf]],), "is -inf"),
        (([[1]], np.nan), "max_cost must be a number"),
        (([[1]], "greedy"), "max_cost must be a number"),
        (([[1]], 1, "hungaria"), "did you mean 'hungarian'"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        assign(*arguments)
