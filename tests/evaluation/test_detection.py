import json

import numpy as np
import pytest

from tests.evaluation.references import coco_evaluation, coco_precisions, write_coco
from tracker import InputError
from tracker.evaluation import evaluate_detections

NAMED = "frame,x1,y1,x2,y2,score,class\n"


@pytest.fixture
def score(tmp_path):
    def of(truth, found, suffix="txt", **options):
        files = tmp_path / f"truth.{suffix}", tmp_path / f"found.{suffix}"
        for file, content in zip(files, (truth, found), strict=True):
            file.write_text(content if isinstance(content, str) else json.dumps(content))
        return evaluate_detections(*files, **options)

    return of


@pytest.mark.parametrize(
    ("seed", "images", "classes", "objects", "detections", "most"),
    [(0, 40, 5, 7, 30, 100), (1, 4, 1, 60, 250, 100), (2, 30, 40, 2, 3, 100), (3, 10, 2, 20, 40, 5)],
)
def test_parity_with_pycocotools(tmp_path, seed, images, classes, objects, detections, most):
    files = write_coco(tmp_path, seed, images, classes, objects, detections)
    ours, theirs = evaluate_detections(*files, max_detections=most), coco_evaluation(*files, most)
    assert (ours.ap, ours.ap50, ours.ap75) == pytest.approx(tuple(coco_precisions(theirs).values()), abs=1e-6)
    for position in range(classes + 1):
        of = ours.classes.get(f"class {position + 1}")
        mine = (of.ap, of.ap50, of.ap75) if of else (None,) * 3
        assert mine == pytest.approx(tuple(coco_precisions(theirs, position).values()), abs=1e-6)


def test_hits_at_a_threshold_agree_with_pycocotools(tmp_path):
    files = write_coco(tmp_path, 4, 30, 3)
    hits = false = 0
    for image in filter(None, coco_evaluation(*files).evalImgs):
        counted = ~image["dtIgnore"][5].astype(bool) & (np.array(image["dtScores"]) >= 0.2)
        hits += np.count_nonzero(image["dtMatches"][5][counted])
        false += np.count_nonzero(image["dtMatches"][5][counted] == 0)
    ours = evaluate_detections(*files, iou=0.75, min_score=0.2)
    assert (ours.true_positives, ours.false_positives) == (hits, false)
    loaded = [json.loads(file.read_text()) for file in files]
    loaded[1] = [
        each | {"bbox": np.array(each["bbox"]), "image_id": np.int32(each["image_id"])} for each in loaded[1]
    ]
    assert evaluate_detections(*loaded, iou=0.75, min_score=0.2) == ours


def test_values_worked_by_hand(score):
    truth = "1,1,0,0,10,10\n1,2,50,0,10,10\n2,1,0,0,10,10\n2,2,50,0,10,10\n"
    found = "1,-1,0,0,10,10,0.9\n1,-1,1,0,9,10,0.8\n2,-1,0,0,10,6,0.7\n"
    scores = score(truth, found)
    assert (scores.precision, scores.recall, scores.mean_iou) == pytest.approx((200 / 3, 50, 80))
    assert (scores.ap50, scores.ap75) == pytest.approx((100 * (26 + 25 * 2 / 3) / 101, 100 * 26 / 101))
    assert score(truth, found, iou=1).true_positives == 1
    assert (score(truth, "").ap, score(truth, "").precision) == (0, None)


def test_distractors_and_crowds_in_mot_text_excuse_detections(score):
    walker, static, occluder = "1,1,0,0,9,9,1,1,1", "1,2,20,0,9,9,0,7,1", "1,3,40,0,9,9,0,9,1"
    truth = "\n".join([walker, static, occluder, "1,4,100,0,99,99,0,13,1", "1,5,60,0,9,9,0,1,1"])
    scores = score(truth, "".join(f"1,-1,{x},0,9,9,0.5\n" for x in (0, 20, 40, 60, 110, 130)))
    assert (scores.true_positives, scores.false_positives, scores.misses) == (1, 1, 0)


def test_classes_are_matched_by_name(score):
    truth = NAMED + "1,0,0,9,9,1,car\n1,20,0,29,9,1,person\n"
    scores = score(truth, NAMED + "1,0,0,9,9,1,Car\n1,20,0,29,9,1,bus\n")
    assert {name: of.ap for name, of in scores.classes.items()} == {"car": 100, "person": 0, "bus": None}
    assert (scores.ap, scores.precision) == (50, 50)
    with pytest.raises(InputError, match="one names its classes and one numbers them"):
        score(truth, NAMED + "1,0,0,9,9,1,0\n")
    with pytest.raises(InputError, match="label both alike"):
        score(truth, NAMED + "1,0,0,9,9,1,automobile\n")


def test_rows_in_memory(tmp_path):
    (tmp_path / "truth.csv").write_text(NAMED + "1,0,0,9,9,1,2\n1,20,0,29,9,1,3\n")
    rows = [[0, 0, 0, 9, 9, 0.5, 2], [0, 20, 0, 29, 9, 0.5, 2]]
    assert evaluate_detections(tmp_path / "truth.csv", rows).recall == 50
    assert evaluate_detections(tmp_path / "truth.csv", np.array(rows)[:, :6]).recall == 100


BOX = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
DATA_SET = {
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "categories": [{"id": 1, "name": "car"}],
    "annotations": [BOX],
}


def test_a_coco_export_may_number_images_and_categories_in_its_own_way(score):
    export = {
        "images": [{"id": 7, "file_name": "a.jpg"}],
        "categories": [{"id": 1, "name": "bus"}, {"id": 2, "name": "car"}],
        "annotations": [
            BOX | {"image_id": 7, "category_id": number, "score": 1 / number} for number in (1, 2)
        ],
    }
    scores = score(DATA_SET, export, "json")
    assert (scores.ap, scores.classes["bus"].false_positives) == (100, 1)


@pytest.mark.parametrize(
    ("found", "options", "message"),
    [
        ([BOX | {"image_id": 2}], {}, "image 2, which the truth does not list"),
        ([BOX | {"bbox": [1, 2, 3]}], {}, r"\$\[0\]\.bbox"),
        ([BOX, BOX | {"bbox": [1, 2, -3, 4]}], {}, "annotation 2"),
        ([BOX | {"score": 1}, BOX], {}, "annotation 2: no score"),
        ("[{", {}, "not COCO JSON"),
        ([BOX], {"iou": 50}, "such as 0.5"),
        ([BOX], {"max_detections": 0}, "max_detections"),
    ],
)
def test_bad_input(score, found, options, message):
    with pytest.raises(InputError, match=message):
        score(DATA_SET, found, "json", **options)
