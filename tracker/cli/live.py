"""tracker live"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, confirm

from tracker.cli import options


def command(
    source: Annotated[
        str | None,
        Argument(metavar="[CAMERA_OR_URL]", help="A camera's number (0 by default), a URL, a file, or demo."),
    ] = None,
    output: options.Output = None,
    events: Annotated[Path | None, Option("--events", help="Append the events as JSON Lines.")] = None,
    detector: options.DetectorName = None,
    classes: options.Classes = None,
    detect_every: options.DetectEvery = None,
    preset: options.Preset = None,
    matcher: options.Matcher = None,
    config: options.Config = None,
    camera_motion: options.CameraMotion = None,
    line: options.Lines = None,
    zone: options.Zones = None,
    dwell: options.Dwell = None,
    loop: Annotated[bool, Option("--loop", help="Play a file round and round.")] = False,
    verify: Annotated[bool, Option(help="Refuse a stream whose TLS certificate is not valid.")] = True,
    port: Annotated[
        int | None, Option("--port", min=0, max=65535, help="Serve the web page here, in place of a window.")
    ] = None,
) -> None:
    """Track a camera live, in a window or on a web page."""
    flags = {
        name: value
        for name, value in locals().items()
        if name not in ("source", "config", "loop", "verify", "port")
    }
    from tracker.run.settings import load_settings
    from tracker.video.live import NoSignalError
    from tracker.watch.demo import DEMO, run_demo

    settings = load_settings(config, **flags)
    try:
        summary = run_demo(source or "0", settings, loop, verify, port)
    except NoSignalError:
        if source is not None:
            raise
        if not (
            sys.stdin.isatty() and confirm("No camera was found. Show the generated scene?", default=True)
        ):
            raise NoSignalError(
                f"no camera was found; for a generated scene, run: tracker live {DEMO}"
            ) from None
        summary = run_demo(DEMO, settings, loop, verify, port)
    print(summary, file=sys.stderr)
