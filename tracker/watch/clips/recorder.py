"""One camera's clips: which events share one, when it is complete, and its way into the store."""

import time
from collections import deque
from dataclasses import dataclass, field
from math import inf

from tracker.analytics import Event
from tracker.errors import TrackerError
from tracker.watch.camera import Camera, Update
from tracker.watch.clips.footage import Footage
from tracker.watch.clips.mp4 import make_mp4
from tracker.watch.clips.reel import MAX_BYTES, Chunk, Reel
from tracker.watch.clips.settings import Clips
from tracker.watch.clips.storage import add_clip
from tracker.watch.store.writer import StoreWriter
from tracker.watch.worker import Worker

LATE_SECONDS = 10  # An event is reported once it is certain, which can be so long after its time.
LONGEST_SECONDS = 60
_ARRIVAL_SECONDS = 1  # For the last frames of a clip to come in.
_IDLE_SECONDS = 60


@dataclass(eq=False)
class _Take:
    reel: Reel
    start: float
    end: float
    moments: list[tuple[Event, float]] = field(default_factory=list)  # Each event, and its time on the reel.
    chunks: list[Chunk] = field(default_factory=list)  # Once it is complete.


class ClipRecorder(Worker):
    """Call `note` after each step of the camera, once the writer has the events. Its own makes the MP4s."""

    grace = 10

    def __init__(self, camera: Camera, settings: Clips, writer: StoreWriter) -> None:
        super().__init__(f"Recording clips of {camera.name}")
        self._camera, self._settings, self._writer = camera, settings, writer
        self._footage = Footage(settings.before + LATE_SECONDS)
        if not camera.settings.blur and camera.settings.blur_region is None:
            camera.source.tap = self._footage.add_packets
        self._open: list[_Take] = []
        self._complete: deque[_Take] = deque()

    def __exit__(self, *exception: object) -> None:
        """Clips that are under way end here."""
        self._camera.source.tap = None
        while self._open:
            self._hand_over(self._open.pop(0))
        super().__exit__(*exception)

    def note(self, update: Update) -> None:
        if update.shown:
            self._footage.add_frame(update.shown.frame)
        now = time.monotonic() - self._camera.source.started
        for event in update.events:
            if self._settings.wants(event.camera, event.type, event.name):
                lateness = self._camera.clock.now() - event.time
                self._include(event, now - min(max(lateness, 0), LATE_SECONDS))
        for take in self._open.copy():
            if now > take.end + _ARRIVAL_SECONDS:
                self._open.remove(take)
                self._hand_over(take)
            elif take.reel.is_filling_up:
                self._cut_short(take)

    def run(self) -> None:
        for _ in self.rounds():
            while self._complete:
                try:
                    self._store(self._complete.popleft())
                    self.report(None)
                except Exception as error:
                    self.report(str(error) if isinstance(error, TrackerError | OSError) else repr(error))
            self.rest(_IDLE_SECONDS)

    def _include(self, event: Event, moment: float) -> None:
        reel = self._footage.reel
        # Of a camera that has gone down, the last seconds are shown.
        start, end = min(moment, reel.newest) - self._settings.before, moment + self._settings.after
        for take in self._open:
            if take.reel is reel and max(end, take.end) - min(start, take.start) <= LONGEST_SECONDS:
                take.start, take.end = min(start, take.start), max(end, take.end)
                break
        else:
            self._open.append(take := _Take(reel, start, end))
        take.moments.append((event, moment))
        reel.hold_from(min(reel.hold, start))

    def _cut_short(self, take: _Take) -> None:
        """The events of its second half get a clip of their own, which has room for what follows them."""
        middle = (take.start + take.reel.newest) / 2 + self._settings.before
        later = [(event, moment) for event, moment in take.moments if moment > middle]
        take.moments = [(event, moment) for event, moment in take.moments if moment <= middle]
        self._open.remove(take)
        for event, moment in later:
            self._include(event, moment)
        self._hand_over(take)

    def _hand_over(self, take: _Take) -> None:
        """To this worker's thread. It is no longer open."""
        take.chunks = take.reel.cut(take.start, take.end)
        take.reel.hold_from(min((each.start for each in self._open if each.reel is take.reel), default=inf))
        if sum(len(chunk.data) for each in self._complete.copy() for chunk in each.chunks) > MAX_BYTES:
            self.report("the machine cannot encode them as fast as they come, and some are left out")
        elif take.chunks and take.moments:
            self._complete.append(take)
            self.wake.set()

    def _store(self, take: _Take) -> None:
        mp4, first, last = make_mp4(take.chunks, take.reel.header), take.chunks[0].time, take.chunks[-1].time
        offsets = [(event, round(min(max(moment, first), last) - first, 3)) for event, moment in take.moments]
        self._writer.call(lambda store: add_clip(store, mp4, offsets))
