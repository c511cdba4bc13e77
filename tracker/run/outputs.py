"""Where a run's results go: the drawn video, a window, the tracks and the events."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Self

from tracker.analytics import Analytics, Event
from tracker.analytics.drawing import draw_regions
from tracker.errors import TrackerError
from tracker.files import replacing
from tracker.pipeline import Step
from tracker.run.settings import RunSettings
from tracker.video.drawing import Painter
from tracker.video.reader import Video
from tracker.video.window import Window
from tracker.video.writer import VideoWriter


class Outputs:
    """A context manager. If anything fails, every file that was there before stays as it was."""

    def __init__(self, settings: RunSettings, video: Video, class_names: Mapping[int, str]) -> None:
        self._settings, self._video = settings, video
        self._painter = Painter(class_names)
        self.window_closed = False

    def __enter__(self) -> Self:
        settings, video = self._settings, self._video
        self._window = self._movie = self._tracks = self._events = None
        with ExitStack() as stack:
            # Drafts are entered first, so that they take their places only once all else has closed well.
            tracks_draft = settings.tracks and stack.enter_context(replacing(settings.tracks))
            events_draft = settings.events and stack.enter_context(replacing(settings.events))
            if settings.output:
                writer = VideoWriter(settings.output, video.fps, video.sound, video.pixel_aspect)
                self._movie = stack.enter_context(writer)
            if settings.tracks and tracks_draft:
                from tracker.formats.tracks import TrackWriter, check_track_path  # Polars is slow to load.

                check_track_path(settings.tracks)
                self._tracks = stack.enter_context(TrackWriter(tracks_draft, self._painter.class_names))
            if events_draft:
                self._events = stack.enter_context(_event_file(events_draft))
            if settings.show:
                self._window = stack.enter_context(Window(video.path.name))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.__exit__(*error)  # type: ignore[arg-type]

    def write(self, step: Step, analytics: Analytics | None) -> None:
        frame = step.frame
        if self._tracks:
            self._tracks.write(frame.index, frame.time, step.tracks)
        self.write_events(step.events)
        if self._movie or self._window:
            if analytics:
                draw_regions(frame.image, analytics)
            self._painter.draw(frame.image, step.tracks, frame.time)
        if self._movie:
            self._movie.write(frame)
        if self._window:
            self.window_closed = self._window.show(frame.image) == "q"

    def write_events(self, events: Iterable[Event]) -> None:
        if self._events:
            with _explaining_failure():
                self._events.writelines(f"{event.to_json()}\n" for event in events)


@contextmanager
def _event_file(path: Path) -> Iterator[IO[str]]:
    file = path.open("w", encoding="utf-8", buffering=1)
    try:
        yield file
    finally:
        with _explaining_failure():
            file.close()


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cure = "keep its reader open" if isinstance(error, BrokenPipeError) else "free some space"
        raise TrackerError(f"cannot write the events: {error.strerror}; {cure} and run again") from error
