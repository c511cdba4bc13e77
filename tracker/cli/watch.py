"""tracker watch"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    site_file: Annotated[Path, Argument(metavar="SITE.yaml", help="The cameras, and where their events go.")],
    check: Annotated[
        bool, Option("--check", help="Check the file and load the detectors, then stop.")
    ] = False,
) -> None:
    """Watch cameras round the clock: store and publish their events, and serve a web page."""
    from tracker.watch.service import build_cameras, require_extra, watch
    from tracker.watch.site import load_site
    from tracker.watch.worker import stop_on_signal

    require_extra()
    site = load_site(site_file)
    cameras = build_cameras(site)
    if check:
        for camera in cameras:
            lines, zones = len(camera.analytics.lines), len(camera.analytics.zones)
            print(f"{camera.name}: {camera.source.name}, {lines} line(s), {zones} zone(s)")
        print(f"{site_file} is valid.")
        return
    with stop_on_signal() as stop:
        watch(site, cameras, stop)
