"""`track_video`, which is all that `tracker run` does."""

from contextlib import ExitStack
from pathlib import Path
from time import perf_counter
from typing import Unpack

import numpy as np

from tracker.analytics.settings import REGION_KEYS
from tracker.detectors.choice import detector_files
from tracker.detectors.embedders import embedder_files
from tracker.detectors.replay import Replay
from tracker.errors import InputError
from tracker.files import StrPath, check_distinct
from tracker.formats.embeddings import embeddings_file
from tracker.outputs.progress import Progress, reading
from tracker.outputs.signals import Interruption
from tracker.pipeline import Pipeline
from tracker.run.options import RunOptions
from tracker.run.summary import Summary
from tracker.run.writers import Writers
from tracker.settings import BLUR_KEYS, FILTER_KEYS, CommandSettings, load_settings
from tracker.tracking.sequence import track_table
from tracker.video.reader import Video, open_video, sequence_fps

_NEEDS_PICTURES = (
    "output",
    "show",
    "events",
    "camera_motion",
    "embedder",
    "detect_every",
    *FILTER_KEYS,
    *REGION_KEYS,
    *BLUR_KEYS,
    "heatmap",
)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. Its outputs are whole, up to where `summary` says."""

    def __init__(self, summary: Summary) -> None:
        super().__init__()
        self.summary = summary


def track_video(
    video: StrPath | None = None,
    output: StrPath | None = None,
    *,
    config: StrPath | None = None,
    progress: Progress | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Track a video file or a folder of images, as `tracker run` does.

    `options` are that command's long flags, such as `tracks=`, `detections=` and `offline=`, and any keyword
    of `Tracker`. `detector` may also be a function from a BGR image to boxes. They win over the YAML file
    `config`. `progress(stage, frames done, frames in all)` is called on every frame.
    """
    started = perf_counter()
    settings = load_settings(config, video=video, output=output, **options)
    source = open_video(settings.video, settings.fps) if settings.video else None
    check_distinct([config, *_inputs(settings), *(source.files if source else ())], settings.written)
    interruption = Interruption()
    if source is None:
        summary = _track_detections(settings)
    else:
        summary = _track_frames(source, settings, progress, interruption)
    summary.seconds, summary.written = perf_counter() - started, settings.written
    if interruption.is_set():
        raise Interrupted(summary)
    return summary


def _inputs(settings: CommandSettings) -> list[Path | None]:
    networks = *detector_files(settings.detector), *embedder_files(settings.embedder)
    embeddings = settings.detections and embeddings_file(settings.detections)
    return [settings.video, settings.detections, embeddings, *networks]


def _track_frames(
    video: Video, settings: CommandSettings, progress: Progress | None, interruption: Interruption
) -> Summary:
    summary, seen, name = Summary(), 0, video.path.resolve().stem
    with ExitStack() as stack:
        # The first frames are decoded while the detector and the kernels load.
        frames = stack.enter_context(
            reading(video, "Detecting" if settings.offline else "Tracking", progress)
        )
        wants_events = bool(settings.events or settings.heatmap)
        pipeline = Pipeline.from_settings(settings, name, video, wants_events=wants_events)
        writers = Writers(stack, settings, video, pipeline)
        if settings.offline:
            with interruption:
                observations = map(pipeline.observe, interruption.until_requested(frames))
                refined = pipeline.refine(map(writers.checked, observations))
            steps = pipeline.replay(refined, stack.enter_context(reading(video, "Writing", progress)))
        else:
            steps = pipeline.run(frames)
        with interruption:
            for step in interruption.until_requested(steps):
                writers.write(step)
                summary.add_speeds(step.events)
                summary.frames, seen = summary.frames + 1, step.frame.index + 1
                summary.tracks = max(summary.tracks, int(step.tracks.ids.max(initial=0)))
                if writers.window_closed:
                    break
            writers.write_events(last_events := pipeline.finish())
            summary.add_speeds(last_events)
            stack.close()
    summary.stopped_early = interruption.is_set() or writers.window_closed
    summary.lost_frames = max(video.lost_frames, seen - summary.frames)
    if pipeline.analytics:
        summary.add_totals(pipeline.analytics)
    return summary


def _track_detections(settings: CommandSettings) -> Summary:
    from tracker.formats.tracks import check_track_path, write_tracks  # Polars is slow to load.

    if not settings.detections:
        raise InputError("there is nothing to track; give a video, a folder of images, or --detections FILE")
    settings.refuse("--{} needs the video; give it too, or leave that out", *_NEEDS_PICTURES)
    replay = Replay.load(settings.detections, None, settings.classes, settings.first_frame)
    if settings.tracks:
        check_track_path(settings.tracks, replay.table.extras)
    fps = settings.fps or sequence_fps(settings.detections)
    tracks = track_table(replay.table, offline=settings.offline, **settings.for_tracker(fps))
    if settings.tracks:
        write_tracks(settings.tracks, tracks, fps, replay.class_names)
    frames = int(replay.table.frames.max(initial=-1)) + 1
    return Summary(frames=frames, tracks=len(np.unique(tracks.ids)))
