import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.evaluation.references import write_coco
from tests.evaluation.samples import write_sequence
from tests.tracking.test_tuning import write_sequence as write_walkers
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


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("flag", ["--help", "--json"])
def test_printing_to_a_full_disk_is_one_line(tmp_path, flag):
    arguments = [flag] if flag == "--help" else ["eval", *write_sequence(tmp_path, "a", 0), flag]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "tracker", *arguments], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1 and b"Traceback" not in done.stderr
    assert done.stderr.endswith(b"No space left on device\n")


def test_settings_tuned_offline_are_recommended_offline(cli, tmp_path):
    done = cli(
        "tune", write_walkers(tmp_path / "a", noise=4), "-o", tmp_path / "s.yaml", "--offline", "--trials", 60
    )
    assert done.stdout.endswith("s.yaml --offline\n")
