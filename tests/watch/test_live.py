import gc
import json
import socket
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from urllib.parse import quote

import av
import numpy as np
import pytest

from tests.conftest import ROOT
from tests.services import Process, RtspServer, free_port, require, wait_for
from tests.video.clips import make_clip
from tests.watch import stage
from tests.watch.conftest import BLOCKS, HEADLESS
from tracker import InputError, Tracker
from tracker.analytics import Analytics
from tracker.data import Frame
from tracker.pipeline import Pipeline
from tracker.video import decoders, shrink_to_planes
from tracker.video.frame_index import PYAV_VERSION
from tracker.video.live import CaptureClock, LiveSource, NoSignalError
from tracker.video.picture import Converter
from tracker.video.reader import open_video
from tracker.watch.camera import Camera


def test_a_slow_detector_on_a_fast_camera_drops_frames_and_keeps_the_delay_short(tmp_path):
    tracker, delays = Tracker(), []
    with RtspServer(tmp_path) as server:
        server.publish("fast", stage.film(tmp_path / "fast.mp4", fps=30))
        with LiveSource(server.url("fast", quote(server.password))) as source:
            while len(delays) < 30:
                frame = source.read(60)
                tracker.update(stage.slow_blocks(frame.image), frame.time)
                delays.append(time.monotonic() - source.started - frame.time)
            dropped = source.dropped
    assert np.median(delays[-10:]) < 0.25  # Without drops, it would be over a second by now.
    assert 50 < frame.index + 1 - len(delays) <= dropped


def test_a_slow_detector_drops_nothing_from_a_file(clip):
    steps = Pipeline(stage.slow_blocks, Tracker()).run(open_video(clip))
    assert [next(steps).frame.index for _ in range(5)] == [0, 1, 2, 3, 4]


def test_the_picture_goes_on_while_the_detector_works(clip):
    release, calls = threading.Event(), []

    def detector(image):
        calls.append(image)
        assert len(calls) == 1 or release.wait(60)
        return stage.blocks(image)

    with LiveSource(stage.film(clip.with_name("long.mp4"), fps=30, seconds=20)) as source:
        camera = Camera("", source, Pipeline(detector, Tracker(), analytics=Analytics(), detect_every=2))
        while len(calls) < 2:
            camera.step(60)
        steps = [camera.step(60) for _ in range(5)]
        release.set()
    assert [(len(step.shown.tracks), step.detected) for step in steps] == [(2, None)] * 5


def test_a_detector_that_keeps_failing_keeps_no_images(clip):
    images = []

    def failing(image):
        images.append(weakref.ref(image))
        stage.broken(image)

    gc.disable()  # The command collects seldom.
    try:
        with LiveSource(clip, loop=True) as source:
            camera = Camera("a", source, Pipeline(failing, Tracker(), analytics=Analytics()))
            for _ in range(6):
                with suppress(RuntimeError):
                    camera.step(60)
        assert len(images) == 6 and not any(image() is not None for image in images[:3])
    finally:
        gc.enable()


def test_capture_times_are_steady_through_jitter_and_follow_a_clock_that_jumps():
    clock, stamps = CaptureClock(), np.arange(300) / 10
    arrivals = 500 + stamps + np.random.default_rng(0).uniform(0, 0.08, 300)
    stamps[150:] -= 14
    captured = np.array([clock.captured_at(*pair) for pair in zip(stamps, arrivals, strict=True)])
    assert (captured <= arrivals + 1e-9).all() and (captured > arrivals - 0.1).all()
    assert np.percentile(abs(np.diff(captured) - 0.1), 90) < 0.002


@pytest.mark.parametrize("url", ["rtsp://me:s3cr3t@{}/a", "http://{}/a?password=s3cr3t", "rtmp://{}/s3cr3t"])
def test_a_refused_connection_names_the_cause_and_no_password(url):
    address = f"127.0.0.1:{free_port()}"
    with LiveSource(url.format(address)) as source, pytest.raises(NoSignalError, match="refused") as error:
        list(source)
    assert address in str(error.value) and "s3cr3t" not in str(error.value)


