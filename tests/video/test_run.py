import json
import os
import resource
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import ROOT
from tests.services import wait_for
from tests.video.clips import box_in, frame_times, write_detections
from tracker import track_sequence
from tracker.errors import InputError, TrackerError
from tracker.evaluation import evaluate
from tracker.formats.detections import read_detections
from tracker.formats.tracks import read_tracks
from tracker.run.job import track_video
from tracker.run.options import RunOptions
from tracker.settings import CommandSettings
from tracker.video import cv2
from tracker.video.reader import open_video

STREET, TRUTH, BOXES = (ROOT / f"videos/street{end}" for end in (".mp4", "-truth.txt", "-detections.csv"))


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="module")
def compiled(clip):
    """So that no command under test announces a compile."""
    track_video(clip, line="0.5,0,0.5,1", zone="0,0,1,0,1,1")


def red_block(image):
    rows, columns = np.nonzero((image[..., 2] > 180) & (image[..., 1] < 80))
    return [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]


def test_the_first_command(cli, tmp_path):
    outputs = "-o", "out.mp4", "--tracks", "t.txt", "--events", "e.jsonl"
    done = cli(
        "run", STREET, *outputs, "--line", "0.3,0,0.3,1", "--zone", "road=0.4,0.5,0.6,0.5,0.6,0.7,0.4,0.7"
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "Tracked 11 objects in 450 frames" in done.stdout
    assert "line1: 6 in, 5 out" in done.stdout
    assert evaluate(TRUTH, "t.txt").hota > 75
    assert open_video("out.mp4").frame_count == 450
    types = [json.loads(line)["type"] for line in (tmp_path / "e.jsonl").read_text().splitlines()]
    assert [types.count(kind) for kind in ("started", "ended", "crossed")] == [11, 11, 11]
    assert types.count("entered") == types.count("left") > 0


@pytest.mark.parametrize("offline", [False, True])
def test_detections_alone_give_the_librarys_tracks(offline):
    summary = track_video(detections=BOXES, tracks="t.csv", fps=25, offline=offline)
    expected = track_sequence(read_detections(BOXES).rows, 25, offline)
    assert read_tracks("t.csv")[:, :8] == pytest.approx(expected[:, :8], abs=0.01)
    assert summary.tracks == 11


def test_offline_draws_and_counts_the_refined_tracks(clip, detections, tmp_path):
    lines = detections.read_text().splitlines()
    (tmp_path / "gappy.csv").write_text("\n".join(lines[:28] + lines[33:]))
    for offline in (False, True):
        options = {"detections": "gappy.csv", "tracks": "t.txt", "line": "0.6,0,0.6,1", "events": "e.jsonl"}
        summary = track_video(clip, "out.mp4", offline=offline, **options)
        label = list(open_video("out.mp4"))[30].image[27:38, box_in(30)[0] : box_in(30)[0] + 20]
        assert (30 in read_tracks("t.txt")[:, 0]) == (label[..., 0].mean() > 160) == offline
        assert summary.counts == {("line1", "block", "out"): 1}
        assert (tmp_path / "e.jsonl").read_text().count('"ended"') == 1


@pytest.mark.parametrize("offline", [False, True])
def test_a_function_detects_every_third_frame_and_the_rest_is_filled_in(clip, offline):
    calls = []
    detector = lambda image: calls.append(1) or red_block(image)  # noqa: E731
    summary = track_video(clip, tracks="t.txt", detector=detector, detect_every=3, offline=offline)
    rows = read_tracks("t.txt")
    assert (len(calls), summary.tracks) == (20, 1)
    assert set(rows[:, 0]) >= set(range(6, 58))
    assert rows[-20:, 1:5] == pytest.approx(np.array([box_in(int(frame)) for frame in rows[-20:, 0]]), abs=2)


@pytest.mark.parametrize("offline", [False, True])
def test_camera_motion_keeps_an_id_through_a_jolt(tmp_path, offline):
    view, rows = next(iter(open_video(STREET))).image, ["frame,x1,y1,x2,y2"]
    for number in range(1, 11):
        left = 0 if number < 6 else 20
        cv2.imwrite(str(tmp_path / f"{number}.bmp"), view[:270, left : left + 480])
        rows += [f"{number},{x - left},100,{x + 12 - left},130" for x in (200, 220)]
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    track_video(tmp_path, tracks="t.txt", detections="boxes.csv", camera_motion=True, offline=offline)
    assert read_tracks("t.txt")[-2:, [1, 5]] == pytest.approx(np.array([[180, 1], [200, 2]]), abs=0.9)


def test_detections_in_fractions_land_on_the_frame(clip, tmp_path):
    rows = [",".join(map(str, [n + 1, *box_in(n) / (160, 96, 160, 96)])) for n in range(60)]
    (tmp_path / "boxes.csv").write_text("\n".join(["frame,x1,y1,x2,y2", *rows]))
    track_video(clip, tracks="t.txt", detections="boxes.csv", smoothing=0)
    assert read_tracks("t.txt")[-1, 1:5] == pytest.approx(box_in(59), abs=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"video": None}, "nothing to track"),
        ({"video": None, "detections": "short.csv"}, "--output needs the video"),
        ({"video": "rtsp://me:secret@127.0.0.1/cam"}, "^[^@]*tracker live"),
        ({"output": "in.mp4"}, "also an input"),
        ({"output": "link.mp4"}, "also an input"),
        ({"detections": "short.csv", "tracks": "short.csv"}, "also an input"),
        ({"events": "t.txt"}, "also another output"),
        ({"output": "out.gif"}, "end its name in .mp4"),
        ({"tracks": "t.xls"}, "cannot tell the format of t.xls"),
        ({"events": "no/such/e.jsonl"}, "cannot write no/such"),
        ({"detections": "long.csv"}, "up to frame 61, but in.mp4 has 60"),
        ({"detections": "large.txt"}, "outside the 160x96 picture"),
        ({"detections": "short.csv", "detector": "motion"}, "give only one"),
        ({"detections": "short.csv", "box_format": "xywh"}, "box_format"),
        ({"detector": lambda image: [[1, 2, 3]]}, "frame 1: .*shape"),
        ({"line": "100,0,100,96"}, "fractions"),
        ({"preset": "bytetrak"}, "did you mean 'bytetrack'"),
        ({"fps": 0}, "fps"),
        ({"heatmap": "heat.gif"}, "end its name in .jpg"),
        ({"heatmap": "no/such/heat.jpg"}, "cannot write no/such"),
        ({"embedder": print, "preset": "sort"}, "add --appearance"),
        ({"first_frame": 0}, "--first-frame is about the file of --detections"),
        ({"blur": "person"}, "no class names"),
        ({"blur": "blocks", "detections": "short.csv"}, "did you mean 'block'"),
        ({"blur": "1", "classes": "0"}, "add the classes of --blur to --classes"),
        ({"blur_region": "0,0,100,50"}, "blurred region 1 has the coordinate 100"),
        ({"video": None, "output": None, "detections": "short.csv", "blur": True}, "--blur needs the video"),
    ],
)
def test_a_mistake_is_named_and_harms_no_file(clip, tmp_path, options, cause):
    (tmp_path / "in.mp4").write_bytes(clip.read_bytes())
    (tmp_path / "link.mp4").hardlink_to("in.mp4")
    write_detections(tmp_path / "short.csv"), write_detections(tmp_path / "long.csv", 61)
    for name, text in {"out.mp4": "old", "t.txt": "old", "large.txt": "60,-1,900,500,40,80,0.9"}.items():
        (tmp_path / name).write_text(text)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(InputError, match=cause):
        track_video(**{"video": "in.mp4", "output": "out.mp4", "tracks": "t.txt"} | options)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_full_disk_is_one_line_and_harms_no_file(cli, clip, detections, tmp_path):
    for name in ("out.mp4", "t.txt"):
        (tmp_path / name).write_text("old")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = cli(
        "run", clip, "--detections", detections, "-o", "out.mp4", "--tracks", "t.txt", preexec_fn=limit_files
    )
    assert done.returncode == 1
    assert (
        done.stderr == "tracker: cannot write out.mp4: File too large; free some space or write elsewhere\n"
    )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old", "old"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("option", "name"), [("output", "a.mp4"), ("output", "a.mkv"), ("events", "a.jsonl")]
)
def test_a_disk_that_is_full_from_the_start(clip, detections, tmp_path, option, name):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(TrackerError, match="No space left"):
        track_video(clip, detections=detections, **{option: name})


