"""IoU, NMS and assignment beside their peers: python benchmarks/boxes.py [SECTION ...]

The sections are matrix, fresh, rotated, tensors, nms, million, assign and gpu.
Calls go round many inputs. On a single one, the processor would learn every branch by heart.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, cycle, product, starmap
from statistics import median
from timeit import timeit
from typing import Any

import cv2
import cython_bbox
import numpy as np
import powerboxes
import torch
from pycocotools import mask
from scipy.optimize import linear_sum_assignment
from timing import against_fastest_peer, duration, measure, print_table
from torchvision import ops

from tracker import assign, convert_boxes, iou, iou_matrix, nms

Contender = tuple[Callable[..., object], Sequence[tuple[Any, ...]]]  # A function and its sets of arguments.
Rows = Iterator[list[object]]

RESULTS = ["tracker", "Fastest peer", "Its time", "Speed-up"]
TORCHVISION = {
    "iou": ops.box_iou,
    "giou": ops.generalized_box_iou,
    "diou": ops.distance_box_iou,
    "ciou": ops.complete_box_iou,
}
ARRAY_PEERS = {
    "iou": {
        "cython_bbox": cython_bbox.bbox_overlaps,
        "powerboxes": powerboxes.iou_distance,
        "powerboxes, parallel": powerboxes.parallel_iou_distance,
    },
    "giou": {
        "powerboxes": powerboxes.giou_distance,
        "powerboxes, parallel": powerboxes.parallel_giou_distance,
    },
    "diou": {"powerboxes": powerboxes.diou_distance},
    "ciou": {"powerboxes": powerboxes.ciou_distance},
    "ioa": {},
}
rng = np.random.default_rng(0)


def scattered(count: int, axes: int = 2) -> np.ndarray:
    corner = rng.uniform(0, 1800, (count, axes))
    return np.hstack([corner, corner + rng.uniform(20, 120, (count, axes))])


def clustered(count: int) -> np.ndarray:
    """Ten boxes to an object, as a detector gives them."""
    return scattered(count // 10)[rng.integers(0, count // 10, count)] + rng.normal(0, 2, (count, 4))


def many(make: Callable[[], tuple[Any, ...]], size: int) -> list[tuple[Any, ...]]:
    return [make() for _ in range(max(1, 10_000 // size))]


def as_tensors(inputs: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return [tuple(map(torch.from_numpy, arguments)) for arguments in inputs]


def race(contenders: Mapping[str, Contender], repeats: int = 5) -> dict[str, float]:
    turns = {
        name: starmap(function, cycle(inputs)).__next__ for name, (function, inputs) in contenders.items()
    }
    return measure(turns, repeats)


def matrix_row(kind: str, count: int) -> list[object]:
    inputs = many(lambda: (scattered(count), scattered(count)), count)
    contenders: dict[str, Contender] = {"tracker": (lambda a, b: iou_matrix(a, b, kind=kind), inputs)}
    contenders |= {name: (function, inputs) for name, function in ARRAY_PEERS[kind].items()}
    if kind == "ioa":
        crowd = np.ones(count, np.uint8)
        sized = [(*(convert_boxes(boxes, "xyxy", "xywh") for boxes in pair), crowd) for pair in inputs]
        contenders["pycocotools"] = mask.iou, sized
    elif count <= 1000:  # Beyond that it falls further behind, and needs gigabytes.
        contenders["torchvision"] = TORCHVISION[kind], as_tensors(inputs)
    return [kind, count, *against_fastest_peer(race(contenders, 4))]


def solid_row(count: int) -> list[object]:
    """No peer has 3D boxes, so this is against what one would write in NumPy."""

    def broadcast(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        shared = (np.minimum(a[:, None, 3:], b[:, 3:]) - np.maximum(a[:, None, :3], b[:, :3])).clip(0).prod(2)
        return shared / ((a[:, 3:] - a[:, :3]).prod(1)[:, None] + (b[:, 3:] - b[:, :3]).prod(1) - shared)

    inputs = [(scattered(count, 3), scattered(count, 3))]
    contenders = {"tracker": (partial(iou_matrix, box_format="xyzxyz"), inputs), "NumPy": (broadcast, inputs)}
    return ["iou, 3D", count, *against_fastest_peer(race(contenders))]


def matrix() -> None:
    rows = chain(
        (matrix_row("iou", count) for count in (10, 100, 300, 1000, 3000, 10_000)),
        starmap(matrix_row, product(("giou", "diou", "ciou", "ioa"), (10, 100, 1000, 10_000))),
        map(solid_row, (10, 100, 1000)),
    )
    print_table("`iou_matrix`, N x N, float64 arrays", ["Kind", "N", *RESULTS], rows)
    print("\nFor boxes that do not overlap, powerboxes skips the work of DIoU and CIoU and wrongly gives 0.")


def fresh_rows() -> Rows:
    for count in (2100, 2400, 2700, 3000, 3500, 5000):
        a, b = scattered(count), scattered(count)
        contenders = {
            "tracker": partial(iou_matrix, a, b),
            "powerboxes, parallel": partial(powerboxes.parallel_iou_distance, a, b),
        }
        yield [count, *against_fastest_peer(measure(contenders, 11, median))]


def fresh() -> None:
    """Over 32 MB, the C library gets each result anew from the system."""
    print_table("`iou_matrix`, N x N, into fresh memory; medians", ["N", *RESULTS], fresh_rows())


def tensor_rows() -> Rows:
    for kind, count in [
        ("iou", 10),
        ("iou", 100),
        ("iou", 1000),
        ("giou", 100),
        ("diou", 100),
        ("ciou", 100),
    ]:
        inputs = as_tensors([(np.float32(scattered(count)), np.float32(scattered(count)))])
        contenders = {
            "tracker": (partial(iou_matrix, kind=kind), inputs),
            "torchvision": (TORCHVISION[kind], inputs),
        }
        yield [f"`iou_matrix`, {kind}", count, *against_fastest_peer(race(contenders))]
    for count in (100, 10_000):
        a, b = (torch.tensor(scattered(count), dtype=torch.float32, requires_grad=g) for g in (True, False))
        contenders = {
            "tracker": (lambda a, b: (1 - iou(a, b, kind="giou")).sum().backward(), [(a, b)]),
            "torchvision": (lambda a, b: ops.generalized_box_iou_loss(a, b).sum().backward(), [(a, b)]),
        }
        yield ["GIoU loss and its gradient", count, *against_fastest_peer(race(contenders))]


def tensors() -> None:
    print_table("float32 tensors on the CPU", ["Call", "N", *RESULTS], tensor_rows())


def nms_row(scene: Callable[[int], np.ndarray], count: int, classes: int) -> list[object]:
    inputs = many(lambda: (scene(count), rng.random(count), rng.integers(0, classes, count)), count)
    for_opencv = [(convert_boxes(b, "xyxy", "xywh"), np.float32(s), np.int32(c)) for b, s, c in inputs]
    contenders: dict[str, Contender] = {
        "tracker": (lambda b, s, c: nms(b, s, 0.5), inputs),
        "powerboxes": (lambda b, s, c: powerboxes.nms(b, s, 0.5, 0), inputs),
        "powerboxes, R-tree": (lambda b, s, c: powerboxes.rtree_nms(b, s, 0.5, 0), inputs),
        "torchvision": (lambda b, s, c: ops.nms(b, s, 0.5), as_tensors(inputs)),
        "OpenCV": (lambda b, s, c: cv2.dnn.NMSBoxes(b, s, 0, 0.5), for_opencv),
    }
    if classes > 1:
        contenders = {
            "tracker": (lambda b, s, c: nms(b, s, 0.5, c), inputs),
            "torchvision": (lambda b, s, c: ops.batched_nms(b, s, c, 0.5), as_tensors(inputs)),
            "OpenCV": (lambda b, s, c: cv2.dnn.NMSBoxesBatched(b, s, c, 0, 0.5), for_opencv),
        }
    return [scene.__name__, classes, count, *against_fastest_peer(race(contenders, 5 if count < 3000 else 2))]


def suppression() -> None:
    cases = [(clustered, 1), (scattered, 1), (clustered, 80)]
    rows = (
        nms_row(scene, count, classes) for scene, classes in cases for count in (10, 100, 300, 1000, 10_000)
    )
    print_table("`nms` at an IoU of 0.5", ["Boxes", "Classes", "N", *RESULTS], rows)


def million_rows() -> Rows:
    count = 1_000_000
    corners = rng.uniform(0, 100_000, (count, 2))
    scenes = {
        "scattered": (scattered(count), None),
        "clustered": (clustered(count), None),
        "over a wide field": (np.hstack([corners, corners + rng.uniform(20, 120, (count, 2))]), None),
        "scattered, in 80 classes": (scattered(count), rng.integers(0, 80, count)),
    }
    for name, (boxes, classes) in scenes.items():
        call = partial(nms, boxes, rng.random(count), 0.5, classes)
        yield [name, duration(timeit(call, number=1))]


def million() -> None:
    nms(scattered(1), [1], 0.5)
    print_table("`nms` of a million boxes", ["Boxes", "tracker"], million_rows())


def rotated(count: int, copies: int = 1) -> np.ndarray:
    """`copies` boxes to an object, as a detector gives them."""
    objects = rng.uniform([0, 0, 20, 20, -np.pi], [1000, 1000, 120, 120, np.pi], (count // copies, 5))
    return rng.permutation(np.repeat(objects, copies, 0)) + rng.normal(0, [2, 2, 2, 2, 0.03], (count, 5))


def rotated_rows() -> Rows:
    def with_peers(ours: Callable[..., object], inputs: list[Any], *peers: Any) -> list[str]:
        in_degrees = [[v * [1, 1, 1, 1, 180 / np.pi] if np.ndim(v) == 2 else v for v in i] for i in inputs]
        contenders: dict[str, Any] = {f"powerboxes, `{peer.__name__}`": (peer, in_degrees) for peer in peers}
        return against_fastest_peer(race({"tracker": (ours, inputs)} | contenders))

    counts = 100, 300, 1000, 3000
    for count in counts:
        pairs = many(lambda count=count: (rotated(count), rotated(count)), count)
        peers = powerboxes.rotated_iou_distance, powerboxes.parallel_rotated_iou_distance
        yield ["`iou_matrix`", count, *with_peers(lambda a, b: iou_matrix(a, b, "cxcywha"), pairs, *peers)]
    for (scene, copies), count in product((("scattered", 1), ("clustered", 10)), counts):
        inputs = many(lambda n=count, copies=copies: (rotated(n, copies), rng.random(n), 0.5, 0), count)
        peers = powerboxes.rotated_nms, powerboxes.rtree_rotated_nms
        cells = with_peers(lambda b, s, limit, _: nms(b, s, limit, box_format="cxcywha"), inputs, *peers)
        yield [f"`nms`, {scene}", count, *cells]


def rotated_boxes() -> None:
    print_table("Rotated boxes", ["Call", "N", *RESULTS], rotated_rows())


def tracking_costs(count: int) -> np.ndarray:
    boxes = scattered(count)
    return 1 - iou_matrix(boxes, rng.permutation(boxes) + rng.normal(0, 8, boxes.shape))


def uniform(count: int) -> np.ndarray:
    return rng.random((count, count))


def distances(count: int) -> np.ndarray:
    return np.linalg.norm(rng.random((count, 1, 2)) - rng.random((count, 2)), axis=2)


def some(count: int, share: float) -> np.ndarray:
    return rng.permutation(count) < share * count


def forbidding(cost: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.where(where, np.inf, cost)


def within(cost: np.ndarray, limit: float) -> np.ndarray:
    return forbidding(cost, cost > limit)


def assignment_rows() -> Rows:
    costs: dict[str, Callable[[int], np.ndarray]] = {
        "uniform": uniform,
        "uniform, 3N x N": lambda n: rng.random((3 * n, n)),
        "distances": distances,
        "1 - IoU": tracking_costs,
        "1 - IoU, up to 0.7": lambda n: within(tracking_costs(n), 0.7),
        "the nearest 5% of distances": lambda n: within(distances(n), 0.13),
        "half the columns forbidden": lambda n: forbidding(uniform(n), some(n, 0.5)),
        "half the rows forbidden": lambda n: forbidding(uniform(n), some(n, 0.5)[:, None]),
        "a tall block and a wide one": lambda n: forbidding(
            uniform(n), some(n, 0.7)[:, None] != some(n, 0.3)
        ),
    }
    for (name, make), count in product(costs.items(), (10, 30, 100, 1000)):
        inputs = many(lambda make=make, count=count: (make(count),), 4 * count)
        finite = [(np.minimum(cost, 1e4),) for (cost,) in inputs]
        seconds = race({"tracker": (assign, inputs), "SciPy": (linear_sum_assignment, finite)})
        yield [name, count, *against_fastest_peer(seconds)]


def assignment() -> None:
    print_table("`assign` on N x N costs", ["Costs", "N", *RESULTS], assignment_rows())
    print("\nSciPy refuses a matrix that has no full matching, so it gets a large cost for a forbidden pair.")


def gpu_rows() -> Rows:
    def finished(function: Callable[..., object], *arguments: object) -> None:
        function(*arguments)
        torch.cuda.synchronize()

    for count in (1000, 4000, 16_000):
        a, b = (torch.tensor(scattered(count), dtype=torch.float32, device="cuda") for _ in range(2))
        contenders = {
            "tracker": (finished, [(iou_matrix, a, b)]),
            "torchvision": (finished, [(ops.box_iou, a, b)]),
        }
        seconds = race(contenders)
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        size = iou_matrix(a, b).nbytes
        yield [
            count,
            *against_fastest_peer(seconds),
            f"{(torch.cuda.max_memory_allocated() - before) / size:.2f}",
        ]


def gpu() -> None:
    if torch.cuda.is_available():
        title = f"`iou_matrix`, N x N, float32 on {torch.cuda.get_device_name()}"
        print_table(title, ["N", *RESULTS, "Peak memory / result"], gpu_rows())
    else:
        print("\nNo CUDA GPU here: nothing was measured on one.")


SECTIONS = {
    "matrix": matrix,
    "fresh": fresh,
    "rotated": rotated_boxes,
    "tensors": tensors,
    "nms": suppression,
    "million": million,
    "assign": assignment,
    "gpu": gpu,
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        rng = np.random.default_rng(0)  # The same boxes in any order: powerboxes panics on some others.
        SECTIONS[section]()