@pytest.mark.parametrize(
    "source",
    [
        "me:s3cr3t@127.0.0.1/a",
        "rtsp:/me:s3cr3t@127.0.0.1",
        "rstp://me:s3cr3t@127.0.0.1",
        "rtsp://me:s3cr3t/@127.0.0.1",
    ],
)
def test_a_mistyped_url_is_refused_without_its_password(source):
    with pytest.raises(InputError) as error:
        LiveSource(source)
    assert "s3cr3t" not in str(error.value)


def test_a_server_that_never_answers_is_named_as_such():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        source = LiveSource(f"rtsp://127.0.0.1:{mute.getsockname()[1]}/a", timeout=0.2)
        with source, pytest.raises(NoSignalError, match="does not answer"):
            source.wait_for_signal()


def test_a_certificate_must_be_trusted_unless_that_is_waived(tmp_path, clip, monkeypatch):
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout server.key -out server.crt"
    )
    names = "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"
    subprocess.run(
        [require("openssl"), *request.split(), *names], cwd=tmp_path, check=True, capture_output=True
    )
    server, port = RtspServer(tmp_path), free_port()
    server.more_settings = f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{port}\n"
    url = f"rtsps://viewer:{quote(server.password)}@localhost:{port}/a"
    with server:
        server.publish("a", clip)
        with LiveSource(url, verify=False) as source:
            assert source.read(60)
        cause = "self-signed" if PYAV_VERSION >= 16 else "cannot verify"
        with LiveSource(url) as source, pytest.raises(NoSignalError, match=cause):
            source.wait_for_signal()
        if PYAV_VERSION < 16:
            return
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.crt"))
        with LiveSource(url) as source:
            source.wait_for_signal()


def test_without_a_camera_it_offers_the_generated_scene(monkeypatch):
    from typer.testing import CliRunner

    from tracker.cli import app

    capture = type("Absent", (), {"isOpened": lambda _: False, "release": lambda _: None})
    monkeypatch.setattr("cv2.VideoCapture", lambda device: capture())
    result = CliRunner().invoke(app, ["live"])
    assert result.exit_code == 1
    assert "no camera was found" in result.stderr and "tracker live demo" in result.stderr


def test_without_a_display_it_serves_the_page_and_records_at_true_speed(tmp_path, start):
    clip = stage.film(tmp_path / "fast.mp4", fps=30)
    outputs = "-o", "out.mp4", "--events", "events.jsonl", "--line", "door=0.5,0,0.5,1", "--loop"
    live = start("live", clip, "--detector", f"{stage.__file__}:slow_blocks", *outputs)
    wait_for(lambda: live.get("api/cameras/0/frame.jpg").status_code == 200)
    began = time.monotonic()
    wait_for(lambda: len(live.get("api/events").json()) >= 2)
    watched = time.monotonic() - began
    live.stop()
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    with av.open(str(tmp_path / "out.mp4")) as recording:
        seconds, frames = recording.duration / av.time_base, recording.streams.video[0].frames
    assert seconds == pytest.approx(events[-1]["time"] - events[0]["time"], abs=0.7)
    assert seconds > watched - 0.5 and frames < 11 * seconds
    assert f"door: {sum(event['type'] == 'crossed' for event in events)} in, 0 out" in live.log


def test_events_go_to_standard_output_and_leave_no_file(tmp_path, clip, start):
    live = start("live", str(clip), "--detector", BLOCKS, "--events", "-")
    assert live.wait(180) == 0, live.log
    assert json.loads((tmp_path / "stdout").read_text().splitlines()[-1])["type"] == "ended"
    assert not (tmp_path / "-").exists()


def test_a_failure_keeps_what_was_recorded(tmp_path, clip, start):
    (tmp_path / "tiring.py").write_text("left = [[]] * 5\ndef detect(image):\n    return left.pop()")
    assert start("live", clip, "--loop", "--detector", "tiring.py:detect", "-o", "out.mp4").wait(180) == 1
    assert len(list(open_video(tmp_path / "out.mp4"))) == 5


