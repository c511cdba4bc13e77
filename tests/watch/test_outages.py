"""`tracker watch` against real servers, while things die."""

import json
import logging
import time
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import quote

import numpy as np
import pytest

from tests.services import Broker, RtspServer, wait_for
from tests.watch import stage
from tests.watch.conftest import camera
from tests.watch.receivers import subscriber, webhook
from tracker import Tracker
from tracker.analytics import Analytics
from tracker.data import Frame
from tracker.pipeline import Pipeline
from tracker.watch.camera import Camera
from tracker.watch.publish.settings import Webhook
from tracker.watch.publish.webhook import WebhookPoster
from tracker.watch.store.database import Store
from tracker.watch.store.reports import make_report

SILENCE = 16  # For the timeout, and then for one attempt to connect that gets no answer.


def test_one_of_four_cameras_is_silent_and_returns_at_another_resolution(tmp_path, clip, watch):
    with RtspServer(tmp_path) as server:
        server.publish("steady", clip)
        failing = server.publish("failing", clip)
        cameras = {name: camera(server.url("steady")) for name in "abc"}
        site = watch(cameras | {"d": camera(server.url("failing"))}, stills=True)
        wait_for(lambda: all(site.events(camera=name, type="crossed") for name in "abcd"))

        failing.freeze()
        silent_from = time.time()
        time.sleep(2)
        frames = site.metric('frames_total{camera="d"}')
        larger = stage.film(tmp_path / "larger.mp4", 480, 270)
        time.sleep(SILENCE - (time.time() - silent_from))
        assert site.metric('frames_total{camera="d"}') == frames
        assert site.get("healthz").json()["cameras"] == {"a": True, "b": True, "c": True, "d": False}
        served = "".join(
            site.get(path).text for path in ("metrics", "healthz", "api/status", "api/events?type=all")
        )
        failing.kill()
        server.publish("failing", larger)
        wait_for(lambda: site.events(camera="d", type="crossed")[-1]["time"] > silent_from + SILENCE)
        assert site.get("api/status").json()["cameras"][3]["size"] == [480, 270]
        site.stop()

    later = [event for event in site.events() if event["time"] > silent_from + 1]
    changes = [(event["camera"], event["type"]) for event in later if event["type"].startswith("camera")]
    assert changes == [("d", "camera_down"), ("d", "camera_up")]
    during = [event for event in later if event["time"] < silent_from + SILENCE]
    assert [event["type"] for event in during if event["camera"] == "d"] == ["camera_down"]
    for name in "abc":
        assert (
            sum(event["camera"] == name and event["type"] == "crossed" for event in during) >= SILENCE / 2 - 3
        )
    # At the start, a busy machine can lose so many frames that one block is taken for the next.
    assert {event["direction"] for event in later if event["type"] == "crossed"} == {"in"}
    with Store(tmp_path / "events.db") as store:
        lost = {(row[0], row[-1]) for row in make_report(store, camera="d").rows}
    assert SILENCE - 1 <= sum(seconds for _, seconds in lost) < SILENCE + 30
    kept = served.encode() + b"".join(
        file.read_bytes() for file in [*tmp_path.glob("events*"), *tmp_path.glob("std*")]
    )
    assert b"s3cr3t" not in kept


def test_a_wrong_password_and_a_failing_detector_are_outages_of_their_own(tmp_path, clip, watch):
    with RtspServer(tmp_path) as server:
        cameras = {
            "locked": camera(server.url("any", quote("wrong-s3cr3t"))),
            "broken": camera(clip, detector=f"{stage.__file__}:broken"),
            "once": camera(clip, loop=False),
        }
        site = watch(cameras)
        wait_for(lambda: len(site.events(type="camera_down")) == 3)
        problems = [each["problem"] for each in site.get("api/status").json()["cameras"]]
        assert site.get("healthz").status_code == 503
        site.stop()
    assert "401" in problems[0] and "out of cheese" in problems[1] and problems[2] == "the file ended"
    assert (
        len(site.events(camera="once", type="ended")) == len(site.events(camera="once", type="started")) > 0
    )
    assert "s3cr3t" not in site.log + str(problems)


