"""A whole site at work: a thread for each camera, one for the store and one for each receiver."""

import gc
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from tracker.errors import InputError, TrackerError, import_extra, log
from tracker.files import StrPath
from tracker.outputs.signals import Interruption
from tracker.video import cv2
from tracker.watch.building import build_cameras, naming_camera, needs_restart
from tracker.watch.camera import Camera
from tracker.watch.clips.storage import prune_clips
from tracker.watch.clock import WallClock
from tracker.watch.layouts import Layouts, SiteLayouts
from tracker.watch.memory import MemoryTrimmer
from tracker.watch.scheduling import wake_threads_gently
from tracker.watch.site import Site, load_site
from tracker.watch.station import Outlet, Station
from tracker.watch.store.database import Store, claim_store
from tracker.watch.store.writer import StoreWriter

if TYPE_CHECKING:
    from tracker.watch.publish.delivery import Delivery
    from tracker.watch.web.view import View

_FIXED_KEYS = "store", "web"  # Their file and their port are held for the whole run.
_ADOPTION_SECONDS = 2  # A camera whose detector hangs takes its new regions later.
_POLL_SECONDS = 0.2  # A signal's handler sets events, so this thread must not hold their locks by waiting.


class Service:
    """What the page and the receivers know of a site. A reload replaces its attributes, so keep none."""

    def __init__(self, site: Site, path: StrPath | None = None, layouts: Layouts | None = None) -> None:
        self.site, self.path = site, path
        self.layouts = SiteLayouts(path, self.reload) if path else layouts
        self.clock = WallClock()
        self.writer = StoreWriter(site.store, site.retention, self.clock)
        self.writer.pruners.insert(0, prune_clips)
        self.deliveries: list[Delivery] = []
        self.stations: dict[str, Station] = {}  # In the site's order.
        self.url = ""
        self._failure: Exception | None = None
        self._delivering = ExitStack()
        self._changing = threading.RLock()
        self._is_running = False

    @property
    def cameras(self) -> list[Camera]:
        return [station.camera for station in self.stations.values()]

    @property
    def views(self) -> list["View"]:
        return [station.view for station in self.stations.values()]

    def outlets(self, camera: Camera) -> list[Outlet]:
        """Where the updates of a camera that the caller follows itself are to go."""
        return self.stations[camera.name].outlets

    def health(self) -> dict[str, Any]:
        states = {camera.name: camera.state for camera in self.cameras}
        cameras = {name: state == "ok" for name, state in states.items()}
        receivers = {each.receiver.name: each.is_well for each in self.deliveries}
        clips = not any(each.recorder and each.recorder.problem for each in self.stations.values())
        # A restart would cure neither a dead camera nor a dead receiver, so one of those is no failure.
        is_working = any(cameras.values()) and not self.writer.problem
        verdict = "ok" if all((*cameras.values(), *receivers.values(), clips)) else "degraded"
        return {
            "status": verdict if is_working else "down",
            "cameras": cameras,
            "states": states,
            "receivers": receivers,
            "clips": clips,
            "store": not self.writer.problem,
        }

    @contextmanager
    def running(self, cameras: Sequence[Camera]) -> Iterator[None]:
        """Keep the store, the deliveries and the page going. With a site file, follow the cameras too."""
        from tracker.watch.web import make_app
        from tracker.watch.web.server import WebServer

        with ExitStack() as stack:  # They stop in reverse, so the last events are stored and go out.
            if last_stop := stack.enter_context(claim_store(self.site.store)).last_stop():
                self.clock.carry_on_from(last_stop)
            server = WebServer(make_app(self), self.site.web)
            self.url = server.url
            stack.enter_context(self.writer)
            stack.enter_context(self._delivering)
            stack.callback(self._stop)
            self._start_deliveries()
            self._replace_cameras([camera.name for camera in cameras], cameras)
            self._is_running = True
            stack.enter_context(server)
            log.warning("The page is at %s (Ctrl-C stops).", self.url)
            yield

    def reload(self) -> None:
        """Put the site file into effect. If it cannot be used, raise and change nothing. For any thread."""
        with self._changing:
            if not (self.path and self._is_running):
                raise TrackerError("no site file is being watched")
            old, new = self.site, load_site(self.path)
            for key in _FIXED_KEYS:
                if _differ(old, new, key):
                    raise InputError(f"{self.path}: `{key}` has changed, which takes a restart")
            fresh = self._prepare_cameras(new)
            has_new_receivers = _differ(old, new, "publish", "clips")
            if self.writer.problem and (fresh or has_new_receivers):  # They would start from stale rows.
                raise TrackerError(f"the store cannot be written: {self.writer.problem}")
            try:
                self._change_to(new, fresh, has_new_receivers)
            except Exception as error:
                self._failure = error  # Neither site is whole now.
                raise
            started = ", ".join(camera.name for camera in fresh) or "none"
            log.warning("%s is reloaded. Cameras started anew: %s.", self.path, started)

    def raise_failure(self) -> None:
        """Raise what has broken a part that only a restart can mend."""
        for failure in self._failure, *(station.failure for station in self.stations.values()):
            if failure:
                raise failure

    def _prepare_cameras(self, site: Site) -> list[Camera]:
        """Build those that start anew, and check the others' regions."""
        fresh = {name: each for name, each in site.cameras.items() if _is_fresh(name, self.site, site)}
        for name in site.cameras.keys() - fresh.keys():
            with naming_camera(name):
                self.stations[name].camera.check_plan(site.cameras[name])
        return build_cameras(fresh)

    def _change_to(self, site: Site, fresh: Sequence[Camera], has_new_receivers: bool) -> None:
        kept = site.cameras.keys() - {camera.name for camera in fresh}
        adoptions = [self.stations[name].apply(site, site.cameras[name]) for name in kept]
        self.site, self.writer.retention = site, site.retention
        if has_new_receivers:
            self._start_deliveries()
        self._replace_cameras(list(site.cameras), fresh)
        for adopted in adoptions:
            adopted.wait(_ADOPTION_SECONDS)

    def _start_deliveries(self) -> None:
        from tracker.watch.publish.deliveries import make_deliveries

        self._delivering.close()
        deliveries = make_deliveries(self.site, self.writer, lambda: self.cameras, self.url)
        self.writer.call(lambda store: store.set_receivers([each.receiver.name for each in deliveries]))
        self.writer.readers = self.deliveries = deliveries
        for delivery in deliveries:
            self._delivering.enter_context(delivery)

    def _replace_cameras(self, names: Sequence[str], fresh: Sequence[Camera]) -> None:
        """Have stations for `names`. The `fresh` cameras carry on from any that they replace."""
        started = {camera.name: Station(camera, self.site, self.writer, len(names)) for camera in fresh}
        self._close([each for name, each in self.stations.items() if name in started or name not in names])
        self.writer.post(lambda store: store.set_cameras(names))
        if len(names) > 1:  # The cameras fill the cores; OpenCV's pool would only make them wait in turn.
            cv2.setNumThreads(1)
        with Store(self.writer.path) as store:
            # Before anyone reads their counts, which would seem to be reset.
            for station in started.values():
                station.resume(store, self.clock)
        self.stations = {name: started.get(name) or self.stations[name] for name in names}
        for station in started.values():
            station.open(follow=self.path is not None)

    def _close(self, stations: Sequence[Station]) -> None:
        for station in stations:
            station.ask_to_stop()
        for station in stations:
            station.close()
        self.writer.flush()

    def _stop(self) -> None:
        with self._changing:
            self._is_running = False
            self._close(list(self.stations.values()))


