"""`tracker run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tracker.cli import options
from tracker.cli.progress import progress_bar


def command(
    video: Annotated[Path | None, typer.Argument(help="A video file, or a folder of images.")] = None,
    output: options.Output = None,
    tracks: options.TracksFile = None,
    detections: options.Detections = None,
    first_frame: options.FirstFrame = None,
    detector: options.DetectorName = None,
    classes: options.Classes = None,
    detect_every: options.DetectEvery = None,
    fps: options.Fps = None,
    preset: options.Preset = None,
    matcher: options.Matcher = None,
    config: options.Config = None,
    offline: options.Offline = None,
    camera_motion: options.CameraMotion = None,
    show: Annotated[bool | None, typer.Option("--show/--no-show", help="Watch in a window; q stops.")] = None,
    line: options.Lines = None,
    zone: options.Zones = None,
    dwell: options.Dwell = None,
    events: options.Events = None,
) -> None:
    """Track the objects in a video, and write it with their boxes drawn."""
    flags = dict(locals())
    from tracker.run.job import track_video
    from tracker.run.summary import Interrupted

    try:
        with progress_bar() as progress:
            summary = track_video(progress=progress, **flags)
    except Interrupted as interruption:
        print(interruption.summary, file=sys.stderr)
        raise
    is_piped = any(not path.is_file() or path.parts[:2] == ("/", "dev") for path in summary.written)
    print(summary, file=sys.stderr if is_piped else sys.stdout)
