"""A camera that sends frames and cannot see is told from one that has nothing to see."""

import csv
import io

import av
import cv2
import numpy as np
import pytest

from tests.services import RtspServer, wait_for
from tests.watch import footage, stage
from tests.watch.conftest import camera
from tracker.data import Frame
from tracker.watch.blindness import Blindness

GROUND = cv2.resize(np.random.default_rng(0).integers(20, 140, (24, 100, 3), np.uint8), (1000, 240))


@pytest.mark.parametrize("story", footage.STORIES)
def test_faults_are_found_in_compressed_footage_and_nights_and_still_rooms_are_none(story):
    scene = [GROUND[:180, :320].copy() for _ in range(10)]
    for number, image in enumerate(scene):
        image[60:120, 30 * number :][:, :30] = 255
    assert footage.faults_in(story, scene) == {footage.STORIES[story].fault} - {None}


@pytest.mark.parametrize(
    ("name", "story"), [("car-detection.mp4", "dusk"), ("one-by-one.mp4", "quiet stream")]
)
def test_a_plain_car_park_and_an_empty_room_are_no_faults(shared, name, story):
    assert not footage.faults_in(story, footage.scene_of(shared / "videos" / name))


@pytest.mark.parametrize(
    ("fps", "frames_apart", "detect_every", "cause"),
    [
        (25, 10, 1, "slow"),
        (5, 4, 1, "slow"),
        (30, 4, 1, None),  # Seven frames a second are enough.
        (25, 10, 10, None),  # As the user chose.
        (1, 1, 1, None),
        (25, 2000, 1, None),  # Two long waits are no habit.
    ],
)
def test_a_detector_is_slow_if_it_misses_most_frames_and_leaves_few(fps, frames_apart, detect_every, cause):
    blindness = Blindness()
    for index in range(0, 170 * fps, frames_apart):
        blindness.note_detection(Frame(index, index / fps, GROUND), detect_every, False)
    assert blindness.cause == cause


def film(path, images):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 25, {"preset": "ultrafast", "g": "5"}, width=320, height=240)
        for image in images:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")))
        file.mux(stream.encode(None))
    return path


def test_each_blindness_is_an_event_a_state_and_an_outage_also_across_a_restart(tmp_path, watch, cli):
    seeing = film(tmp_path / "seeing.mp4", (footage.noisy(GROUND[:, :320], 6) for _ in range(100)))
    clips = {
        "covered": film(
            tmp_path / "covered.mp4", (footage.noisy(0 * GROUND[:, :320] + 90) for _ in range(25))
        ),
        "frozen": film(tmp_path / "frozen.mp4", [GROUND[:, :320]] * 10),
        "shaken": film(tmp_path / "shaken.mp4", (GROUND[:, 4 * x :][:, :320] for x in range(150))),
        "slow": seeing,
    }
    detectors = {"shaken": "motion", "slow": f"{stage.__file__}:sluggish"}
    with RtspServer(tmp_path) as server:
        publishers = {cause: server.publish(cause, clip) for cause, clip in clips.items()}
        cameras = {
            cause: camera(server.url(cause), blind_after={cause: 1}, detector=detectors.get(cause, "motion"))
            for cause in clips
        }

        def states():
            return site.get("healthz").json()["states"]

        site = watch(cameras)
        wait_for(lambda: states() == {cause: cause for cause in clips})
        assert site.get("healthz").status_code == 503
        assert all(site.wait_to_log(f"{cause} is blind") for cause in clips)
        site.stop()
        assert all(site.events(camera=cause, type="camera_blind", name=cause) for cause in clips)

        publishers["covered"].kill()
        server.publish("covered", seeing)
        site = watch({cause: cameras[cause] for cause in ("covered", "slow")})
        wait_for(lambda: states() == {"covered": "ok", "slow": "slow"})
        assert site.get("healthz").json()["status"] == "degraded"
        site.stop()

    def story(camera):
        return [event["type"] for event in site.events(camera=camera, name=camera)]

    assert (story("covered"), story("slow")) == (["camera_blind", "camera_recovered"], ["camera_blind"])
    printed = cli("counts", tmp_path / "events.db", "--of", "outages", "--csv").stdout
    blind = {row["camera"] for row in csv.DictReader(io.StringIO(printed)) if row["cause"] == row["camera"]}
    assert blind == set(clips)
