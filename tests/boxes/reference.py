"""Slow, obvious versions of what the kernels do."""

import numpy as np


def greedy_pairs(cost, max_cost=np.inf):
    pairs = {}
    for value, row, column in sorted(
        (cost[row, column], row, column) for row, column in np.argwhere(cost < np.inf)
    ):
        if value <= max_cost and row not in pairs and column not in pairs.values():
            pairs[row] = column
    return sorted(pairs.items())
