"""Pictures from a file or a stream. No message here quotes a URL, which may hold a password."""

import errno
import os
import re
import ssl
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import av
import numpy as np

from tracker.data import Decoded
from tracker.errors import InputError, TrackerError, pip_install
from tracker.video.frame_index import OPEN_OPTIONS, PYAV_VERSION, READ_ERRORS, open_container
from tracker.video.picture import Converter
from tracker.video.threads import CODEC_THREADS

MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192
_STREAM_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # UDP loses packets, so it is only for a camera that has nothing else.
    "allowed_media_types": "video",
    "fpsprobesize": "0",  # Measuring the frame rate would hold back the first 20 frames.
    "analyzeduration": "1000000",
}
_UNTRUSTED = "TLS failed; for a self-signed certificate use --no-verify, or `verify: false` in a site file"


class FeedError(TrackerError):
    """A source that gives no frames just now."""


class Picture(NamedTuple):
    stamp: float | None  # Seconds by the source's own clock, if it has one.
    arrived: float | None  # By time.monotonic(), before decoding. None for a recording, which is to be paced.
    pixels: np.ndarray | Decoded
    packets: Sequence[av.Packet] = ()  # Those that a stream sent since its last picture, if it is upright.


Pictures = Generator[Picture, None, None]


# A recording's pictures, each with the seconds since the video's start. None stands for a read that failed.
Reads = Generator[tuple[float, Decoded] | None, None, None]


def check_size(width: int, height: int, source: object) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"{source} is {width}x{height}, over the limit of {MAX_SIDE} pixels a side and "
            f"{MAX_PIXELS // 10**6} megapixels; scale it down"
        )


def read_file(path: Path) -> Reads:
    with open_container(path) as container, suppress(*READ_ERRORS):
        stream = container.streams.video[0]
        converter = Converter(stream)
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", CODEC_THREADS
        start, tick_seconds = stream.start_time or 0, float(stream.time_base or 0)
        for packet in container.demux(stream):
            if (frames := _decode(packet)) is None:
                yield None
            for frame in frames or ():
                tick = frame.dts if frame.pts is None else frame.pts
                yield 0 if tick is None else (tick - start) * tick_seconds, converter.picture(frame)


def decode_packets(stream: av.VideoStream, packets: Iterable[av.Packet]) -> Iterator[np.ndarray]:
    """The images in packets that were kept from a stream like this one."""
    converter = Converter(stream)
    for packet in (*packets, None):
        with suppress(av.FFmpegError):  # A damaged packet.
            yield from (converter.picture(frame).image for frame in stream.codec_context.decode(packet))


class FirstPicture:
    """Learns the upright `size` of a stream's first picture from packets that are read anyway."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream
        self.size: tuple[int, int] | None = None

    def seek_in(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        """The same packets."""
        for packet in packets:
            if self.size is None and packet.stream is self._stream and (frames := _decode(packet)):
                self.size = Converter(self._stream).picture(frames[0]).size
            yield packet


def read_stream(url: str, timeout: float, verify: bool) -> Pictures:
    """It ends with a `FeedError`, unless it is a recording."""
    if verify and url.startswith("rtsps:") and PYAV_VERSION < 16:  # It would accept any certificate.
        raise FeedError(f"this PyAV cannot verify an rtsps certificate; run: {pip_install('av>=16')}")
    options = _STREAM_OPTIONS | {"tls_verify": str(int(verify))}
    limits = 2 * timeout, timeout  # Opening also waits for a key frame.
    give_up_at = time.monotonic() + limits[0]
    try:
        with (
            _trust(url) as trust,
            av.open(url, options=options | trust, timeout=limits, **OPEN_OPTIONS) as container,
        ):
            give_up_at = inf
            if not container.streams.video:
                raise FeedError("it holds no video")
            yield from _receive(container, timeout)
            if container.duration:
                return
    except av.FFmpegError as error:
        if isinstance(error, av.ExitError) or time.monotonic() >= give_up_at:  # RTSP calls this bad data.
            raise FeedError("it does not answer") from None
        if verify and error.errno == errno.EIO and re.match(r"\w+s://", url):
            raise FeedError(_UNTRUSTED) from None
        raise FeedError(error.strerror or "it cannot be read") from None
    raise FeedError("the stream ended")


@contextmanager
def _trust(url: str) -> Iterator[dict[str, str]]:
    """The option by which FFmpeg trusts the authorities that Python does. It reads a file, but no folder."""
    paths = ssl.get_default_verify_paths()
    is_all_in_file = not paths.capath or (paths.cafile and paths.openssl_capath_env not in os.environ)
    if is_all_in_file or not re.match(r"(http|\w+s)://", url):  # HTTP may be redirected to HTTPS.
        yield {"ca_file": paths.cafile} if paths.cafile else {}
        return
    files = list(Path(paths.capath).glob("????????.[0-9]*"))  # OpenSSL finds them by their hashes.
    files += [Path(paths.cafile)] if paths.cafile else []
    with TemporaryDirectory() as folder:
        with Path(folder, "authorities.pem").open("wb") as bundle:
            for file in files:
                with suppress(OSError):  # A link may lead nowhere.
                    bundle.write(file.read_bytes() + b"\n")
        yield {"ca_file": bundle.name}


def _receive(container: av.container.InputContainer, timeout: float) -> Pictures:
    stream = container.streams.video[0]
    is_recording = bool(container.duration) or container.format.name == "hls"
    has_clock = container.format.name not in ("mpjpeg", "mjpeg", "h264", "hevc")  # These only claim 25 fps.
    converter = Converter(stream)
    packets: list[av.Packet] = []
    asked = time.monotonic()
    deadline = asked + 4 * timeout
    for packet in container.demux():
        arrived = time.monotonic()
        if arrived - asked >= timeout:  # On giving up, FFmpeg hands out the old packet that it still holds.
            raise FeedError("it stopped sending frames")
        if arrived > deadline:
            raise FeedError("it sends no pictures that can be decoded")
        if (is_video := packet.stream is stream) and packet.size:
            packets.append(packet)
        for frame in (is_video and _decode(packet)) or ():
            check_size(frame.width, frame.height, "the stream")
            stamp = frame.time if has_clock else None
            pixels = converter.picture(frame)
            yield Picture(stamp, None if is_recording else arrived, pixels, () if converter.turn else packets)
            packets, deadline = [], time.monotonic() + 4 * timeout
        asked = time.monotonic()


def _decode(packet: av.Packet) -> list[av.VideoFrame] | None:
    """None for a damaged packet, which spoils the picture until the next key frame, no more."""
    try:
        return packet.decode()
    except av.FFmpegError:
        return None
