"""One camera of a running site, with its thread and all that its updates go to."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, nullcontext

from tracker.watch.camera import Camera, Update
from tracker.watch.clips.recorder import ClipRecorder
from tracker.watch.clock import WallClock
from tracker.watch.scheduling import stepping
from tracker.watch.site import CameraSection, Site
from tracker.watch.store.database import Store
from tracker.watch.store.journal import Journal
from tracker.watch.store.writer import StoreWriter

Outlet = Callable[[Update], None]

_IDLE_SECONDS = 1
_SILENCE_SECONDS = 0.25  # A camera that sends nothing is stepped this often.


class Station:
    def __init__(self, camera: Camera, site: Site, writer: StoreWriter, cameras_on_page: int) -> None:
        from tracker.watch.web.view import View

        self.camera, self.view = camera, View(camera, cameras_on_page)
        self._journal = Journal(camera, writer, site.stills)
        self.outlets: list[Outlet] = [self._journal.note, self.view.offer]
        self.recorder: ClipRecorder | None = None
        if site.clips and site.clips.covers(camera.name):
            self.recorder = ClipRecorder(camera, site.clips, writer)
            self.outlets.append(self.recorder.note)
        self.failure: Exception | None = None  # What has ended its thread.
        self._stopping = threading.Event()
        self._open = ExitStack()
        self._lock = threading.Lock()  # Held for a step.

    def resume(self, store: Store, clock: WallClock) -> None:
        self.camera.clock = clock
        self._journal.resume(store)

    def open(self, follow: bool) -> None:
        """To `follow` is to connect, and to step the camera in a thread."""
        self._open.callback(self._journal.close)
        if self.recorder:
            self._open.enter_context(self.recorder)
        if follow:
            self._open.callback(self.camera.close)
            self.camera.source.shortcut = self._step_if_free if self.camera.is_light else None
            self._open.enter_context(self.camera.source)
            thread = threading.Thread(target=self._follow, name=f"camera {self.camera.name}", daemon=True)
            thread.start()
            self._open.callback(thread.join)

    def apply(self, site: Site, section: CameraSection) -> threading.Event:
        """Take what can change without a restart. The event is set once the camera has."""
        self._journal.stills = site.stills
        return self.camera.replan(section)

    def ask_to_stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        self.ask_to_stop()
        self._open.close()

    def _follow(self) -> None:
        source, turn = self.camera.source, stepping if self.camera.is_light else nullcontext()
        while not self._stopping.is_set():
            source.wait(_SILENCE_SECONDS)
            with turn:
                is_idle = self._step()
            if is_idle:
                self._stopping.wait(_IDLE_SECONDS)
        with self._lock:  # The source's thread may be in its last step.
            source.close()

    def _step_if_free(self) -> bool:
        """For the source's thread, which has the frame in its cache, and so wakes no other."""
        if not (self.camera.up and stepping.acquire(blocking=False)):
            return False
        self._step()
        stepping.release()
        return True

    def _step(self) -> bool:
        """For any thread. Tells if the camera has ended or failed, and is to be left alone for a while."""
        with self._lock:
            if self._stopping.is_set():
                return True
            try:
                update, is_idle = self._next_update()
                for outlet in self.outlets:
                    outlet(update)
            except Exception as error:
                self.failure, is_idle = error, True
                self.ask_to_stop()
            return is_idle

    def _next_update(self) -> tuple[Update, bool]:
        camera = self.camera
        try:
            return (camera.step_past_end(), True) if camera.source.ended else (camera.step(wait=0), False)
        except Exception as error:  # A detector's failure is this camera's outage, not the site's end.
            return camera.fail(error), True
