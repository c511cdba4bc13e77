"""Shapes, keypoints, masks, identities, speeds and embeddings, in and out of tables."""

import csv
import json
import pickle
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from tracker import InputError
from tracker.data import Detections, Tracks, TrackTable
from tracker.detectors.replay import Replay
from tracker.extras import hulls
from tracker.formats.detections import read_detections
from tracker.formats.sequences import read_sequences
from tracker.formats.tracks import TrackWriter, check_track_path, read_track_table, read_tracks, write_tracks
from tracker.formats.truth import read_truth
from tracker.masks import Mask

NAMED_SUFFIXES = ".csv", ".jsonl", ".parquet"
ROWS = np.array([[0, 10, 20, 40, 60, 7, 0.5, 0, -1], [2, 1, 2, 3, 4, 8, 0.25, 2, -1]])
ROTATED = np.array([[20, 30, 8, 4, 0.5], [5, 6, 2, 1, -3]])
POINTS = np.array([[20.5, 30], [-5, 6]])
EXTRAS = {
    "identities": np.array([3, 8]),
    "metres": np.array([[1.5, -2], [np.nan, np.nan]]),
    "speed_kmh": np.array([np.nan, 48.25]),
    "keypoints": np.array([[[11, 22, 0.75], [0, 0, 0]], [[1, 2, 1], [3, 4, 0.5]]]),
    "masks": np.array([Mask.from_polygons([[10, 20, 30, 20, 30, 50], [35, 55, 39, 55, 39, 59]]), Mask()]),
}


def table_of(shape):
    table = TrackTable(ROWS.copy(), EXTRAS | shape)
    if shape:
        table.boxes = hulls(ROTATED) if "rotated_boxes" in shape else np.tile(POINTS, 2)
    return table


@pytest.mark.parametrize("suffix", NAMED_SUFFIXES)
@pytest.mark.parametrize("shape", [{}, {"rotated_boxes": ROTATED}, {"points": POINTS}], ids=list)
def test_every_extra_reads_back(tmp_path, suffix, shape):
    table, path = table_of(shape), tmp_path / f"t{suffix}"
    write_tracks(path, TrackTable(table.rows, table.extras | {"embeddings": np.ones((2, 4))}), 10, ["car"])
    read, names = read_track_table(path)
    np.testing.assert_allclose(read.rows, table.rows)
    np.testing.assert_equal(read.extras, table.extras)
    assert names == {0: "car"}
    assert read_detections(path).table.extras.keys() == {"keypoints", "masks", *shape}
    assert read_truth(path).box_format == table.box_format


