"""Rotated boxes and points, against TrackEval's metrics on similarities that are worked out apart."""

import json

import numpy as np
import polars as pl
import pytest
import shapely
from shapely.affinity import rotate

from tests.evaluation.references import trackeval_on_similarities
from tests.evaluation.samples import write_sequence
from tracker import InputError
from tracker.data import DetectionTable
from tracker.evaluation import evaluate, evaluate_detections
from tracker.evaluation.tuning import tune
from tracker.extras import hulls


def rotated_ious(truth, result):
    def outlines(rows):
        boxes = [
            (shapely.box(x - w / 2, y - h / 2, x + w / 2, y + h / 2), angle) for x, y, w, h, angle in rows
        ]
        return np.array([rotate(box, angle, use_radians=True) for box, angle in boxes], object)

    a, b = outlines(truth)[:, None], outlines(result)
    shared = shapely.area(shapely.intersection(a, b))
    return shared / (shapely.area(a) + shapely.area(b) - shared)


@pytest.fixture
def sides(tmp_path):
    """Truth and a poor result, each as rows of frame, id, cx, cy, w, h, angle."""
    truth, results = write_sequence(tmp_path, "a", 0, frames=40, objects=12)
    tables = [np.loadtxt(file, delimiter=",")[:, :6] for file in (truth / "a/gt/gt.txt", results / "a.txt")]
    return [np.column_stack([rows, rows[:, 0] / 7 + rows[:, 4] / 100 - 3]) for rows in tables]


def save(path, rows, columns):
    pl.DataFrame(rows[:, : 2 + len(columns)], ["frame", "id", *columns], orient="row").write_csv(path)
    return path


def saved(folder, sides, columns):
    return [save(folder / name, rows, columns) for name, rows in zip("tr", sides, strict=True)]


def test_rotated_boxes(tmp_path, sides):
    ours = evaluate(*saved(tmp_path, sides, ["cx", "cy", "w", "h", "angle"])).as_dict()
    theirs = trackeval_on_similarities(*sides, rotated_ious)
    assert theirs["IDSW"] > 5
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize("distance", [None, 12])
def test_points(tmp_path, sides, distance):
    from trackeval.datasets._base_dataset import _BaseDataset

    scores = evaluate(*saved(tmp_path, sides, ["x", "y"]), distance=distance)
    (used,) = scores.distances.values()
    assert used == distance or 2 < used < 12

    def nearness(truth, result):
        return _BaseDataset._calculate_euclidean_similarity(truth[:, :2], result[:, :2], 2 * used)

    ours, theirs = scores.as_dict(), trackeval_on_similarities(*sides, nearness)
    assert theirs["IDSW"] > 5
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=1e-6)


def test_the_default_distance_is_in_the_truths_units(tmp_path, sides):
    pixels = evaluate(*saved(tmp_path, sides, ["x", "y"]))
    in_metres = [rows * [1, 1, 0.01, 0.01, 1, 1, 1] for rows in sides]
    metres = evaluate(*saved(tmp_path, in_metres, ["x", "y"]))
    assert (metres.hota, 100 * metres.distances["t"]) == pytest.approx((pixels.hota, pixels.distances["t"]))


@pytest.mark.parametrize(
    ("columns", "name"), [(["cx", "cy", "w", "h", "angle"], "obb"), (["x", "y"], "points")]
)
def test_tuning_takes_each_shape(tmp_path, columns, name):
    frame, who = np.divmod(np.arange(90), 3)
    rows = np.column_stack([frame + 1, who, 2 * frame, 50 * who, 0 * who + 30, 0 * who + 10, frame / 20])
    for part in "gt", "det":
        (tmp_path / part).mkdir()
        save(tmp_path / part / f"{name}.txt", rows, columns)
    tuning = tune(tmp_path, trials=3, fps=30)
    assert min(tuning.tuned_part[0].idf1, tuning.held_out[0].idf1) > 90


@pytest.fixture
def files(tmp_path):
    def write(truth, result):
        (tmp_path / "t.csv").write_text(truth)
        (tmp_path / "r.csv").write_text(result)
        return tmp_path / "t.csv", tmp_path / "r.csv"

    return write


ROTATED, POINTS = "frame,id,cx,cy,w,h,angle\n", "frame,id,x,y\n"


def test_crossed_boxes_with_one_hull_do_not_match(files):
    crossed = files(ROTATED + "1,1,0,0,20,2,0.7854", ROTATED + "1,1,0,0,20,2,-0.7854")
    assert (evaluate(*crossed).idf1, evaluate_detections(*crossed).ap50) == (0, 0)
    swapped = files(ROTATED + "1,1,0,0,20,2,0.7854", ROTATED + "1,1,0,0,2,20,-0.7854")
    assert (evaluate(*swapped).idf1, evaluate_detections(*swapped).ap) == (100, 100)
    assert evaluate(*files(ROTATED + "1,1,0,0,20,2,1", "")).misses == 1


def test_a_match_with_a_shape_that_is_not_considered_is_left_out(files):
    both = files("frame,id,x,y,consider\n1,1,0,0,1\n1,2,50,0,0", POINTS + "1,1,0,0\n1,2,50,0")
    assert (evaluate(*both).false_positives, evaluate(*both, rules="all").false_positives) == (0, 1)


@pytest.mark.parametrize(
    ("truth", "compared"),
    [
        (ROTATED + "1,1,5,5,6,2,1.5708\n2,1,55,5,6,2,1.5708", "upright"),
        (POINTS + "1,1,5,5\n2,1,55,5", "centres"),
    ],
)
def test_unlike_shapes_are_compared_by_what_both_have(files, caplog, truth, compared):
    assert evaluate(*files(truth, "1,1,4,2,2,6\n2,1,54,2,2,6")).hota == 100
    assert compared in caplog.text.partition(", so ")[2]


def test_points_counted_from_0_are_noticed(files):
    def walk(frames, shift):
        return POINTS + "".join(f"{frame + shift},1,{20 * frame},0\n" for frame in frames)

    with pytest.raises(InputError, match="--first-frame"):
        evaluate(*files(walk(range(1, 41), 0), walk(range(3, 41), -1)))


def test_the_command_states_the_distance(cli, files):
    both = files(POINTS + "1,1,0,0\n2,1,100,0", POINTS + "1,1,0,3\n2,1,100,3")
    assert "within a distance of 2; --distance" in cli("eval", *both).stdout
    scores = json.loads(cli("eval", *both, "--distance", 3, "--json").stdout)
    assert (scores["IDF1"], scores["distances"]) == (100, {"t": 3})
    assert [evaluate_detections(*both, distance=distance).recall for distance in (2.9, 3.1)] == [0, 100]


@pytest.mark.parametrize(("distance", "message"), [(None, "one place"), (0, "above 0"), (np.nan, "above 0")])
def test_no_sound_distance(files, distance, message):
    with pytest.raises(InputError, match=message):
        evaluate(*files(POINTS + "1,1,0,0", POINTS + "1,1,0,0"), distance=distance)


def test_a_callers_detections_are_not_reordered(sides, tmp_path):
    truth, result = sides
    rotated, scores = result[:, 2:].copy(), np.linspace(0.1, 1, len(result))
    rows = np.column_stack([result[:, 0], hulls(rotated), scores, np.zeros(len(result))])
    given = DetectionTable(rows.copy(), {"rotated_boxes": rotated})
    file = save(tmp_path / "truth.csv", truth, ["cx", "cy", "w", "h", "angle"])
    assert evaluate_detections(file, given, first_frame=1).ap50 > 0
    assert np.array_equal(given.rows, rows) and np.array_equal(rotated, result[:, 2:])
