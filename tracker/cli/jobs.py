"""The arguments of the commands that run a pipeline: `run`, `live`, `annotate` and `watch`."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, confirm

from tracker.cli.options import DETECT, FIRST_FRAME, FPS, PICTURES, TRACK, flag, with_flags
from tracker.cli.region_flags import REGIONS
from tracker.outputs.progress import progress_bar
from tracker.outputs.signals import hangups

DEMO = "demo"  # The generated street, in place of a source.

Video = Annotated[Path | None, Argument(help="A video file, a folder of images, or demo.")]
Source = Annotated[
    str | None,
    Argument(metavar="[CAMERA_OR_URL]", help="A camera's number (0 by default), a URL, a file, or demo."),
]
Clips = Annotated[
    list[Path], Argument(metavar="VIDEO_OR_FOLDER...", help="Videos, or folders of videos or of images.")
]
Folder = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Each clip gets a folder in here.")]
SiteFile = Annotated[Path, Argument(metavar="SITE.yaml", help="The cameras, and where their events go.")]
Check = Annotated[bool, Option("--check", help="Check the file and load the detectors, then stop.")]
_FORMATS = "cvat (the default), cvat-mot, label-studio, coco, yolo or mot."
_SHAPES = (
    "box, rotated, point, skeleton or polygon. The default is the most detailed that the detector gives."
)
_TOLERANCE = (
    "How far an edge may stray between keyframes, as a fraction of its box. The default follows the noise."
)
_RAY = "Send the clips to a Ray cluster: HOST:PORT on one of its nodes, else ray://HOST:PORT."


@with_flags(
    **PICTURES,
    tracks=flag(Path, "Write the tracks: .txt (MOTChallenge), .csv, .jsonl or .parquet."),
    events=flag(Path, "Write the events as JSON Lines."),
    show=flag(bool, "Watch in a window; q stops."),
    offline=flag(bool, "Refine the tracks with the whole video in view.", "--offline/--online"),
    detections=flag(Path, "Read boxes from MOTChallenge text or a CSV file with a header."),
    first_frame=FIRST_FRAME,
    fps=FPS,
    **DETECT | TRACK | REGIONS,
)
def run(video: Video = None, **flags: Any) -> None:
    """Track the objects in a video, and write it with their boxes drawn."""
    from tracker.cli.compiling import compiling_in_parallel
    from tracker.run.job import Interrupted, track_video
    from tracker.scene import street_scene

    if video == Path(DEMO) and not video.exists():
        video = street_scene()
    try:
        with progress_bar() as progress, compiling_in_parallel():
            summary = track_video(video, progress=progress, **flags)
    except Interrupted as interruption:
        print(interruption.summary, file=sys.stderr)
        raise
    print(summary, file=sys.stderr if summary.is_piped else sys.stdout)


@with_flags(
    **PICTURES,
    events=flag(Path, "Append the events as JSON Lines."),
    loop=flag(bool, "Play a file round and round.", "--loop"),
    verify=flag(bool, "Refuse a stream whose TLS certificate is not valid.", show_default="verify"),
    port=flag(int, "Serve the web page here, in place of a window.", min=0, max=65535),
    **DETECT | TRACK | REGIONS,
)
def live(source: Source = None, **flags: Any) -> None:
    """Track a camera live, in a window or on a web page."""
    from tracker.cli.compiling import compiling_in_parallel
    from tracker.live import track_live
    from tracker.scene import street_scene
    from tracker.video.live import NoSignalError

    def show(source: str) -> str:
        with compiling_in_parallel():
            if source == DEMO:
                return track_live(str(street_scene()), **flags | {"loop": True})
            return track_live(source, **flags)

    try:
        summary = show(source or "0")
    except NoSignalError:
        if source is not None:
            raise
        if not (sys.stdin.isatty() and confirm("No camera was found. Show the generated scene?", True)):
            cure = f"for a generated scene, run: tracker live {DEMO}"
            raise NoSignalError(f"no camera was found; {cure}") from None
        summary = show(DEMO)
    print(summary, file=sys.stderr)


@with_flags(
    formats=flag(list[str], _FORMATS, "--format", metavar="NAMES"),
    shape=flag(str, _SHAPES, metavar="NAME"),
    tolerance=flag(float, _TOLERANCE),
    review=flag(bool, "Write a video of the tracks and the doubts.", show_default="review"),
    images=flag(bool, "Save the frames, to train on with coco or yolo.", "--images"),
    document_root=flag(Path, "The folder from which Label Studio serves local files.", metavar="FOLDER"),
    jobs=flag(int, "Work on N clips at once.", "--jobs", "-j", metavar="N"),
    ray=flag(str, _RAY, metavar="HOST:PORT"),
    redetect=flag(bool, "Detect anew, though detections are kept.", "--redetect"),
    detections=flag(Path, "Read boxes from a file, or from a folder of files named after the clips."),
    first_frame=FIRST_FRAME,
    fps=FPS,
    **DETECT | TRACK,
)
def annotate(sources: Clips, output: Folder, **flags: Any) -> None:
    """Turn clips into tracks to correct in CVAT or Label Studio, or to train on."""
    from tracker.annotation import Outcome, annotate

    def report(outcome: Outcome) -> None:
        if not outcome.error:
            print(outcome, flush=True)

    with progress_bar() as progress:
        outcomes = annotate(sources, output, report=report, progress=progress, **flags)
    if failed := [outcome for outcome in outcomes if outcome.error]:
        heading = [f"{len(failed)} of {len(outcomes)} clips failed:"] if len(outcomes) > 1 else []
        sys.exit("tracker: " + "\n  ".join(map(str, heading + failed)))


def watch(site_file: SiteFile, check: Check = False) -> None:
    """Watch cameras round the clock: store and publish their events, and serve a web page."""
    if check:
        from tracker.watch.service import check_site

        print(check_site(site_file))
        return
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    with hangups() as hangup:  # Before the slow imports, during which it would end the program.
        from tracker.watch.service import watch_site

        watch_site(site_file, hangup)