def test_the_columns_as_other_programs_see_them(tmp_path):
    for suffix in NAMED_SUFFIXES:
        write_tracks(tmp_path / f"t{suffix}", table_of({"rotated_boxes": ROTATED}))
    row = next(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert ",".join(row) == (
        "frame,time,id,cx,cy,width,height,angle,score,class,class_name,identity,x_metres,y_metres,speed_kmh,"
        "kp0_x,kp0_y,kp0_score,kp1_x,kp1_y,kp1_score,segmentation"
    )
    assert (row["speed_kmh"], row["kp1_x"], row["kp1_score"]) == ("", "", "0.0")
    first = json.loads((tmp_path / "t.jsonl").read_text().splitlines()[0])
    assert first["segmentation"] == json.loads(row["segmentation"])
    import pyarrow.parquet

    assert pyarrow.parquet.read_table(tmp_path / "t.parquet").to_pylist()[0] == first


@pytest.mark.parametrize("shapes", [ROTATED, POINTS])
def test_arrays_have_their_shape_in_place_of_the_box(tmp_path, shapes):
    rows = np.column_stack([ROWS[:, 0], shapes, ROWS[:, 5:]])
    write_tracks(tmp_path / "whole.csv", rows)
    with TrackWriter(tmp_path / "stream.csv") as writer:
        for row in rows:
            writer.write(int(row[0]), row[0] / 30, row[None, 1:])
    assert read_tracks(tmp_path / "whole.csv").tolist() == rows.tolist()
    assert (tmp_path / "stream.csv").read_text() == (tmp_path / "whole.csv").read_text()


@pytest.mark.parametrize("row", [[0, 1, 2, 3, 4, 0.9, 0], [1, 5, 10, 20, 30, 40, 1, -1, -1, -1]])
def test_detections_and_mot_rows_do_not_pass_for_points_or_rotated_boxes(tmp_path, row):
    with pytest.raises(InputError, match="are not tracks"):
        write_tracks(tmp_path / "t.csv", [row])


@pytest.mark.parametrize("suffix", NAMED_SUFFIXES)
def test_a_stream_takes_extras_from_each_tracks_own_detection(tmp_path, suffix):
    pixels = np.zeros((2, 9, 9), bool)
    pixels[1, 2:5, 3:7] = True
    found = Detections.from_columns(np.ones((2, 4)), keypoints=EXTRAS["keypoints"], masks=pixels)
    with TrackWriter(path := tmp_path / f"t{suffix}") as writer:
        writer.write(0, 0, Tracks.from_rows([]))
        writer.flush()
        writer.write(1, 1, Tracks.from_rows([[1, 2, 3, 4, 5, 1, 0, 1]], detections=found))
        writer.flush()
        writer.write(2, 2, Tracks.from_rows([[1, 2, 3, 4, 5, 1, 0, -1]]))  # between two detections
    extras = read_track_table(path).table.extras
    assert extras["keypoints"].tolist() == [EXTRAS["keypoints"][1].tolist(), [[0, 0, 0]] * 2]
    assert extras["masks"].tolist() == [Mask.from_array(pixels[1]), Mask()]


def test_a_stream_says_what_it_has_no_column_for(tmp_path, caplog):
    with TrackWriter(tmp_path / "t.csv") as writer:
        writer.write(0, 0, ROWS[:, 1:])
        for frame in 1, 2:
            writer.write(frame, 0, Tracks.from_rows(ROWS[:, 1:]).attach(speed_kmh=np.ones(2)))
        with pytest.raises(InputError, match="another shape"):
            writer.write(3, 0, Tracks.from_rows(ROWS[:, 1:]).attach(points=POINTS))
    assert caplog.text.count("speed_kmh") == 1
    assert len(read_tracks(tmp_path / "t.csv")) == 6


def test_mot_text_says_what_it_cannot_hold(save, caplog):
    path = save("earlier", "t.txt")
    with pytest.raises(InputError, match="cannot hold points"):
        check_track_path(path, {"points": POINTS})
    with pytest.raises(InputError, match=r"cannot hold rotated boxes.*\.csv"):
        write_tracks(path, table_of({"rotated_boxes": ROTATED}))
    assert path.read_text() == "earlier"
    write_tracks(path, table_of({}))
    assert "cannot hold keypoints or masks or speed_kmh" in caplog.text
    assert read_tracks(path)[:, :7].tolist() == ROWS[:, :7].tolist()


QUARTER = [[5, 6, 4, 2, np.pi / 2]]


@pytest.mark.parametrize(
    ("text", "extras"),
    [
        (f"frame,id,cx,cy,length,width,angle\n1,-1,5,6,4,2,{np.pi / 2}", {"rotated_boxes": QUARTER}),
        (f"frame,x,y,length,width,theta\n1,5,6,4,2,{np.pi / 2}", {"rotated_boxes": QUARTER}),
        ("frame;xc;yc;w;h;Angle (deg)\n1;5;6;4;2;90,0", {"rotated_boxes": QUARTER}),
        ("frame,x,y\n1,5,6", {"points": [[5, 6]]}),
        ("frame x y\n1 5 6", {"points": [[5, 6]]}),
        ("y,x,mass,size,frame,particle\n6,5,80,2,1,0", {"points": [[5, 6]]}),
        ("FRAME,POSITION_X,POSITION_Y\n1,5,6", {"points": [[5, 6]]}),
        ('{"frame":1,"cx":5,"cy":6}', {"points": [[5, 6]]}),
        ("frame,a_x,a_y,a_s,b_x,b_y,b_s\n1,5,6,1,nan,nan,0", {"keypoints": [[[5, 6, 1], [0, 0, 0]]]}),
        ('{"frame":1,"a_x":NaN,"a_y":NaN,"b_x":5,"b_y":6}', {"keypoints": [[[0, 0, 0], [5, 6, 1]]]}),
        ('{"frame":1,"x":5,"y":6,"segmentation":"[]"}', {"points": [[5, 6]], "masks": [Mask()]}),
        ("frame_idx,a.x,a.y,b.x,b.y\n1,NA,,5,6", {"keypoints": [[[0, 0, 0], [5, 6, 1]]]}),
        ("frame;a_x;a_y;b_x;b_y\n1;5,5;6;;NaN\n", {"keypoints": [[[5.5, 6, 1], [0, 0, 0]]]}),
        ("frame,kp10_x,kp10_y,kp2_x,kp2_y\n1,1,2,5,6", {"keypoints": [[[5, 6, 1], [1, 2, 1]]]}),
        ("frame, x, y, segmentation\n1, 5, 6, ", {"points": [[5, 6]], "masks": [Mask()]}),
        ("frame,x,y,w,h,nose_x,nose_y,nose_v\n1,1,1,9,9,5,6,2", {"keypoints": [[[5, 6, 1]]]}),
        ("frame,x,y,w,h,velocity_x,velocity_y,mask\n1,1,1,9,9,fast,6,yes", {}),
    ],
)
def test_tables_as_users_have_them(save, text, extras):
    found = read_detections(save(text)).table.extras
    assert {name: values.tolist() for name, values in found.items()} == extras


def test_keypoints_alone_get_the_box_round_the_visible_ones(save):
    rows, _ = read_detections(save("frame,a_x,a_y,b_x,b_y,d_x,d_y\n1,5,9,,,7,6"))
    assert rows.tolist() == [[0, 5, 6, 7, 9, 1, 0]]


def test_an_angle_beside_a_corner_is_reported(save, caplog):
    assert read_detections(save("frame,x,y,w,h,angle\n1,5,6,4,2,1")).table.box_format == "xyxy"
    assert "cx, cy, w, h, angle" in caplog.text


def test_fractions_of_the_frame_become_pixels_in_every_shape(save):
    video = SimpleNamespace(width=200, height=100, frame_count=1, path="clip.mp4")
    found = Replay.load(save("frame,x,y,a_x,a_y,a_s\n1,0.5,0.5,0.25,0.75,1"), video).at(0)
    assert (found.boxes.tolist(), found.extras["points"].tolist()) == ([[100, 50] * 2], [[100, 50]])
    assert found.extras["keypoints"].tolist() == [[[50, 75, 1]]]
    with pytest.raises(InputError, match="give pixels"):
        Replay.load(save("frame,cx,cy,w,h,angle\n1,0.5,0.5,0.2,0.1,1"), video)


def test_identity_alone_is_the_id(save):
    assert read_tracks(save("frame,identity,x,y,w,h\n1,7,1,2,3,4"))[0, 5] == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,cx,cy,w,h,angle\n1,5,6,4,2,0\n1,5,6,4,2,45", "line 3: angle is 45.*angle_deg"),
        ("frame,x,y\n1,5,nan", "line 2: cy is nan"),
        ("frame,x,y,w\n1,5,6,4", "no column for height"),
        ("frame,x1,y1,score\n1,5,6,1", "no column for x2, y2"),
        ("frame,a_x,a_y,b_x,b_y\n1,1,2,3,4\n2,,,,", "line 3: .*every keypoint hidden"),
        ("frame,a_x,a_y,b_x,b_y\n1,1,2,three,4", "line 2: kp1_x is 'three'"),
        ("frame,a_x,a_y,b_x,b_y\n1,1,2,inf,4", "line 2: kp1_x is inf"),
        ('frame,x,y,segmentation\n1,1,2,"[[1,2,3]]"', "line 2: .*an x without a y"),
        ("frame,x,y,segmentation\n1,1,2,mask.png", "line 2: .*no mask"),
        (
            '{"frame":1,"x":1,"y":2,"segmentation":{"size":[4,4],"counts":[3,2]}}',
            "do not fill a frame of 4x4",
        ),
        ('[{"frame":1,"x":1,"y":2}]', "JSON of another layout"),
        ('{\n "frames": [\n  {"x": 1}\n ]\n}', "JSON of another layout"),
        ('{"images":[{"id":1}],"annotations":[]}', "JSON of another layout"),
        (b"PAR1 and no more", "not sound Parquet"),
    ],
)
def test_faults_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        read_detections(save(text))


