"""Frames to H.264 that a browser plays, with the source's timing and sound."""

import errno
import math
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from tracker.data import Frame
from tracker.errors import InputError, TrackerError, log
from tracker.files import StrPath, replacing
from tracker.video.canvas import Canvas
from tracker.video.frame_index import READ_ERRORS, open_container
from tracker.video.picture import LazyPicture
from tracker.video.threads import CODEC_THREADS, Backlog
from tracker.video.yuv import BT601, BT709, YuvImage

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# A fixed quantiser spares x264 its look at each frame's complexity, which is a third of its quickest time.
_QUICK = {"preset": "ultrafast", "qp": "28", "x264-params": "merange=4:chroma-me=0"}
# A small picture is seen enlarged, where the smudges left by thin lines show, and it costs little.
_SMALL_PIXELS = 1280 * 720
_SMALL = {"qp": "21", "x264-params": "deblock=1:dct-decimate=0:chroma-qp-offset=-3"}
_COMPACT = {"preset": "slower", "crf": "23", "x264-params": "deblock=1"}
_CAPPED = {"preset": "superfast", "crf": "26"}
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_TICKS_A_SECOND = 90_000
_TICK = Fraction(1, _TICKS_A_SECOND)
_SAMPLE_RATE = 48_000


def canvas_for(frame: Frame) -> Canvas:
    """What to draw on before writing: the decoded planes if they will do, and else the image."""
    return (frame.pixels.take_yuv() if isinstance(frame.pixels, LazyPicture) else None) or frame.image


class VideoWriter:
    """A context manager that encodes in a thread of its own. The file appears on leaving, even by Ctrl-C.

    It is quick, unless it is to be `compact`, or to stay under `max_bit_rate` bits a second.
    """

    def __init__(
        self,
        path: StrPath,
        fps: float,
        sound_from: StrPath | None = None,
        pixel_aspect: float = 1,
        compact: bool = False,
        max_bit_rate: int | None = None,
    ) -> None:
        if Path(path).suffix.lower() not in _CONTAINERS:
            raise InputError(f"cannot write a video to {path}; end its name in {', '.join(_CONTAINERS)}")
        self.path, self.fps, self._sound_from = Path(path), fps, sound_from
        self._pixel_aspect = Fraction(pixel_aspect).limit_denominator(1000)
        self._options = _COMPACT if compact else _QUICK
        if max_bit_rate:
            self._options = _CAPPED | {"maxrate": str(max_bit_rate), "bufsize": str(max_bit_rate)}
        self._first_time: float | None = None
        self._last_tick = -1
        self._interval = max(1, round(_TICKS_A_SECOND / fps))

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            draft = stack.enter_context(replacing(self.path))
            container = _CONTAINERS[self.path.suffix.lower()]
            options = {} if container == "matroska" else {"movflags": "+faststart"}
            self._file = av.open(f"file:{draft}", "w", container, options=options)
            stack.callback(self._abandon)
            self._stream = self._add_stream()
            self._sound = _Sound(self._sound_from, self._file)
            stack.callback(self._sound.close)
            self._backlog = Backlog()
            self._cleanup = stack.pop_all()
        return self

    def write(self, frame: Frame) -> None:
        """Queue a frame, to be shown at its `time`. Its image must not change afterwards."""
        self._backlog.add(self._encode, frame)

    def __exit__(self, kind: type | None, error: BaseException | None, trace: object) -> None:
        failure = error if isinstance(error, Exception) else None
        with suppress(_Discard), self._cleanup:
            try:
                self._backlog.finish()
                if failure is None and self._first_time is not None:
                    return self._finish()
            except (TrackerError, av.FFmpegError) as own:
                if failure is None:
                    raise self._explain(own) from own
            raise _Discard

    def _add_stream(self) -> av.VideoStream:
        rate = Fraction(self.fps).limit_denominator(1001)
        stream = self._file.add_stream("libx264", rate, dict(self._options))
        codec = stream.codec_context
        stream.time_base = codec.time_base = _TICK
        codec.pix_fmt, codec.thread_type, codec.thread_count = "yuv420p", "FRAME", CODEC_THREADS
        codec.sample_aspect_ratio = self._pixel_aspect
        codec.gop_size = max(1, round(4 * self.fps))
        codec.color_range = ColorRange.MPEG
        codec.color_primaries = codec.color_trc = BT709  # A player need not change the colours.
        return stream

    def _encode(self, frame: Frame) -> None:
        if self._first_time is None:
            self._first_time = frame.time
            self._begin(frame)
        tick = max(self._last_tick + 1, round((frame.time - self._first_time) * _TICKS_A_SECOND))
        if self._last_tick >= 0:
            self._interval = tick - self._last_tick
        picture = self._to_yuv(frame).frame
        picture.time_base, picture.pict_type = _TICK, PictureType.NONE  # A decoded frame has its source's.
        picture.pts = self._last_tick = tick
        try:
            self._mux(self._stream.encode(picture))
            self._sound.copy(self._first_time, until=tick / _TICKS_A_SECOND)
        except av.FFmpegError as error:
            raise self._explain(error) from error

    def _begin(self, frame: Frame) -> None:
        """The first frame sets the size and the matrix."""
        codec, (width, height) = self._stream.codec_context, frame.size
        self._size = frame.size
        self._matrix = frame.pixels.matrix if isinstance(frame.pixels, YuvImage) else BT601
        codec.width, codec.height, codec.colorspace = width + width % 2, height + height % 2, self._matrix
        if self._options is _QUICK and width * height <= _SMALL_PIXELS:
            codec.options |= _SMALL

    def _to_yuv(self, frame: Frame) -> YuvImage:
        pixels = frame.pixels
        if isinstance(pixels, YuvImage) and (pixels.size, pixels.matrix) == (self._size, self._matrix):
            return pixels
        image = frame.image if frame.size == self._size else cv2.resize(frame.image, self._size)
        return YuvImage.from_image(image, self._matrix)

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._interval  # Only the last one counts: it sets the video's length.
            self._file.mux(packet)

    def _finish(self) -> None:
        self._mux(self._stream.encode(None))
        self._sound.copy(self._first_time or 0, until=(self._last_tick + self._interval) / _TICKS_A_SECOND)
        self._sound.flush()
        self._file.close()

    def _abandon(self) -> None:
        with suppress(av.FFmpegError):  # The first failure has been reported already.
            self._file.close()

    def _explain(self, error: Exception) -> Exception:
        if not isinstance(error, av.FFmpegError):
            return error
        cure = (
            "free some space or write elsewhere" if error.errno in _NO_ROOM else "write to an ordinary file"
        )
        return TrackerError(f"cannot write {self.path}: {error.strerror}; {cure}")


