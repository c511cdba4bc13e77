"""Slow, obvious versions of what the kernels do, and boxes to try them on."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

KINDS = ("iou", "giou", "diou", "ciou", "ioa")
VARIANTS = [(kind, "xyxy") for kind in KINDS] + [(kind, "xyzxyz") for kind in KINDS if kind != "ciou"]


def random_boxes(seed, shape, box_format="xyxy", extent=100.0):
    rng, shape = np.random.default_rng(seed), (*np.atleast_1d(shape), len(box_format) // 2)
    corner = rng.uniform(0, extent, shape)
    return np.concatenate([corner, corner + rng.uniform(5, 60, shape)], axis=-1)


def overlap(a, b, kind="iou"):
    """Of two boxes that are not empty, given by corners in any number of dimensions."""
    (a_low, a_high), (b_low, b_high) = np.reshape(a, (2, -1)), np.reshape(b, (2, -1))
    shared = np.prod(np.clip(np.minimum(a_high, b_high) - np.maximum(a_low, b_low), 0, None))
    union = np.prod(a_high - a_low) + np.prod(b_high - b_low) - shared
    hull = np.maximum(a_high, b_high) - np.minimum(a_low, b_low)
    iou = shared / union
    diou = iou - math.dist((a_low + a_high) / 2, (b_low + b_high) / 2) ** 2 / sum(hull**2)
    if kind == "ciou":
        v = 4 / math.pi**2 * (math.atan2(*(a_high - a_low)) - math.atan2(*(b_high - b_low))) ** 2
        return diou - v * v / (1 - iou + v) if v else diou
    giou = iou - 1 + union / np.prod(hull)
    return {"iou": iou, "giou": giou, "diou": diou, "ioa": shared / np.prod(a_high - a_low)}[kind]


def overlap_matrix(a, b, kind="iou"):
    return np.array([[overlap(first, second, kind) for second in b] for first in a])


def suppress(overlaps, scores, threshold, classes=None):
    kept = []
    for box in sorted(range(len(scores)), key=lambda box: -scores[box]):
        rivals = kept if classes is None else [other for other in kept if classes[other] == classes[box]]
        if not (overlaps[rivals, box] > threshold).any():
            kept.append(box)
    return kept


def greedy_pairs(cost, max_cost=np.inf):
    pairs = {}
    for value, row, column in sorted((cost[*pair], *pair) for pair in np.argwhere(cost < np.inf).tolist()):
        if value <= max_cost and row not in pairs and column not in pairs.values():
            pairs[row] = column
    return sorted(pairs.items())


def best_pairs(cost, max_cost=np.inf):
    """How many pairs can be had among costs of size 1 or less, and their least total."""
    allowed = (cost <= max_cost) & (cost < np.inf)
    chosen = linear_sum_assignment(np.where(allowed, cost, 2 * len(cost) + 2))
    return allowed[chosen].sum(), cost[chosen][allowed[chosen]].sum()
