"""Speeds, turns, rooms, alarms and heat, from a site file to the store, the metrics and the page."""

import io
import json
import re

import numpy as np

from tests.services import wait_for
from tests.watch.conftest import camera
from tracker.watch.building import build_camera
from tracker.watch.camera import Update
from tracker.watch.site import CameraSection, Retention
from tracker.watch.store.database import Store, claim_store
from tracker.watch.store.journal import Journal
from tracker.watch.store.reports import make_report
from tracker.watch.store.writer import StoreWriter

MEASURES = {
    "lines": {
        "west": {"points": [0.4, 0, 0.45, 0.3, 0.4, 1], "classes": ["walker"]},
        "door": [0.6, 0, 0.6, 1],
    },
    "ground": {"image": [[0, 0], [1, 0], [1, 1], [0, 1]], "metres": [[0, 0], [16, 0], [16, 12], [0, 12]]},
    "rooms": {"shop": {"doors": ["door"], "reset": "never"}},
    "alarms": {"full": {"room": "shop", "over": 0, "seconds": 0}},
    "turns": True,
}
WORDING = {
    "alarm_raised": r"Alarm full: \d+ inside",
    "occupancy": r"^\d+ in shop",
    "turned": r"walker \d+ went from west to door, at 2\d\skm/h",
}


def is_measured(event):
    """On a busy machine the first to pass may be seen too seldom for a true speed."""
    return event["type"] != "turned" or 20 <= round(event.get("speed_kmh", 0)) < 30


def heat_in(folder):
    with Store(folder / "events.db") as store:
        return np.load(io.BytesIO(store.heat_map("a").grids))


def test_they_reach_every_output_and_outlast_a_restart(clip, watch, browser, tmp_path):
    site = watch({"a": camera(clip, **MEASURES)}, stills=True, publish={"jsonl": "events.jsonl"})
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(site.url)
    page.locator("#cameras").get_by_text("Alarm: full").wait_for()
    for type, text in WORDING.items():  # By type, since the first events soon leave the list of all.
        wait_for(lambda type=type: any(map(is_measured, site.events(type=type))))
        page.goto(f"{site.url}#history?type={type}")
        page.locator("#found").get_by_text(re.compile(text)).first.wait_for()
    assert site.get("api/cameras/0/heatmap.jpg").is_success
    assert site.get("api/cameras/0/heatmap.jpg?of=sitting").status_code == 404
    page.close()
    assert not errors and site.metric('alarm{alarm="full",camera="a"}') == 1
    assert site.metric('turns_total{camera="a",class="walker",line="door",origin="west"}') >= 1
    site.stop()

    stored, heat = site.events(), heat_in(tmp_path)
    published = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert [{key: each[key] for key in each.keys() - {"still"}} for each in published] == stored
    crossing = next(event for event in stored if event["type"] == "crossed" and "speed_kmh" in event)
    assert len(crossing["box"]) == 4 and {"score", "identity", "speed_kmh"} <= crossing.keys()
    with Store(tmp_path / "events.db") as store:
        assert store.still(site.events(type="alarm_raised")[0]["id"])
        assert all(any(row[2] for row in make_report(store, of).rows) for of in ("speeds", "turns", "visits"))

    inside = site.events(type="occupancy")[-1]["occupancy"]
    site = watch({"a": camera(clip, **MEASURES | {"lines": {"door": [0.99, 0, 0.99, 0.1]}, "turns": False})})
    wait_for(lambda: site.metric('frames_total{camera="a"}') > 3)
    now_inside = site.metric('room_occupants{camera="a",room="shop"}')
    site.stop()
    # A crossing that was waiting for its speed at the stop is counted now.
    late = [event for event in site.events(type="crossed") if event["id"] > stored[-1]["id"]]
    assert now_inside == inside + len(late) and inside > 0 and len(late) <= 1
    assert (heat_in(tmp_path) >= heat).all() and heat_in(tmp_path).sum() > heat.sum() > 0


def test_a_heat_map_that_is_cleared_stays_so_after_a_crash(tmp_path, clip):
    section, path = CameraSection(**camera(clip)), tmp_path / "events.db"
    with claim_store(path) as store, StoreWriter(str(path), Retention()) as writer:
        first, second = build_camera("a", section), build_camera("a", section)
        journal = Journal(first, writer, stills=False)
        first.heat.grids.fill(5)
        journal.close()
        first.clear_heat()
        journal.note(Update(None, None, []))
        writer.flush()
        second.heat.grids.fill(1)
        Journal(second, writer, stills=False).resume(store)
    assert not second.heat.grids.any() and second.heat_since == first.heat_since