def test_comments_in_json_lines(save):
    line = '{"frame":1,"x":1,"y":2,"name":"#1"}\n'
    assert read_detections(save(f"# by us\n\n{line} # more\n{line}")).class_names == {0: "#1"}
    with pytest.raises(InputError, match="line 3: cy is empty"):
        read_detections(save(f'# by us\n{line}{{"frame":2,"x":1}}'))


def test_nan_in_a_text_is_left_alone(save):
    line = json.dumps({"frame": 1, "x": 1, "y": 2, "name": (name := 'a \\": NaN, b'), "speed_kmh": np.nan})
    assert read_detections(save(line)).class_names == {0: name}


@pytest.mark.parametrize("frame", [-1, 0.5])
def test_only_whole_frames_from_0_are_written(tmp_path, frame):
    with pytest.raises(InputError, match="not whole numbers from 0"):
        write_tracks(tmp_path / "t.csv", [[frame, *ROWS[0, 1:]]])


def test_run_lengths_are_read_as_pycocotools_writes_them(save):
    from pycocotools import mask as reference

    random = np.random.default_rng(0)
    pixels = random.random((40, 90, 50)) < random.choice([0, 0.002, 0.03, 0.5, 1], (40, 1, 1))
    encoded = [reference.encode(np.asfortranarray(each, np.uint8)) for each in pixels]
    masks = [each | {"counts": each["counts"].decode()} for each in encoded]
    assert any("\\" in each["counts"] for each in masks)
    path = save("".join(json.dumps({"frame": 1, "x": 1, "y": 1, "segmentation": m}) + "\n" for m in masks))
    pl.DataFrame({"frame": 1, "x": 1, "y": 1, "segmentation": masks}).write_parquet(path.with_name("p"))
    pl.DataFrame({"frame": 1, "x": 1, "y": 1, "segmentation": encoded}).write_parquet(path.with_name("bytes"))
    for file in path, path.with_name("p"), path.with_name("bytes"):
        assert read_detections(file).table.extras["masks"].tolist() == list(map(Mask.from_array, pixels))