def test_a_detector_that_hangs_is_an_outage_named_at_each_start_and_holds_up_no_stop(clip, watch):
    stuck = camera(clip, detector=f"{stage.__file__}:stuck", timeout=0.2)
    cameras = {"each": stuck, "third": stuck | {"detect_every": 3}}
    site = watch(cameras)
    wait_for(
        lambda: all("detector" in str(each["problem"]) for each in site.get("api/status").json()["cameras"])
    )
    assert site.get("healthz").status_code == 503
    site.stop()
    site = watch(cameras)
    site.wait_to_log("each is down")
    assert [event["type"] for event in site.events()] == ["camera_down"] * 2


@pytest.mark.parametrize("fps", [1, 2, 10])
@pytest.mark.parametrize("restart", [False, True])
def test_after_an_outage_a_parked_car_keeps_its_id_and_no_walker_inherits_one(fps, restart):
    def see(seconds, x):
        source.read = lambda wait: Frame(0, seconds, np.zeros((480, 640, 3), np.uint8))
        pipeline.detector = lambda image: [[400, 300, 520, 360], [x, 100, x + 40, 200]]
        return watched.step().detected.tracks.ids.tolist()

    source = SimpleNamespace(timeout=5, started=0, arrived=0, file=None, ended=False, problem="it is away")
    pipeline = Pipeline(stage.blocks, Tracker(), analytics=Analytics())
    watched = Camera("a", source, pipeline)
    assert [see(frame / fps, 10 * frame / fps) for frame in range(20 * fps)][-1] == [1, 2]
    if restart:
        watched = Camera("a", source, pipeline)
        watched.size = 640, 480
    else:
        source.read = lambda wait: None
        assert [event.type for event in watched.step().events] == ["ended", "camera_down"]
    assert [see(3600 + frame / fps, 215) for frame in range(5)][-1] == [1, 3]


def test_a_webhook_s_url_stays_out_of_a_log_that_a_detector_has_turned_up(caplog):
    caplog.set_level(logging.DEBUG)
    with webhook() as hook, closing(WebhookPoster(Webhook(url=f"{hook.url}?key=s3cr3t"))) as poster:
        poster.send([{"id": 1}])
    assert hook.events == [{"id": 1}] and "s3cr3t" not in caplog.text


def test_restarts_and_dead_receivers_lose_nothing_and_repeat_no_parked_object(tmp_path, watch):
    clip = stage.film(tmp_path / "long.mp4", seconds=60)
    with Broker(tmp_path) as broker, subscriber(broker) as messages, webhook() as hook:
        publish = {
            "mqtt": {"url": f"mqtt://127.0.0.1:{broker.port}"},
            "webhook": {"url": hook.url + "?key=${CAMERA_PASSWORD}", "headers": {"X-Key": "s3cr3t"}},
        }

        def run_for_crossings(number):
            site = watch({"a/#+": camera(clip)}, publish=publish)
            before = len(site.events(type="crossed"))
            wait_for(lambda: len(site.events(type="crossed")) >= before + number)
            return site

        def availability():
            return [payload for topic, payload in messages if topic == "tracker/available"]

        site = run_for_crossings(2)
        site.stop()
        wait_for(lambda: availability()[:2] == ["online", "offline"])

        hook.status = 500
        site = run_for_crossings(1)
        broker.process.freeze()
        before = len(site.events(type="crossed"))
        wait_for(lambda: len(site.events(type="crossed")) > before)
        assert site.metric('receiver_backlog{receiver="mqtt"}') > 0
        site.wait_to_log("webhook: the server answered 500")
        site.kill()
        site.wait()
        printed = [json.loads(line) for line in (tmp_path / "stdout").read_text().splitlines()]
        assert printed and all(event in site.events() for event in printed)
        assert "s3cr3t" not in site.log
        broker.process.thaw()
        wait_for(lambda: availability()[-1] == "offline")

        hook.status = 200
        site = run_for_crossings(1)
        stored = site.events()
        wait_for(lambda: all(event in hook.events for event in stored))
        for event in stored:
            wait_for(lambda e=event: (f"tracker/a%2F%23%2B/{e['type']}", json.dumps(e)) in messages)
        site.stop()

    assert hook.headers["X-Key"] == "s3cr3t"
    assert [event["type"] for event in site.events(**{"class": "car"})] == ["started", "entered"]
    tracks = [event["track"] for event in site.events(type="started")]
    assert len(set(tracks)) == len(tracks) >= 6
    assert {event["direction"] for event in site.events(type="crossed")} == {"in"}