class _Sound:
    """Copies the first sound track if it is AAC, which every browser plays, and otherwise converts it."""

    def __init__(self, source: StrPath | None, output: OutputContainer) -> None:
        self._output = output
        self._source = open_container(source) if source else None
        self._packets: Iterator[av.Packet] = iter(())
        self._next: av.Packet | None = None
        self._converting, self._last_written = False, -math.inf
        if not (self._source and self._source.streams.audio):
            return
        track, video = self._source.streams.audio[0], self._source.streams.video[0]
        if track.codec_context is None or not track.codec_context.sample_rate:
            log.warning("The sound of %s cannot be read, and is left out.", source)
            return
        # Frame times count from the video's start; packets keep the container's clock.
        self._video_start = float((video.start_time or 0) * (video.time_base or 0))
        # AAC without a header of its own has one in each packet, where damage would stop the muxer.
        self._converting = not (track.codec_context.name == "aac" and track.codec_context.extradata)
        if self._converting:
            layout = "mono" if track.codec_context.channels == 1 else "stereo"
            self._stream = output.add_stream("aac", _SAMPLE_RATE, layout=layout)
        else:
            self._stream = output.add_stream_from_template(track)
        self._packets = self._read(track)
        self._next = next(self._packets, None)

    def copy(self, start: float, until: float) -> None:
        """Write what sounds in the first `until` seconds after the source's time `start`."""
        while (packet := self._next) is not None:
            assert packet.pts is not None and packet.time_base is not None
            pts = packet.pts - round(Fraction(self._video_start + start) / packet.time_base)
            if pts * packet.time_base >= until:
                return
            packet.pts = packet.dts = pts
            if self._converting:
                self._convert(packet)
            else:
                packet.stream = self._stream
                self._output.mux(packet)
            self._next = next(self._packets, None)

    def flush(self) -> None:
        if self._converting:
            self._mux(self._stream.encode(None))

    def close(self) -> None:
        if self._source:
            self._source.close()

    def _read(self, track: av.AudioStream) -> Iterator[av.Packet]:
        """Packets in rising order of time, as far as damage allows."""
        assert self._source is not None
        last = None
        with suppress(*READ_ERRORS):
            for packet in self._source.demux(track):
                if packet.pts is not None and not packet.is_corrupt and (last is None or packet.pts > last):
                    last = packet.pts
                    yield packet

    def _convert(self, packet: av.Packet) -> None:
        try:
            converted = [part for block in packet.decode() for part in self._stream.encode(block)]
        except (av.FFmpegError, ValueError):  # A damaged packet is a moment of silence.
            return
        self._mux(converted)

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            if packet.pts is not None and packet.pts > self._last_written:
                self._last_written = packet.pts
                self._output.mux(packet)


class _Discard(Exception):
    """Leaves the existing file as it is."""