def test_a_closed_pipe_is_one_line(clip, detections):
    reader, writer = os.pipe()
    arguments = ["run", clip, "--detections", detections, "--events", "/dev/stdout"]
    command = subprocess.Popen(
        [sys.executable, "-m", "tracker", *arguments], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(reader), os.close(writer)
    error = command.communicate(timeout=120)[1].decode()
    assert (command.returncode, error.count("\n")) == (1, 1)
    assert "Broken pipe" in error


def test_ctrl_c_keeps_what_was_done(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\ndef find(image):\n time.sleep(0.05)\n return [[1, 1, 50, 50]]"
    )
    arguments = ["run", STREET, "--detector", "slow.py:find", "-o", "out.mp4", "--tracks", "t.txt"]
    command = subprocess.Popen(
        [sys.executable, "-m", "tracker", *arguments], stderr=subprocess.PIPE, text=True
    )
    wait_for(lambda: any(draft.stat().st_size for draft in tmp_path.glob(".partial*.txt")))
    command.send_signal(signal.SIGINT)
    assert "Stopped early" in command.communicate(timeout=60)[1]
    assert command.returncode == 130
    assert 0 < len(frame_times(tmp_path / "out.mp4")) == read_tracks("t.txt")[-1, 0] + 1 < 450


def test_show_opens_a_window_or_says_why_not(cli, clip, detections, display):
    arguments = "run", clip, "--detections", detections, "--show"
    assert "in 60 frames" in cli(*arguments, env=os.environ | {"DISPLAY": display}).stdout
    done = cli(*arguments, env={name: value for name, value in os.environ.items() if "DISPLAY" not in name})
    assert (done.returncode, done.stderr.count("\n"), "no display" in done.stderr) == (1, 1, True)


def test_a_missing_libgl_names_the_cure(cli, clip, tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    done = cli("run", clip)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "apt-get install libgl1" in done.stderr and "pip install opencv-python-headless" in done.stderr


def test_a_fast_reader_waits_for_a_slow_stage():
    tracemalloc.start()
    try:
        track_video(STREET, "out.mp4", detector=lambda image: [[0, 0, 9, 9]])
        assert tracemalloc.get_traced_memory()[1] < 20 * 960 * 540 * 3
    finally:
        tracemalloc.stop()


def test_demo_is_the_street_unless_a_file_has_that_name(cli, tmp_path):
    assert "objects in 450 frames" in cli("run", "demo").stdout
    (tmp_path / "demo").mkdir()
    cv2.imwrite("demo/1.png", np.zeros((64, 64, 3), np.uint8))
    assert "in 1 frame" in cli("run", "demo").stdout


def test_the_summary_and_the_heat_map(clip, detections, tmp_path):
    """The block goes left at 30 pixels a second, which on this ground is 3 m/s."""
    ground = {"image": [(0, 0), (1, 0), (1, 1), (0, 1)], "metres": [(0, 0), (16, 0), (16, 9.6), (0, 9.6)]}
    lines = ["east=0.7,0,0.7,1", "west=0.6,0,0.6,1"]
    summary = track_video(clip, "out.mp4", detections=detections, line=lines, ground=ground, turns=True)
    assert summary.turns == {("east", "west", "block"): 1}
    assert summary.speeds_kmh == dict.fromkeys(["east", "west"], pytest.approx([10.8], abs=0.2))
    assert "\nwest: mean 10.8 km/h, 85th percentile 10.8\n" in str(summary)

    assert track_video(clip, detections=detections, heatmap="heat.png").written == [Path("heat.png")]
    for half in np.hsplit(cv2.imread("heat.png"), 2):
        rows, columns = np.nonzero(np.ptp(half, axis=2) > 100)
        assert (rows.mean(), columns.min(), columns.max()) == pytest.approx((76, 78, 137), abs=4)


def test_the_scene_behind_a_heat_map_is_blurred(clip, detections):
    for blur_region, is_sharp in (None, True), ("0,0,1,0.6", False):
        track_video(clip, detections=detections, heatmap="heat.png", blur_region=blur_region)
        assert (np.diff(cv2.imread("heat.png")[30:38, :60].astype(int), axis=1).std() > 3) == is_sharp


def test_editors_know_every_keyword():
    assert {"video", "output", *RunOptions.__annotations__} == set(CommandSettings.known_keys())


@pytest.mark.parametrize("offline", [False, True])
def test_detections_alone_take_their_keypoints_and_embeddings_to_the_track_file(offline):
    """Two objects leave, and come back five seconds later in each other's place."""
    rows, vectors = [], np.random.default_rng(0).normal(size=(2, 64))
    for frame in (*range(1, 31), *range(180, 210)):
        for place in (0, 1):
            x = 200 * place + frame % 180
            keypoints = {"kp0_x": x, "kp0_y": 5, "kp0_score": 1}
            rows.append({"frame": frame, "x1": x, "y1": 0, "x2": x + 40, "y2": 90, **keypoints})
    Path("det.jsonl").write_text("\n".join(map(json.dumps, rows)))
    np.save("det.npy", [vectors[(row["x1"] // 200 + row["frame"] // 180) % 2] for row in rows])
    track_video(detections="det.jsonl", tracks="t.jsonl", offline=offline)
    left, right = map(json.loads, Path("t.jsonl").read_text().splitlines()[-2:])
    assert [(row["id"], row["identity"]) for row in (left, right)] == [(3, 2), (4, 1)]
    assert (left["kp0_x"], right["kp0_x"]) == (29, 229)
    with pytest.raises(InputError, match="also an input"):
        track_video(detections="det.jsonl", tracks="det.npy")
