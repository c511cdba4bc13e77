"""A light camera is stepped by two threads in turn."""

import threading

import pytest

from tests.services import wait_for
from tracker.watch.building import build_camera
from tracker.watch.site import Site
from tracker.watch.station import Station
from tracker.watch.store.database import claim_store
from tracker.watch.store.writer import StoreWriter


@pytest.fixture
def station(clip, tmp_path):
    site = Site(cameras={"a": {"source": str(clip), "loop": True}}, store=str(tmp_path / "events.db"))
    with claim_store(site.store), StoreWriter(site.store, site.retention) as writer:
        yield Station(build_camera("a", site.cameras["a"]), site, writer, cameras_on_page=1)


def is_in_source():
    return threading.current_thread().name == "live-source"


def test_closing_waits_for_a_step_in_the_source_s_thread(station):
    began, may_end = threading.Event(), threading.Event()
    steps = []

    def linger(update):
        if is_in_source():
            began.set()
            may_end.wait()
            steps.append(update)

    station.outlets.append(linger)
    station.open(follow=True)
    assert began.wait(120)
    threading.Timer(1, may_end.set).start()  # Later than a source waits for its thread.
    station.close()
    assert len(steps) == 1 and steps[0].shown


def test_an_outlet_that_fails_in_the_source_s_thread_is_no_fault_of_the_stream(station):
    def fail(update):
        if is_in_source():
            raise KeyError

    station.outlets.append(fail)
    station.open(follow=True)
    wait_for(lambda: station.failure, 120)
    station.close()
    assert isinstance(station.failure, KeyError) and station.camera.source.problem is None
