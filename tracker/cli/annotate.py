"""`tracker annotate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from tracker.cli import options


def command(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO_OR_FOLDER...", help="Videos, or folders of videos or of images."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Each clip gets a folder in here.")
    ],
    formats: Annotated[
        list[str] | None,
        Option(
            "--format", metavar="NAMES", help="cvat (the default), cvat-mot, label-studio, coco, yolo or mot."
        ),
    ] = None,
    detections: Annotated[
        Path | None, Option(help="Read boxes from a file, or from a folder of files named after the clips.")
    ] = None,
    first_frame: options.FirstFrame = None,
    detector: options.DetectorName = None,
    classes: options.Classes = None,
    detect_every: options.DetectEvery = None,
    redetect: Annotated[bool, Option("--redetect", help="Detect anew, though detections are kept.")] = False,
    fps: options.Fps = None,
    preset: options.Preset = None,
    matcher: options.Matcher = None,
    config: options.Config = None,
    camera_motion: options.CameraMotion = None,
    tolerance: Annotated[
        float | None, Option(help="How far an edge may stray between keyframes, as a fraction of its box.")
    ] = None,
    review: Annotated[bool, Option(help="Write a video of the tracks and the doubts.")] = True,
    images: Annotated[
        bool, Option("--images", help="Save the frames, to train on with coco or yolo.")
    ] = False,
    document_root: Annotated[
        Path | None, Option(metavar="FOLDER", help="The folder from which Label Studio serves local files.")
    ] = None,
    jobs: Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Work on N clips at once.")] = None,
    ray: Annotated[str | None, Option(metavar="HOST:PORT", help="Send the clips to a Ray cluster.")] = None,
) -> None:
    """Turn clips into tracks to correct in CVAT or Label Studio, or to train on."""
    flags = {name: value for name, value in locals().items() if value is not None}
    from tracker.annotation import Outcome, annotate
    from tracker.cli.progress import progress_bar

    def report(outcome: Outcome) -> None:
        if not outcome.error:
            print(outcome, flush=True)

    with progress_bar() as progress:
        flags["formats"] = options.split_names(formats) or ["cvat"]
        outcomes = annotate(**flags, report=report, progress=progress)
    if failed := [outcome for outcome in outcomes if outcome.error]:
        heading = [f"{len(failed)} of {len(outcomes)} clips failed:"] if len(outcomes) > 1 else []
        sys.exit("tracker: " + "\n  ".join(map(str, heading + failed)))