def test_a_mask_in_hundreds_of_pieces(tmp_path):
    specks = np.zeros((60, 60), bool)
    specks[::3, ::3] = True
    write_tracks(tmp_path / "t.jsonl", TrackTable(ROWS[:1], {"masks": specks[None]}))
    assert read_track_table(tmp_path / "t.jsonl").table.extras["masks"][0] == Mask.from_array(specks)


UNSORTED = "# by us\nframe,x,y,w,h,class\n3,30,0,5,5,car\n\n1,10,0,5,5,bus\n2,20,0,5,5,car\n1,11,0,5,5,car\n"
VECTORS = np.array([[30, 0], [10, 0], [20, 0], [11, 0]], np.float16)  # Each starts with its box's x.


@pytest.mark.parametrize("name", ["det.npy", "emb.npy"])
def test_embeddings_keep_in_step_with_their_rows(save, tmp_path, name):
    path = save(UNSORTED, "det/det.txt")
    np.save(path.with_name(name), VECTORS)
    replay = Replay.load(path, classes="car")
    assert [replay.at(frame).extras["embeddings"][:, 0].tolist() for frame in range(4)] == [
        [11],
        [20],
        [30],
        [],
    ]
    save("1,1,0,0,5,5\n3,1,0,0,5,5", "gt/gt.txt")
    table = read_sequences(tmp_path, fps=1)[0].table
    assert table.extras["embeddings"][:, 0].tolist() == table.boxes[:, 0].tolist() == [10, 11, 20, 30]


def test_what_lies_near_but_is_not_embeddings(save, caplog):
    path = save(UNSORTED, "street.csv")
    np.save(path.with_name("emb.npy"), VECTORS)
    assert not read_detections(path).table.extras
    np.save(path.with_suffix(".npy"), [[3, 30], [1, 10], [2, 20], [1, 11]])
    assert not read_detections(path).table.extras
    assert "starts with the frame numbers" in caplog.text


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: np.save(path, VECTORS[:3]), r"shape \(3, 2\), but .* has 4 rows"),
        (lambda path: np.save(path, VECTORS[:, 0]), r"shape \(4,\)"),
        (lambda path: np.save(path, VECTORS.astype(str)), "values of type"),
        (lambda path: np.save(path, VECTORS.astype(object)), "pickled"),
        (lambda path: path.write_bytes(pickle.dumps(VECTORS)), "pickled"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "cut short"),
        (lambda path: path.write_bytes(b""), "cut short"),
    ],
)
def test_bad_embeddings(save, write, message):
    path = save(UNSORTED)
    np.save(path.with_suffix(".npy"), VECTORS)
    write(path.with_suffix(".npy"))
    with pytest.raises(InputError, match=message):
        read_detections(path)
    assert len(read_detections(path, embeddings=False).rows) == 4
