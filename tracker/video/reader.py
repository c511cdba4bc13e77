"""Video files and folders of images, as numbered and timed frames."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np

from tracker.data import Frame
from tracker.errors import InputError, log
from tracker.files import StrPath
from tracker.formats.seqinfo import read_info
from tracker.video.decoders import FirstPicture, check_size, read_file
from tracker.video.frame_index import DEFAULT_FPS, FrameCounter, FrameIndex, open_container
from tracker.video.images import Images, image_size, read_images, read_pages, stack_length

VIDEO_SUFFIXES = frozenset(
    f".{name}"
    for name in "3gp asf avi flv h264 h265 hevc m2ts m4v mkv mov mp4 mpeg mpg mts ogv ts webm wmv".split()  # noqa: SIM905
)
IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
MIN_FPS, MAX_FPS = 1e-4, 10_000
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg plays a text file as scrolling letters.


class Video(ABC):
    """Iterating gives upright frames from the start, all of the first one's size.

    Lost frames keep their numbers, and are reported. `changes_size` is set once a frame had to be scaled.
    """

    fps: float
    frame_count: int
    pixel_aspect = 1.0
    sound: Path | None = None

    def __init__(self, path: Path, fps: float | None) -> None:
        self.path, self._forced_fps = path, fps
        self.files: list[Path] = []
        self.lost_frames = 0
        self.changes_size = self._reported = False
        size = self._inspect()
        self.fps = fps or self.fps
        if size is None:
            raise InputError(f"{path} has no frame that can be decoded; check that it plays")
        self.width, self.height = size

    def __iter__(self) -> Iterator[Frame]:
        return (frame._replace(image=frame.image) for frame in self.lazily())

    def lazily(self) -> Iterator[Frame]:
        """The frames as they were decoded. Stages that can read those never see a change to `image`."""
        read = 0
        for frame in map(self._fitted, self._read()):
            read += 1
            yield frame._replace(time=frame.index / self.fps) if self._forced_fps else frame
        self.lost_frames = self.frame_count - read
        if self.lost_frames and not self._reported:
            self._reported = True
            message = "%s is damaged or cut short: %d of its %d frames could not be read."
            log.warning(message, self.path, self.lost_frames, self.frame_count)

    def scales(self, indices: np.ndarray) -> np.ndarray:
        """(N, 2): by how much these frames are stretched in x and y, if each is a file of its own."""
        if not self.files:
            return np.ones((len(indices), 2))
        size, (distinct, places) = (self.width, self.height), np.unique(indices, return_inverse=True)
        return np.divide(size, [image_size(self.files[index]) or size for index in distinct])[places]

    def _fitted(self, frame: Frame) -> Frame:
        size = self.width, self.height
        if frame.size == size:
            return frame
        if not self.changes_size:
            self.changes_size = True
            log.warning(
                "%s changes from %dx%d to %dx%d at frame %d. Frames and tracks are scaled to the first size.",
                *(self.path, *size, *frame.size, frame.index + 1),
            )
        return frame._replace(image=cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA))

    @abstractmethod
    def _inspect(self) -> tuple[int, int] | None:
        """Set `fps` and `frame_count` and give the first frame's size, or refuse the source."""

    @abstractmethod
    def _read(self) -> Iterator[Frame]:
        """Every frame that can be decoded. `frame_count` is exact once this ends."""


def open_video(path: StrPath, fps: float | None = None) -> Video:
    """A video file, a folder of images or a TIFF of many pages. `fps` replaces the source's own timing."""
    fps = None if fps is None else _checked_fps(fps, "fps")
    if re.match(r"[a-z]{2,}:/", str(path)) and not Path(path).exists():
        raise InputError("that is a stream's address, not a file; use `tracker live` for cameras and streams")
    if Path(path).is_dir():
        return ImageFolder(Path(path), fps)
    if not Path(path).exists():
        raise InputError(f"{path} does not exist; check the path")
    if not Path(path).is_file():
        raise InputError(f"{path} is a pipe or a device; save it to a file, or use `tracker live`")
    if not os.access(path, os.R_OK):
        raise InputError(f"cannot read {path}: permission denied; make it readable")
    if not Path(path).stat().st_size:
        raise InputError(f"{path} is empty; copy or record it again")
    return (TiffStack if stack_length(Path(path)) else VideoFile)(Path(path), fps)


