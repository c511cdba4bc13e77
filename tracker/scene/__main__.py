from pathlib import Path

import typer

from tracker.scene.film import write_scene


def main(folder: Path, picture: Path | None = None) -> None:
    """Write the street scene, its truth and its detections, and optionally a picture of it being tracked."""
    write_scene(folder, picture)


typer.run(main)
