"""One connection to a device, a stream or a file. No message here quotes a URL, which may hold a password."""

import errno
import os
import re
import ssl
import time
from collections.abc import Callable, Generator
from functools import partial
from math import inf
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import av
import cv2
import numpy as np

from tracker.errors import InputError, TrackerError, unknown
from tracker.video.frames import check_size
from tracker.video.reader import open_video

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "srt", "tcp", "udp")
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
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
    to_image: Callable[[], np.ndarray]  # A picture that is dropped is never converted.


Pictures = Generator[Picture, None, None]


class Feed(NamedTuple):
    name: str  # Safe to show.
    connect: Callable[[], Pictures]
    file: Path | None = None


def find_feed(source: int | str | os.PathLike[str], timeout: float, verify: bool = True) -> Feed:
    """The feed for a camera's index or device, a URL or a file. Nothing is opened yet."""
    text = str(source).strip()
    if text.isdecimal() and len(text) < 5:
        return Feed(f"camera {text}", partial(_read_device, int(text)))
    if re.match(r"[\w+]+://", text):
        return Feed(_describe_url(text), partial(_read_stream, text, timeout, verify))
    if os.path.exists(text):  # noqa: PTH110  (Path.exists raises on a long name, and quotes it.)
        if Path(text).is_char_device():
            return Feed(text, partial(_read_device, text))
        return Feed(Path(text).name, partial(_read_file, text), Path(text))
    shown = "the source" if re.search(r"[@=?]|:.*:", text) else repr(text)
    raise InputError(f"{shown} is not a file, a camera number or a URL such as rtsp://HOST/PATH; check it")


def _describe_url(url: str) -> str:
    scheme = url.partition("://")[0]
    if scheme not in SCHEMES:
        raise unknown("kind of URL", scheme, SCHEMES)
    try:
        parts = urlsplit(url)
        port = f":{parts.port}" if parts.port else ""
    except ValueError:
        raise InputError("the URL is malformed; write / ? # in a password as %2F %3F %23") from None
    # After an unescaped password, what looks like the host may be a part of it.
    is_plain = url.count("@") == parts.netloc.count("@")
    return f"{scheme}://{parts.hostname}{port}" if is_plain else f"the {scheme} stream"


def _read_device(device: int | str) -> Pictures:
    capture = cv2.VideoCapture(device)
    try:
        if not capture.isOpened():
            raise FeedError("it is not connected, or is in use")
        while (image := capture.read()[1]) is not None:
            yield Picture(None, time.monotonic(), partial(np.asarray, image))
        raise FeedError("it stopped sending frames")
    finally:
        capture.release()


def _read_file(path: str) -> Pictures:
    for frame in open_video(path):
        yield Picture(frame.time, None, partial(np.asarray, frame.image))


def _read_stream(url: str, timeout: float, verify: bool) -> Pictures:
    """Through PyAV: OpenCV opens streams one at a time, and repeats old frames when one stalls."""
    options = _STREAM_OPTIONS | {"tls_verify": str(int(verify))}
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    limits = 2 * timeout, timeout  # Opening also waits for a key frame.
    give_up_at = time.monotonic() + limits[0]
    try:
        with av.open(url, options=options, timeout=limits, metadata_errors="replace") as container:
            give_up_at = inf
            if not container.streams.video:
                raise FeedError("it holds no video")
            yield from _decode(container, timeout)
            if container.duration:
                return
    except av.FFmpegError as error:
        if isinstance(error, av.ExitError) or time.monotonic() >= give_up_at:  # RTSP calls this bad data.
            raise FeedError("it does not answer") from None
        if verify and error.errno == errno.EIO and re.match(r"\w+s://", url):
            raise FeedError(_UNTRUSTED) from None
        raise FeedError(error.strerror or "it cannot be read") from None
    raise FeedError("the stream ended")


def _decode(container: av.container.InputContainer, timeout: float) -> Pictures:
    stream = container.streams.video[0]
    is_recording = bool(container.duration) or container.format.name == "hls"
    has_clock = container.format.name not in ("mpjpeg", "mjpeg", "h264", "hevc")  # These only claim 25 fps.
    converter = av.video.reformatter.VideoReformatter()
    asked = time.monotonic()
    deadline = asked + 4 * timeout
    for packet in container.demux():
        arrived = time.monotonic()
        if arrived - asked >= timeout:  # On giving up, FFmpeg hands out the old packet that it still holds.
            raise FeedError("it stopped sending frames")
        if arrived > deadline:
            raise FeedError("it sends no pictures that can be decoded")
        try:
            frames = stream.decode(packet) if packet.stream is stream else []
        except av.InvalidDataError:  # A damaged packet spoils the picture until the next key frame, no more.
            frames = []
        for frame in frames:
            check_size(frame.width, frame.height, "the stream")
            stamp = frame.time if has_clock else None
            yield Picture(stamp, None if is_recording else arrived, partial(_convert, converter, frame))
            deadline = time.monotonic() + 4 * timeout
        asked = time.monotonic()


def _convert(converter: av.video.reformatter.VideoReformatter, frame: av.VideoFrame) -> np.ndarray:
    return np.ascontiguousarray(converter.reformat(frame, format="bgr24", threads=1).to_ndarray())