class VideoFile(Video):
    def _inspect(self) -> tuple[int, int] | None:
        try:
            with open_container(self.path) as container:
                stream = self._picture_stream(container)
                codec = stream.codec_context
                check_size(codec.width, codec.height, self.path)
                stored_size, aspect = (codec.width, codec.height), float(stream.sample_aspect_ratio or 1)
                self.sound = self.path if container.streams.audio and not self._forced_fps else None
                first = FirstPicture(stream)
                self._frame_index = FrameIndex(container, first.seek_in(container.demux()))
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} is not a video, or its header is damaged or unfinished; check that it plays"
            ) from error
        self.fps, self.frame_count = self._frame_index.fps, self._frame_index.frame_count
        self.pixel_aspect = aspect if first.size == stored_size else 1 / aspect
        return first.size

    def _picture_stream(self, container: av.container.InputContainer) -> av.VideoStream:
        for stream in container.streams.video[:1]:
            codec, is_cover = stream.codec_context, av.stream.Disposition.attached_pic in stream.disposition
            if codec is not None and codec.name not in _TEXT_CODECS and not is_cover:
                return stream
        raise InputError(f"{self.path} holds no video; give a video file or a folder of images")

    def _read(self) -> Iterator[Frame]:
        counter = FrameCounter(self._frame_index)
        with closing(read_file(self.path)) as reads:
            for read in reads:
                if read is None:
                    counter.note_failure()
                elif counter.advance(read[0]):
                    yield Frame(counter.index, counter.time, read[1])
        self.frame_count = counter.total()


class ImageFolder(Video):
    """Images in the natural order of their names. A MOTChallenge sequence's folder is understood."""

    def _inspect(self) -> tuple[int, int] | None:
        self.files = _images_in(self.path) or _images_in(self.path / "img1")
        if not self.files:
            raise InputError(
                f"{self.path} holds no images; give a video file, or a folder of .jpg or .png files"
            )
        self.frame_count = len(self.files)
        self.fps = self._forced_fps or sequence_fps(self.files[0])
        return next((frame.size for frame in self._read()), None)

    def _read(self) -> Iterator[Frame]:
        return _evenly_timed(read_images(self.files), self.fps)


class TiffStack(Video):
    def _inspect(self) -> tuple[int, int] | None:
        self.fps, self.frame_count = DEFAULT_FPS, stack_length(self.path)
        return next((frame.size for frame in self._read()), None)

    def _read(self) -> Iterator[Frame]:
        return _evenly_timed(read_pages(self.path, self.frame_count), self.fps)


def _evenly_timed(images: Images, fps: float) -> Iterator[Frame]:
    return (Frame(index, index / fps, image) for index, image in enumerate(images) if image is not None)


def _images_in(folder: Path) -> list[Path]:
    def natural(file: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", file.stem.casefold())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)], file.name

    files = (file for file in folder.glob("[!.]*") if file.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(files, key=natural)


def sequence_fps(member: Path) -> float:
    """The rate of the MOTChallenge sequence that an image or a table belongs to, or else the default."""
    folder = member.absolute().parent.parent
    return _checked_fps(read_info(folder, "frameRate") or DEFAULT_FPS, f"frameRate of {folder}")


def _checked_fps(fps: float, name: str) -> float:
    if not MIN_FPS <= fps <= MAX_FPS:
        raise InputError(f"{name} is {fps:g}; give frames a second, from {MIN_FPS:g} to {MAX_FPS:,}")
    return fps
