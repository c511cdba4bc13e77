import json

from tests.evaluation.references import write_coco
from tests.evaluation.samples import write_sequence
from tracker.evaluation import evaluate, evaluate_detections


def test_tracks_as_json_and_as_a_table(cli, tmp_path):
    for seed, name in enumerate("ab"):
        folders = write_sequence(tmp_path, name, seed)
    scores = evaluate(*folders)
    assert json.loads(cli("eval", *folders, "--json").stdout) == scores.as_dict()
    table = [line.split() for line in cli("eval", *folders).stdout.splitlines()]
    assert [row[0] for row in table] == ["sequence", "a", "b", "overall"]
    assert dict(zip(table[0], table[-1], strict=True))["IDF1"] == f"{scores.idf1:.2f}"


def test_detections(cli, tmp_path):
    files = write_coco(tmp_path, 0, 5, 2)
    scores = evaluate_detections(*files, iou=0.7)
    assert json.loads(cli("eval", "--detections", *files, "--iou", 0.7, "--json").stdout) == scores.as_dict()
    assert cli("eval", "--detections", *files).stdout.splitlines()[-1].split()[:2] == [
        "overall",
        f"{scores.ap:.2f}",
    ]


def test_a_mistake_is_one_line(cli, tmp_path):
    files = write_coco(tmp_path, 0, 5, 2)
    for arguments in files, (*files, "--iou", 0.7):
        done = cli("eval", *arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        assert "add --detections" in done.stderr
