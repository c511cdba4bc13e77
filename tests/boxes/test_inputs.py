import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba.core.event import install_recorder
from numpy.testing import assert_equal

from tests.boxes.reference import random_boxes
from tracker import assign, convert_boxes, iou, iou_matrix, nms

BOXES = np.round(random_boxes(0, 12, extent=30))


def every_call(boxes):
    scores = boxes[:, 0] if isinstance(boxes, np.ndarray) else [box[0] for box in boxes]
    overlaps = iou(boxes, boxes[::-1]), iou(boxes[0], boxes[1]), iou_matrix(boxes, boxes)
    return [
        *(np.float32(values) for values in overlaps),
        convert_boxes(boxes, "xyxy", "cxcywh"),
        nms(boxes, scores, 0.3),
        nms(boxes, scores, np.float32(0.25), scores),
        assign(boxes),
        assign(boxes, 20, "greedy"),
    ]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), offset=1).reshape(array.shape)


FORMS = [
    np.ndarray.tolist,
    np.float32,
    np.uint8,
    np.asfortranarray,
    np.ma.array,
    read_only,
    unaligned,
    lambda array: array.astype(">f8"),
    lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    lambda array: array[::-1].copy()[::-1],
]


def test_every_form_of_input_gives_the_same_in_eight_threads_and_nothing_compiles_again():
    expected = every_call(read_only(BOXES))
    inputs = [form(BOXES) for form in FORMS]
    with install_recorder("numba:compiler_lock") as compilations, ThreadPoolExecutor(8) as pool:
        for result in pool.map(every_call, inputs * 3):
            assert_equal(result, expected)
        nms(random_boxes(0, 400, extent=5000), np.ones(400), 0.5)
        for cost in (np.ones((60, 60)), np.full((60, 60), np.inf)):
            assign(cost)
    assert not compilations.buffer
    assert all(np.array_equal(boxes, BOXES) for boxes in inputs)


def run(program):
    return subprocess.run(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=True,
    )


def test_a_new_process_finds_the_kernels_on_disk():
    every_call(BOXES)
    assert "Compiling" not in run("from tests.boxes.test_inputs import *; every_call(BOXES)").stderr


def test_numpy_input_does_not_import_pytorch():
    program = "import sys, tracker; tracker.iou([0, 0, 1, 1], [0, 0, 2, 2]); print(*sys.modules)"
    assert {"tracker.boxes", "torch", "cv2"} & set(run(program).stdout.split()) == {"tracker.boxes"}


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_a_cap_on_memory_gives_the_same_clear_error():
    program = """
import resource, numpy, tracker
boxes = numpy.zeros((20_000, 4))
tracker.iou_matrix(boxes[:1], boxes[:1])
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 10**9,) * 2)
try:
    tracker.iou_matrix(boxes, boxes)
except tracker.InputError as error:
    print(error)
"""
    assert "20,000 x 20,000 overlaps need 3.2 GB" in run(program).stdout