def _differ(old: Site, new: Site, *keys: str) -> bool:
    """By value. Models also differ by which of their defaults were written out."""
    return old.model_dump(include=set(keys)) != new.model_dump(include=set(keys))


def _is_fresh(camera: str, old: Site, new: Site) -> bool:
    """Whether it is new, or has changed in a way that takes a restart."""
    if camera not in old.cameras or _differ(old, new, "clips"):
        return True
    return needs_restart(old.cameras[camera], new.cameras[camera])


def require_extra() -> None:
    for module in ("starlette", "uvicorn", "paho.mqtt", "httpx", "prometheus_client", "ruamel.yaml"):
        import_extra(module, "watch")


def check_site(path: StrPath) -> str:
    """Load a site and its detectors, and describe it."""
    require_extra()
    cameras = [
        f"{each.name}: {each.source.name}, "
        f"{len(each.analytics.lines)} line(s), {len(each.analytics.zones)} zone(s)"
        for each in build_cameras(load_site(path).cameras)
    ]
    return "\n".join([*cameras, f"{path} is valid."])


def watch_site(path: StrPath, hangup: threading.Event | None = None) -> None:
    """Run until Ctrl-C or SIGTERM, and reload at each `hangup`. Tracks are saved for the next run."""
    require_extra()
    service = Service(load_site(path), path)
    cameras, trim_memory = build_cameras(service.site.cameras), MemoryTrimmer()
    gc.freeze()  # Or the collector would stop every camera now and then, to go through all of Numba.
    wake_threads_gently()
    with Interruption() as stop, service.running(cameras):
        while not stop.is_set():
            time.sleep(_POLL_SECONDS)
            service.raise_failure()
            trim_memory()
            if hangup and hangup.is_set():
                hangup.clear()
                try:
                    service.reload()
                except Exception as error:  # A detector's file can raise anything.
                    service.raise_failure()
                    cause = error if isinstance(error, TrackerError) else repr(error)
                    log.warning("The site stays as it was: %s", cause)


@contextmanager
def serving(site: Site, cameras: Sequence[Camera], layouts: Layouts | None = None) -> Iterator[Service]:
    """For cameras that the caller follows, handing their updates to `Service.outlets`."""
    service = Service(site, layouts=layouts)
    with service.running(cameras):
        yield service
