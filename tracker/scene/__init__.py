"""A generated street scene with known truth. `python -m tracker.scene FOLDER` writes it."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path


@cache
def street_scene() -> Path:
    """The scene as a video: a checkout's own copy, or else one rendered for this process."""
    kept = Path(__file__).parents[2] / "videos" / "street.mp4"
    if kept.is_file():
        return kept
    from tracker.scene.film import write_video

    folder = tempfile.mkdtemp(prefix="tracker-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    write_video(Path(folder, kept.name))
    return Path(folder, kept.name)
