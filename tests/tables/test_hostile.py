"""Damaged, huge and malicious files: an `InputError` or the right rows, never a crash."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest

from tests.damage import damage
from tests.tables.test_reading import CSV, MOT, TRUTH, european
from tracker import InputError
from tracker.formats.detections import read_detections
from tracker.formats.exports.coco_reader import read_coco
from tracker.formats.seqinfo import read_info
from tracker.formats.tracks import read_tracks
from tracker.formats.truth import read_truth

NAMED = 'frame,id,x,y,w,h,class,class_name,note\n1,1,1,2,3,4,0,car,"a,b"\n2,1,1,2,3,4,5,bus,\n'
JSON_LINES = '{"frame":1,"id":2,"x":1,"y":2,"w":3,"h":4,"class":"car","more":[1,{}]}\n' * 3
POSES = "frame,id,cx,cy,w,h,angle,a_x,a_y,a_s,speed_kmh\n1,1,1,2,3,4,0.5,1,2,1,\n2,1,1,2,3,4,0,nan,nan,0,5\n"
MASKS = "".join(
    f'{{"frame":1,"id":2,"x":1,"y":2,"segmentation":{mask}}}\n'
    for mask in ("[[1,2,9,2,9,8]]", '{"size":[4,4],"counts":[5,2,9]}', '{"size":[4,4],"counts":"529"}')
)
COCO = json.dumps(
    {
        "images": [{"id": 1}],
        "categories": [{"id": 1, "name": "car"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "iscrowd": 0, "score": 0.5}],
    }
)
TABLE_READERS = [lambda path: read_detections(path).rows, read_tracks, lambda path: read_truth(path).boxes]
SAMPLES = {
    "mot": (MOT, TABLE_READERS),
    "csv": (CSV, TABLE_READERS),
    "european": (european(CSV), TABLE_READERS),
    "spaces": (TRUTH.replace(",", " "), TABLE_READERS),
    "named": (NAMED, TABLE_READERS),
    "jsonl": (JSON_LINES, TABLE_READERS),
    "poses": (POSES, TABLE_READERS),
    "masks": (MASKS, TABLE_READERS),
    "coco": (COCO, [lambda path: read_coco(path, "").corners]),
    "ini": ("[Sequence]\nname=a\nframeRate=30\n", [lambda path: read_info(path.parent, "frameRate") or 0]),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_damaged_files(tmp_path, capfd, kind, rounds=150):
    (sample, readers), chance, path = SAMPLES[kind], random.Random(kind), tmp_path / "seqinfo.ini"
    refused = 0
    for _ in range(rounds):
        path.write_bytes(damage(sample.encode(), chance))
        try:
            assert np.isfinite(chance.choice(readers)(path)).all()
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert 0 < refused < rounds
    assert "panicked" not in capfd.readouterr().err


def test_damaged_mot_text_that_is_accepted_is_read_as_python_reads_it(tmp_path, rounds=400):
    chance, accepted, first_line = random.Random(0), 0, MOT.encode().splitlines(keepends=True)[0]
    for _ in range(rounds):
        content = first_line + damage(MOT.encode(), chance)
        (tmp_path / "det.txt").write_bytes(content)
        try:
            rows = read_detections(tmp_path / "det.txt").rows
        except InputError:
            continue
        lines = [
            line.replace('"', "").strip(", \t\r") for line in content.decode(errors="replace").split("\n")
        ]
        cells = [line.split(",")[2:6] for line in lines if line and not line.startswith("#")]
        expected = [[x, y, x + width, y + height] for x, y, width, height in np.array(cells, float).tolist()]
        assert sorted(rows[:, 1:5].tolist()) == sorted(expected), content
        accepted += 1
    assert accepted > rounds / 50


PAST_THE_LIMITS = """
import os, resource, numpy as np
from tracker import InputError
from tracker.evaluation import evaluate, evaluate_detections
from tracker.formats.detections import read_detections

def save(text, name="file.txt"):
    with open(name, "w") as file:
        file.write(text)
    return name

def pile(count):
    return "".join(f"1,{number},0,0,9,9\\n" for number in range(count))

evaluate(save("2147483647,9007199254740991,0,0,9,9"), "file.txt")
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(os.times()[:2])) + 20,) * 2)
os.truncate(save(pile(9), "huge.txt"), 5 << 30)
deep = "[" * 10**6 + "]" * 10**6
for job in (
    lambda: read_detections("huge.txt"),
    lambda: read_detections(save("1," * 10**7)),
    lambda: read_detections(save("9" * 10**7)),
    lambda: read_detections(save('{"frame":1,"x":1,"y":1,"w":1,"h":1}\\n{"a":' + deep + "}")),
    lambda: evaluate_detections(save('{"a":' + deep + "}", "a.json"), "a.json"),
    lambda: evaluate(save(pile(100_001)), "file.txt"),
    lambda: evaluate(save(pile(50_000)), "file.txt"),
):
    try:
        job()
    except InputError as error:
        print(error)
# The peak from getrusage would include the parent's.
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory as Linux reports it")
def test_input_past_a_limit_is_refused_in_little_time_and_memory(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", PAST_THE_LIMITS], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    *messages, megabytes = done.stdout.splitlines()
    causes = "4 GiB", "columns", "no table", "keep it flat", "not COCO", "100,000 boxes", "pairs of boxes"
    for message, cause in zip(messages, causes, strict=True):
        assert cause in message
    assert int(megabytes) < 1000
