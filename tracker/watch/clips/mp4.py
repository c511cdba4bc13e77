"""Chunks to an MP4 that a browser plays: as they are if they are plain H.264, and otherwise encoded anew."""

import io
import threading
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np

from tracker.data import Frame
from tracker.video import cv2, shrink
from tracker.video.decoders import decode_packets
from tracker.video.writer import VideoWriter
from tracker.watch.clips.reel import Chunk

import av  # isort: skip  (OpenCV must be loaded first.)

ENCODED_SIDE = 1280
_MAX_BIT_RATE = 3_000_000
_TICK = Fraction(1, 90_000)
_LARGEST_SKEW = 2.0  # Seconds between a camera's clock and ours, within one clip.

_encoding = threading.Lock()  # One clip at a time, so that the cameras keep most of the machine.


def make_header(packet: av.Packet) -> bytes | None:
    """A video of this one key frame. It outlasts the connection, and tells how to decode or copy the rest."""
    template = cast(av.VideoStream, packet.stream)  # A demuxed packet has one.
    try:
        with av.open(header := io.BytesIO(), "w", "nut") as file:
            file.mux(_packet(Chunk(0, bytes(packet)), file.add_stream_from_template(template, opaque=True)))
    except (av.FFmpegError, ValueError):  # A codec that this container does not know.
        return None
    return header.getvalue()


def make_mp4(chunks: list[Chunk], header: bytes | None) -> bytes:
    with TemporaryDirectory() as folder:  # Moving the index to the front, for a quick start, takes a file.
        path = Path(folder, "clip.mp4")
        if header is None:
            _encode(path, chunks, map(_read_jpeg, chunks))
        else:
            with av.open(io.BytesIO(header)) as sample:
                stream = sample.streams.video[0]
                if _is_playable(stream) and _is_well_timed(chunks):
                    _copy(path, chunks, stream)
                else:
                    _encode(path, chunks, decode_packets(stream, (av.Packet(each.data) for each in chunks)))
        return path.read_bytes()


def _is_playable(stream: av.VideoStream) -> bool:
    codec = stream.codec_context
    return codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p")


def _is_well_timed(chunks: list[Chunk]) -> bool:
    """Whether each has a stamp of its own, and the camera's clock has not jumped."""
    skews = {chunk.stamp: chunk.stamp - chunk.time for chunk in chunks if chunk.stamp is not None}
    return len(skews) == len(chunks) > 1 and max(skews.values()) - min(skews.values()) < _LARGEST_SKEW


def _copy(path: Path, chunks: list[Chunk], template: av.VideoStream) -> None:
    ticks = [round((chunk.stamp or 0) / _TICK) for chunk in chunks]
    # Those that are shown before the first key frame need pictures that are gone.
    shown = [(tick - ticks[0], chunk) for tick, chunk in zip(ticks, chunks, strict=True) if tick >= ticks[0]]
    # RTSP tells only when a picture is shown. All are decoded at that pace, early enough for the latest.
    pace = sorted(tick for tick, _ in shown)
    lead = max(due - tick for due, (tick, _) in zip(pace, shown, strict=True))
    interval = min((later - tick for tick, later in pairwise(pace)), default=1)
    with av.open(f"file:{path}", "w", "mp4", options={"movflags": "+faststart"}) as file:
        stream = file.add_stream_from_template(template, opaque=True)
        for due, (tick, chunk) in zip(pace, shown, strict=True):
            packet = _packet(chunk, stream)
            packet.pts, packet.dts, packet.duration = tick, due - lead, interval
            file.mux(packet)


def _packet(chunk: Chunk, stream: av.stream.Stream) -> av.Packet:
    packet = av.Packet(chunk.data)
    packet.stream, packet.time_base, packet.is_keyframe = stream, _TICK, chunk.is_key
    packet.pts = packet.dts = 0
    return packet


def _read_jpeg(chunk: Chunk) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(chunk.data, np.uint8), cv2.IMREAD_COLOR))


def _encode(path: Path, chunks: list[Chunk], images: Iterable[np.ndarray]) -> None:
    fps = max(len(chunks) - 1, 1) / max(chunks[-1].time - chunks[0].time, 0.1)
    with _encoding, VideoWriter(path, fps, max_bit_rate=_MAX_BIT_RATE) as writer:
        for index, (chunk, image) in enumerate(zip(chunks, images, strict=False)):  # Damage gives no image.
            writer.write(Frame(index, chunk.time, shrink(image, ENCODED_SIDE)))
