"""Where a run's results go: the drawn video, a window, the heat map, the tracks and the events."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial

from tracker.analytics import Event, HeatMap
from tracker.files import STDOUT, replacing
from tracker.outputs.blur import Blur
from tracker.outputs.events import EventWriter
from tracker.outputs.heatmap import writing_heat
from tracker.outputs.overlay import Overlay
from tracker.outputs.presenter import Presenter
from tracker.pipeline import Observation, Pipeline, Step
from tracker.settings import CommandSettings
from tracker.video.reader import Video
from tracker.video.window import Window
from tracker.video.writer import VideoWriter, canvas_for


class Writers:
    """They end with `stack`. If anything fails, every file that was there before stays as it was."""

    def __init__(self, stack: ExitStack, settings: CommandSettings, video: Video, pipeline: Pipeline) -> None:
        names, enter, events = pipeline.detector.class_names, stack.enter_context, settings.events
        self._overlay, self._analytics = Overlay(names), pipeline.analytics
        self._presenter = Presenter(pipeline, Blur.from_settings(settings, names))
        self._movie = self._tracks = self._keep_scene = None
        self.window_closed = False
        # Drafts are entered first, so that they take their places only once all else has closed well.
        tracks_draft = settings.tracks and enter(replacing(settings.tracks))
        events_draft = enter(replacing(events)) if events and str(events) != STDOUT else None
        if settings.heatmap and self._analytics:
            self._analytics.heat = HeatMap()
            self._keep_scene = enter(writing_heat(settings.heatmap, self._analytics.heat))
        if settings.output:
            self._movie = enter(VideoWriter(settings.output, video.fps, video.sound, video.pixel_aspect))
        if settings.tracks and tracks_draft:
            from tracker.formats.tracks import TrackWriter, check_track_path  # Polars is slow to load.

            self._check_shape = partial(check_track_path, settings.tracks)
            self._check_shape()
            self._tracks = enter(TrackWriter(tracks_draft, names))
        self._events = enter(EventWriter(events, events_draft)) if events else None
        self._window = enter(Window(video.path.name)) if settings.show else None

    def checked(self, seen: Observation) -> Observation:
        """For a shape that the track file cannot hold to be refused before a whole video is detected."""
        if self._tracks and seen.detections is not None:
            self._check_shape(seen.detections.extras)
        return seen

    def write(self, step: Step) -> None:
        if self._tracks:
            self._tracks.write(step.frame.index, step.frame.time, step.tracks)
        self.write_events(step.events)
        if self._movie or self._window or self._keep_scene:
            self._show(self._presenter.present(step))

    def write_events(self, events: Iterable[Event]) -> None:
        if self._events:
            self._events.send([event.as_dict() for event in events])

    def _show(self, step: Step) -> None:
        frame, _, tracks, _ = step
        if self._keep_scene:
            self._keep_scene(frame)
        if self._window:
            image = self._overlay.draw(frame, tracks, self._analytics)
            self.window_closed = self._window.show(image) == "q"
            if self._movie:
                self._movie.write(frame._replace(image=image))
        elif self._movie:
            self._overlay.draw_on(canvas := canvas_for(frame), frame, tracks, self._analytics)
            self._movie.write(frame._replace(image=canvas))
