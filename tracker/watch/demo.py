"""The live demo: one camera, shown in a window or, without a display, on the web page."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tracker.analytics import parse_regions
from tracker.detectors.choice import load_detector
from tracker.errors import InputError, MissingDependencyError
from tracker.files import check_distinct
from tracker.pipeline import Pipeline
from tracker.run.settings import RunSettings
from tracker.scene import street_scene
from tracker.tracking.tracker import Tracker
from tracker.video.live import LiveSource
from tracker.video.window import Window, why_no_window
from tracker.video.writer import VideoWriter
from tracker.watch.camera import Camera, Progress
from tracker.watch.console import Console, Picture
from tracker.watch.json_lines import STDOUT, JsonLines
from tracker.watch.service import Outlet, require_extra, serving
from tracker.watch.site import Publish, Retention, Site, Web
from tracker.watch.worker import stop_on_signal

DEMO = "demo"
_REDRAW_SECONDS = 0.03  # The longest that the window goes without answering to keys.
_NOMINAL_FPS = 30  # A recording is timed by its frames; this only spaces its key frames.


def run_demo(source: str, settings: RunSettings, loop: bool, verify: bool, port: int | None) -> str:
    """Run until the user quits or a file ends, and sum up. With a `port`, serve the page in any case."""
    if settings.detections or settings.offline or settings.tracks:
        raise InputError(
            "`detections`, `offline` and `tracks` are for `tracker run`; remove them from the settings"
        )
    feed = (
        LiveSource(street_scene(), loop=True)
        if source == DEMO
        else LiveSource(source, loop=loop, verify=verify)
    )
    check_distinct([feed.file], [settings.output, settings.events])
    pipeline = Pipeline(
        load_detector(settings.detector, settings.classes or None, live=True),
        Tracker(**settings.for_tracker()),
        camera_motion=settings.camera_motion,
        detect_every=settings.detect_every,
    )
    camera = Camera(feed.name, feed, pipeline, *parse_regions(settings.line, settings.zone, settings.dwell))
    _show(camera, settings.output, settings.events, port)
    totals = f"{camera.meter.frames} frames, {feed.dropped} dropped, {pipeline.tracker.last_id} tracks"
    return "\n".join([totals, *camera.analytics.summary()])


def _show(camera: Camera, output: Path | None, events: Path | None, port: int | None) -> None:
    obstacle = why_no_window() if port is None else None
    with ExitStack() as stack:
        stack.enter_context(camera.source).wait_for_signal()
        stop = stack.enter_context(stop_on_signal())
        picture, console, outlets = Picture(camera), None, list[Outlet]()
        if events:
            if str(events) != STDOUT:
                events.open("a").close()  # A bad path fails now, not at the first event.
            outlets.append(
                lambda progress: JsonLines(events).send([each.as_dict() for each in progress.events])
            )
        if obstacle:
            logging.getLogger("tracker").warning("No window: %s.", obstacle)
        if port is None and not obstacle:
            console = Console(stack.enter_context(Window(f"tracker: {camera.name}")), picture)
        elif _can_serve(is_needed=port is not None or not (output or events)):
            outlets.append(stack.enter_context(_page(camera, port or 0)))
        writer = stack.enter_context(VideoWriter(output, _NOMINAL_FPS)) if output else None
        try:
            for progress in _follow(camera, stop):
                for outlet in outlets:
                    outlet(progress)
                image = picture.draw(progress.shown) if progress.shown and (writer or console) else None
                if writer and progress.shown and image is not None:
                    writer.write(progress.shown.frame._replace(image=image))
                if console and not console.show(image):
                    stop.set()
        finally:
            stack.close()  # As after success: what was recorded before a failure cannot be made again.


def _follow(camera: Camera, stop: threading.Event) -> Iterator[Progress]:
    while not (stop.is_set() or camera.source.ended):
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
def _page(camera: Camera, port: int) -> Iterator[Outlet]:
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
        with serving(site, [camera]) as [outlet]:
            yield outlet