def test_the_window_answers_to_keys_and_the_mouse(tmp_path, start, display):
    def xdotool(*arguments):
        command = [require("xdotool"), *map(str, arguments)]
        return subprocess.run(command, env={"DISPLAY": display}, capture_output=True, text=True).stdout

    clip = stage.film(tmp_path / "large.mp4", 640, 480)
    live = start("live", clip, "--detector", BLOCKS, "--loop", "--events", "events.jsonl", DISPLAY=display)
    window = wait_for(
        lambda: xdotool("search", "--onlyvisible", "--name", "tracker:") or live.poll(), 60
    ).split()[0]

    def press(key):
        xdotool("windowfocus", "--sync", window, "key", key)
        time.sleep(0.15)

    def still():
        before = set(tmp_path.glob("still-*"))
        press("s")
        live.wait_to_log(rf"(Saved[\s\S]*){{{len(before) + 1}}}")
        return stage.cv2.imread(str((set(tmp_path.glob("still-*")) - before).pop()))

    press("g")
    live.wait_to_log("now greedy")
    assert still()[400, 120].min() > 200
    press("m")
    assert still()[400, 519].min() > 200
    move = "mousemove", "--window", window
    xdotool(*move, 288, 20, "mousedown", 1, *move, 288, 200, *move, 288, 400, "mouseup", 1)
    x = float(live.wait_to_log(r"--line ([\d.]+),")[1])
    assert x == pytest.approx(1 - 288 / 640, abs=0.02)
    wait_for(lambda: '"line1"' in (tmp_path / "events.jsonl").read_text())
    press("space")
    assert np.array_equal(still(), still())
    press("q")
    assert live.wait(30) == 0
    assert "line1: 0 in" in live.log  # On the mirrored picture, the walker goes left: out.


def test_a_display_that_cannot_be_opened_is_an_error_not_an_abort():
    script = "from tracker.video.window import Window; Window()"
    broken = HEADLESS | {"DISPLAY": "nonsense", "QT_QPA_PLATFORM": "xcb"}
    result = subprocess.run([sys.executable, "-c", script], env=broken, capture_output=True, text=True)
    assert result.returncode == 1 and "cannot show a window" in result.stderr


def test_the_example_follows_the_blocks(tmp_path, display):
    command = sys.executable, ROOT / "examples/live_demo.py", stage.film(tmp_path / "clip.mp4", seconds=4)
    with Process(*command, env=HEADLESS | {"DISPLAY": display}, stdout=subprocess.PIPE) as example:
        events = [json.loads(line) for line in example.stdout]
        assert example.wait() == 0
    assert {event["direction"] for event in events if event["type"] == "crossed"} == {"in"}


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuvj420p", "yuv444p", "yuv420p10le"])
def test_a_stream_gives_its_planes_and_becomes_bgr_only_when_asked(tmp_path, monkeypatch, pixel_format):
    options = f"-c:v libx264 -pix_fmt {pixel_format} -vf scale=640:384,gblur=sigma=3"
    conversions, to_image = [], Converter.to_image
    monkeypatch.setattr(Converter, "to_image", lambda *given: conversions.append(1) or to_image(*given))
    with av.open(make_clip(tmp_path / "clip.mkv", 2, options)) as container:
        frame = Frame(0, 0, next(decoders._receive(container, 60)).pixels)
    planes = shrink_to_planes(frame._replace(time=1), 320)
    assert (frame.size, len(conversions)) == ((640, 384), pixel_format == "yuv420p10le")
    _, _, image = frame
    assert image is frame.image and len(conversions) == 1
    assert abs(planes - shrink_to_planes(Frame(0, 0, image), 320).astype(int)).mean((1, 2)).max() < 2


def test_a_shortcut_that_takes_too_long_is_not_offered_the_frames_that_queued_behind_it(tmp_path):
    source, taken = LiveSource(stage.film(tmp_path / "long.mp4", fps=5, seconds=12)), []

    def shortcut():
        taken.append(source.read(0).index)
        time.sleep(1)
        return True

    source.shortcut = shortcut
    with source:
        wait_for(lambda: len(taken) > 1)
    assert taken[1] > taken[0] + 1 and source.dropped
