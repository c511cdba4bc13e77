"""The pictures that go with the exports: the review video, Label Studio's copy, and single frames."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import polars as pl

from tracker.data import Frame
from tracker.files import replacing, replacing_folder
from tracker.formats.exports.annotations import Annotations
from tracker.formats.text import printable
from tracker.outputs.overlay import Overlay
from tracker.pipeline import OfflineTracks
from tracker.video.drawing import draw_label, label_height
from tracker.video.frame_index import open_container
from tracker.video.reader import Video
from tracker.video.writer import VideoWriter

REVIEW_SIDE = 1280
_MOST_NOTES = 6
_WHITE, _AMBER = (255, 255, 255), (0, 190, 255)


def write_review(
    video: Video,
    refined: OfflineTracks,
    labels: Sequence[str],
    doubts: pl.DataFrame,
    path: Path,
    frames: Iterable[Frame],
) -> None:
    """The tracks, the frame's number, and the doubts about that frame."""
    overlay = Overlay(dict(enumerate(labels)), REVIEW_SIDE)
    opening = defaultdict(list)
    for first, last, _, kind, track, other in doubts.iter_rows():
        opening[first].append((last, f"{kind} {track}" + (f" and {other}" if other else "")))
    notes: list[tuple[int, str]] = []
    # The writer alone would keep half a video on Ctrl-C.
    with replacing(path) as draft, VideoWriter(draft, video.fps, video.sound, video.pixel_aspect) as writer:
        for frame, tracks in refined.play(frames):
            image = overlay.draw(frame, tracks)
            notes = [note for note in notes if note[0] >= frame.index] + opening.pop(frame.index, [])
            draw_label(image, f"frame {frame.index}", (0, 0), _WHITE)
            for line, (_, text) in enumerate(notes[-_MOST_NOTES:], 2):
                draw_label(image, text, (0, line * label_height(image)), _AMBER)
            writer.write(frame._replace(image=image))


def suits_label_studio(video: Video, times: np.ndarray) -> bool:
    """Whether browsers play it, and each frame is where Label Studio seeks it: at its number / the rate."""
    if video.files or video.path.suffix.lower() != ".mp4":
        return False
    with open_container(video.path) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        plays = codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p") and not stream.start_time
    return plays and bool(abs(times * video.fps - np.arange(len(times))).max() < 0.25)


def write_steady_copy(annotations: Annotations, path: Path, frames: Iterable[Frame]) -> None:
    """Every frame once, at a constant rate, so that numbers stay the same. A lost frame shows the next."""
    even = annotations.width + annotations.width % 2, annotations.height + annotations.height % 2
    written = 0
    with replacing(path) as draft, VideoWriter(draft, annotations.fps) as writer:
        for frame in frames:
            image = cv2.resize(frame.image, even)  # Padding would shift boxes, which are in percent.
            for index in range(written, frame.index + 1):
                writer.write(Frame(index, index / annotations.fps, image))
            written = frame.index + 1


def write_images_in_order(files: Sequence[Path], path: Path) -> None:
    """A zip of the same files, named so that any way of sorting keeps their order."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
        for frame, file in enumerate(files):
            archive.write(file, f"{frame:06d}_{printable(file.name)}")


def write_images(annotations: Annotations, folder: Path, frames: Iterable[Frame]) -> None:
    with replacing_folder(folder) as draft:
        for frame in frames:
            file = draft / annotations.image_name(frame.index)
            is_grey = file.suffix.lower() == ".pgm"  # It has room for one channel.
            image = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY) if is_grey else frame.image
            file.write_bytes(cv2.imencode(file.suffix, image)[1].data)
