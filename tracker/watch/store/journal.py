"""What a camera hands to the store, and takes from it to carry on after a restart."""

import io
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from tracker.analytics import Event
from tracker.analytics.drawing import ALARM_COLOUR, draw_regions
from tracker.errors import log
from tracker.outputs.overlay import to_jpeg
from tracker.pipeline import Step
from tracker.tracking.tracker import Tracker
from tracker.video import cv2, shrink
from tracker.video.shapes import line_width
from tracker.watch.camera import Camera, Update
from tracker.watch.store.database import Checkpoint, Period, SavedHeatMap, Store
from tracker.watch.store.writer import Still, StoreWriter

CHECKPOINT_SECONDS = 2
HEAT_MAP_SECONDS = 300  # It is far larger than a checkpoint.
STILL_SIDE = 640
_WITH_STILLS = {"started", "crossed", "turned", "entered", "dwelled", "left", "alarm_raised"}


class Journal:
    """For the thread that steps the camera."""

    def __init__(self, camera: Camera, writer: StoreWriter, stills: bool) -> None:
        self._camera, self._writer, self.stills = camera, writer, stills
        self._periods: list[Period] = []  # The last is still going on.
        self._saved_at = -float("inf")
        self._heat_saved_at, self._heat_since = time.monotonic(), camera.heat_since

    def resume(self, store: Store) -> None:
        """Carry on from the camera's last run. What is damaged is named, and starts afresh."""
        camera = self._camera
        if not (checkpoint := store.checkpoint(camera.name)):
            return
        with _unless_damaged(camera, "heat map"):
            if heat_map := store.heat_map(camera.name):
                camera.heat.grids[:] = np.load(io.BytesIO(heat_map.grids))
                self._heat_since = camera.heat_since = float(heat_map.since)
        is_restored = False
        with _unless_damaged(camera, "checkpoint"):
            self._restore(json.loads(checkpoint.state))
            camera.carry_on_from(checkpoint.seen_at)
            is_restored = True
        if is_restored:
            with _unless_damaged(camera, "saved tracker"):
                camera.carry_on_with(Tracker.load(io.BytesIO(checkpoint.tracker)))
                return
        self._submit([(event, None) for event in camera.abandon_tracks(checkpoint.last_track)])

    def _restore(self, state: dict[str, Any]) -> None:
        camera = self._camera
        camera.size = state["size"] and (int(state["size"][0]), int(state["size"][1]))
        camera.up = False if state["up"] is False else None  # So that `camera_up` follows a `camera_down`.
        if "blindness" in state:  # Release 0.1 had none.
            camera.blindness.restore(state["blindness"])
            camera.blind = camera.blindness.cause
        camera.analytics.restore(state["analytics"])  # Last, so that a damaged state restores no track.

    def note(self, update: Update) -> None:
        self._extend_period(got_frame=update.shown is not None and bool(self._camera.up))
        if update.events or time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            self._submit(list(zip(update.events, self._plan_stills(update), strict=True)))
        is_cleared = self._camera.heat_since != self._heat_since
        if is_cleared or time.monotonic() - self._heat_saved_at >= HEAT_MAP_SECONDS:
            self._submit_heat_map()

    def close(self) -> None:
        self._submit([])
        self._submit_heat_map()

    def _submit(self, events: list[tuple[Event, Still | None]]) -> None:
        camera, tracker = self._camera, io.BytesIO()
        camera.pipeline.tracker.save(tracker)
        state = {
            "up": camera.up,
            "size": camera.size,
            "analytics": camera.analytics.state(),
            "blindness": camera.blindness.state(),
        }
        last_track = camera.pipeline.tracker.last_id
        checkpoint = Checkpoint(
            camera.name, last_track, tracker.getvalue(), json.dumps(state), camera.seen_at
        )
        self._writer.submit(events, checkpoint, self._periods)
        self._periods, self._saved_at = self._periods[-1:], time.monotonic()

    def _submit_heat_map(self) -> None:
        self._heat_saved_at, self._heat_since = time.monotonic(), self._camera.heat_since
        np.save(file := io.BytesIO(), self._camera.heat.grids)
        self._writer.submit_heat_map(SavedHeatMap(self._camera.name, self._heat_since, file.getvalue()))

    def _extend_period(self, got_frame: bool) -> None:
        """An up period runs from frame to frame, so the wait before `camera_down` counts as an outage too."""
        if not got_frame and self._camera.up is not False:
            return
        camera, now = self._camera, self._camera.clock.now()
        cause = camera.blind if got_frame else None
        new = Period(camera.name, now, now, got_frame and not cause, cause)
        last = self._periods[-1] if self._periods else None
        if not last or not 0 <= now - last.until <= camera.source.timeout + 1:
            self._periods.append(new)
        elif (last.up, last.cause) == (new.up, new.cause):
            self._periods[-1] = last._replace(until=now)
        else:  # Blindness is certain only some time after its onset.
            change = min(max(camera.blind_since, last.since), last.until) if cause else last.until
            self._periods[-1:] = last._replace(until=change), new._replace(since=change)

    def _plan_stills(self, update: Update) -> list[Still | None]:
        wanted = [event.type in _WITH_STILLS for event in update.events]
        if not (self.stills and update.detected and any(wanted)):
            return [None] * len(wanted)
        image = shrink(update.detected.frame.image, STILL_SIDE)
        draw_regions(image, self._camera.analytics)
        boxes = _boxes_by_id(update.detected, image)
        return [
            partial(_render_still, image, boxes.get(event.track)) if is_wanted else None
            for event, is_wanted in zip(update.events, wanted, strict=True)
        ]


@contextmanager
def _unless_damaged(camera: Camera, what: str) -> Iterator[None]:
    try:
        yield
    except Exception:  # Damaged bytes can raise anything.
        log.warning("%s: its %s in the store is damaged, and starts afresh.", camera.name, what)


def _boxes_by_id(step: Step, image: np.ndarray) -> dict[int | None, list[int]]:
    boxes = step.tracks.boxes * (image.shape[1] / step.frame.image.shape[1])
    return dict(zip(step.tracks.ids.tolist(), boxes.clip(0, STILL_SIDE).astype(int).tolist(), strict=True))


def _render_still(image: np.ndarray, box: list[int] | None) -> bytes:
    if box:
        image = cv2.rectangle(image.copy(), box[:2], box[2:], ALARM_COLOUR, line_width(image) + 2)
    return to_jpeg(image)
