"""How far a job has come, and a bar that shows it on the terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `tracker --help` loads this file.
    from tracker.data import Frame
    from tracker.video.reader import Video

Progress = Callable[[str, int, int], None]  # Takes the stage, the work done and the total.

# About as much as can be decoded while a job starts.
_PIXELS_AHEAD, _MOST_AHEAD = 16 * 1920 * 1080, 16

_shown: list[Progress] = []


@contextmanager
def reading(video: "Video", stage: str, progress: Progress | None) -> Iterator[Iterator["Frame"]]:
    """One pass over a video's frames, which a thread decodes ahead."""
    from tracker.video.threads import read_ahead

    def counted(frame: "Frame") -> "Frame":
        if progress:
            progress(stage, frame.index + 1, video.frame_count)
        return frame

    head_start = min(_PIXELS_AHEAD // (video.width * video.height), _MOST_AHEAD)
    with read_ahead(video.lazily(), head_start) as frames:
        yield map(counted, frames)


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """None where stderr is no terminal. Within another's block, it is the same bar."""
    if _shown or not sys.stderr.isatty():
        yield _shown[0] if _shown else None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    columns = *Bar.get_default_columns(), MofNCompleteColumn()
    with Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)
        _shown.append(
            lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)
        )
        try:
            yield _shown[0]
        finally:
            _shown.clear()
