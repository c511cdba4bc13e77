"""Damaged, huge and malicious files: an `InputError` or the right rows, never a crash."""

import io
import json
import random
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from tests.damage import ODD_VALUES, damage, with_odd_values
from tests.tables.test_reading import CSV, MOT, TRUTH, european
from tracker import InputError
from tracker.formats.dataframes import as_track_table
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


def count_refusals(read, rounds):
    refused = 0
    for _ in range(rounds):
        try:
            assert np.isfinite(read()).all()
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    return refused


@pytest.mark.parametrize("kind", SAMPLES)
def test_damaged_files(tmp_path, capfd, kind, rounds=150):
    (sample, readers), chance, path = SAMPLES[kind], random.Random(kind), tmp_path / "seqinfo.ini"

    def read():
        path.write_bytes(damage(sample.encode(), chance))
        return chance.choice(readers)(path)

    assert 0 < count_refusals(read, rounds) < rounds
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


@pytest.mark.parametrize("sample", [JSON_LINES, MASKS], ids=["boxes", "masks"])
def test_json_lines_with_odd_values(save, sample, rounds=100):
    chance = random.Random(0)

    def read():
        records = with_odd_values(list(map(json.loads, sample.splitlines())), chance)
        return read_tracks(save("\n".join(map(json.dumps, records))))

    assert 0 < count_refusals(read, rounds) < rounds


def test_data_frames_with_odd_values(rounds=100):
    pd = pytest.importorskip("pandas")
    chance, sample = random.Random(0), pd.read_csv(io.StringIO(POSES)).assign(label="car", segmentation=None)

    def read():
        columns = sample.to_dict("list")
        columns[chance.choice(list(columns))][chance.randrange(2)] = chance.choice([*ODD_VALUES, b"1", 1j])
        return as_track_table(pd.DataFrame(columns)).rows

    assert 0 < count_refusals(read, rounds) < rounds


def test_damaged_parquet(save, rounds=100):
    chance, whole = random.Random(0), io.BytesIO()
    pl.read_csv(POSES.encode()).write_parquet(whole)

    def read():
        content = bytearray(whole.getvalue())
        content[chance.randrange(len(content))] = chance.randrange(256)
        return read_tracks(save(bytes(content)))

    assert 0 < count_refusals(read, rounds) < rounds


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
def test_damaged_embeddings(save, rounds=100):
    chance, whole, path = random.Random(0), io.BytesIO(), save(NAMED)
    np.save(whole, np.zeros((2, 4), np.float16))

    def read():
        path.with_suffix(".npy").write_bytes(damage(whole.getvalue(), chance))
        return read_detections(path).rows

    assert 0 < count_refusals(read, rounds) < rounds


def test_parquet_is_limited_by_what_its_known_columns_unpack_to(tmp_path, monkeypatch):
    monkeypatch.setattr("tracker.formats.tables.reader.MAX_FILE_BYTES", 3 * 8 * 100)
    table = pl.DataFrame({"frame": range(101), "x": 1, "y": 1, "picture": b"1" * 999})
    table.head(100).write_parquet(path := tmp_path / "points.parquet")
    assert len(read_detections(path).rows) == 100
    table.write_parquet(path)
    with pytest.raises(InputError, match="more than the limit"):
        read_detections(path)


def test_masks_are_limited_by_what_they_unpack_to(save, monkeypatch):
    monkeypatch.setattr("tracker.formats.tables.extras.MAX_FILE_BYTES", 2 * 80 * 80 // 8)
    line = '{"frame":1,"x":1,"y":2,"segmentation":[[0,0,79,0,79,79]]}\n'
    assert len(read_detections(save(2 * line)).rows) == 2
    with pytest.raises(InputError, match="more than the limit"):
        read_detections(save(3 * line))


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
