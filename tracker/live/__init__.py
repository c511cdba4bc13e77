"""`tracker live`: one camera, shown in a window or, without a display, on the web page."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tracker.detectors.choice import NETWORKS, OBJECTS, detector_kind
from tracker.errors import InputError, MissingDependencyError, log
from tracker.files import check_distinct
from tracker.live.layouts import LiveLayouts, drawings_file
from tracker.live.screen import Screen
from tracker.outputs.blur import Blur
from tracker.outputs.events import EventWriter
from tracker.outputs.heatmap import writing_heat
from tracker.outputs.overlay import Overlay
from tracker.outputs.signals import Interruption
from tracker.pipeline import Pipeline
from tracker.settings import CommandSettings, load_settings
from tracker.video.decoders import MAX_SIDE
from tracker.video.live import LiveSource
from tracker.video.window import Window, why_no_window
from tracker.video.writer import VideoWriter
from tracker.watch.camera import Camera, Update
from tracker.watch.memory import MemoryTrimmer
from tracker.watch.publish.settings import Publish
from tracker.watch.service import require_extra, serving
from tracker.watch.site import Retention, Site, Web
from tracker.watch.station import Outlet

_REDRAW_SECONDS = 0.03  # The longest that the window goes without answering to keys.
_NOMINAL_FPS = 30  # A recording is timed by its frames; this only spaces its key frames.


def track_live(
    source: str, *, loop: bool = False, verify: bool = True, port: int | None = None, **flags: Any
) -> str:
    """Run until the user quits or a file ends, and sum up. With a `port`, serve the page in any case."""
    feed = LiveSource(source, loop=loop, verify=verify)
    config = flags.pop("config", None)
    file = Path(config) if config else drawings_file(str(source), feed.name)
    settings = load_settings(file if config or file.is_file() else None, **flags)
    for_files = "video", "detections", "offline", "tracks"
    settings.refuse("`tracker live` cannot honour {}; remove it from the settings", *for_files, show=True)
    check_distinct([feed.file], settings.written)
    is_local_camera = not feed.file and "://" not in str(source)
    if settings.detector is None and is_local_camera and _has_network(source):
        settings = settings.model_copy(update={"detector": OBJECTS})
    pipeline = Pipeline.from_settings(settings, feed.name)
    blur = Blur.from_settings(settings, pipeline.detector.class_names)
    camera = Camera(feed.name, feed, pipeline, detector_kind(settings.detector) in NETWORKS, blur, settings)
    _show(camera, settings, port, LiveLayouts(file, camera, flags))
    totals = f"{camera.meter.frames} frames, {feed.dropped} dropped, {pipeline.tracker.last_id} tracks"
    return "\n".join([totals, *camera.analytics.summary()])


def _has_network(source: str) -> bool:
    """Whether the ready-made network is here or can be downloaded. Without a camera, none is fetched."""
    from tracker.detectors.neural.objects import MODEL

    if not MODEL.path.is_file():
        with LiveSource(source) as trial:
            trial.wait_for_signal()
    try:
        MODEL.fetch()
    except InputError as error:
        log.warning("Using the motion detector: %s", error)
        return False
    return True


def _show(camera: Camera, settings: CommandSettings, port: int | None, layouts: LiveLayouts) -> None:
    obstacle = why_no_window() if port is None else None
    overlay = Overlay(camera.pipeline.detector.class_names, MAX_SIDE)
    screen, outlets = None, list[Outlet]()
    with ExitStack() as stack:
        stack.enter_context(camera.source).wait_for_signal()
        stop = stack.enter_context(Interruption())
        if settings.heatmap:
            keep_scene = stack.enter_context(writing_heat(settings.heatmap, camera.heat))
            outlets.append(lambda update: keep_scene(update.shown.frame) if update.shown else None)
        if settings.events:
            events = stack.enter_context(EventWriter(settings.events))
            outlets.append(lambda update: events.send([event.as_dict() for event in update.events]))
        if obstacle:
            log.warning("No window: %s.", obstacle)
        if port is None and not obstacle:
            screen = Screen(stack.enter_context(Window(f"tracker: {camera.name}")), camera, overlay)
        elif _can_serve(is_needed=port is not None or not settings.written):
            outlets += stack.enter_context(_page(camera, port or 0, layouts))
        writer = stack.enter_context(VideoWriter(settings.output, _NOMINAL_FPS)) if settings.output else None
        try:
            for update in _follow(camera, stop):
                for outlet in outlets:
                    outlet(update)
                image = None
                if (step := update.shown) and (writer or screen):
                    image = overlay.draw(step.frame, step.tracks, camera.analytics)
                    if writer:
                        writer.write(step.frame._replace(image=image))
                if screen and not screen.show(image):
                    stop.set()
        finally:
            stack.close()  # As after success: what was recorded before a failure cannot be made again.


def _follow(camera: Camera, stop: threading.Event) -> Iterator[Update]:
    trim_memory = MemoryTrimmer()
    while not (stop.is_set() or camera.source.ended):
        trim_memory()
        yield camera.step(_REDRAW_SECONDS)
    yield camera.finish()


def _can_serve(is_needed: bool) -> bool:
    try:
        require_extra()
    except MissingDependencyError as error:
        if is_needed:
            raise MissingDependencyError(f"the web page cannot stand in for the window: {error}") from None
        return False
    return True


@contextmanager
def _page(camera: Camera, port: int, layouts: LiveLayouts) -> Iterator[list[Outlet]]:
    with TemporaryDirectory(prefix="tracker-live-") as folder:
        store = str(Path(folder, "events.db"))
        site = Site.model_construct(
            cameras={},
            store=store,
            stills=True,
            retention=Retention(megabytes=200),
            publish=Publish(jsonl=None),
            web=Web(port=port),
        )
        with serving(site, [camera], layouts) as service:
            yield service.outlets(camera)
