"""Streams give what files give, and a Mac's camera is opened as macOS needs it."""

import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from tests.video.clips import H264, make_clip, picture, tag_rotation
from tracker import open_video
from tracker.video import cv2, device
from tracker.video.decoders import read_stream
from tracker.video.live import LiveSource, NoSignalError


@pytest.fixture
def streamed(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def images_of(clip):
            pictures = read_stream(f"http://127.0.0.1:{server.server_port}/{clip.name}", 30, True)
            return [each.pixels.image for each in pictures]

        yield images_of
        server.shutdown()


@pytest.mark.parametrize("told_by", ["container", "codec"])
def test_every_frame_of_a_turned_video_is_upright(told_by, streamed, tmp_path):
    in_codec = "-bsf:v h264_metadata=display_orientation=insert:rotate=90" if told_by == "codec" else ""
    clip = make_clip(tmp_path / "turned.mp4", 20, f"{H264} -movflags +faststart {in_codec}")
    if told_by == "container":
        tag_rotation(clip, 90)
    for images in (streamed(clip), [frame.image for frame in open_video(clip)]):
        assert len(images) == 20
        assert min(cv2.PSNR(image, np.rot90(picture(n)).copy()) for n, image in enumerate(images)) > 25


def test_a_stream_has_the_hdr_colours_of_its_file(streamed, tmp_path):
    hlg = "-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67"
    clip = make_clip(tmp_path / "hdr.mkv", 2, f"-c:v libx264 {hlg}")
    assert cv2.PSNR(streamed(clip)[0], next(iter(open_video(clip))).image) > 35


@pytest.fixture
def mac(monkeypatch):
    """The threads that tried the camera, which opens once the user has answered."""

    class Capture:
        tried, answers_at = [], 3

        def __init__(self, _):
            self.tried.append(threading.current_thread())

        def isOpened(self):
            return len(self.tried) >= self.answers_at

        def read(self):
            return True, picture(0)

        def release(self):
            pass

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(device, "PERMISSION_PAUSE_SECONDS", 0)
    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return Capture


def test_a_mac_s_camera_is_opened_on_the_main_thread_once_it_is_allowed(mac, caplog):
    with LiveSource(0) as source:
        assert next(iter(source)).size == (160, 96)
    assert mac.tried == [threading.main_thread()] * 3
    assert caplog.text.count("Answer the dialog") == 1


def test_a_mac_that_never_allows_it_names_the_setting(mac):
    mac.answers_at = np.inf
    with LiveSource(0) as source, pytest.raises(NoSignalError, match="Privacy & Security"):
        source.wait_for_signal()
