"""Which frames a video file ought to hold, learnt from its packets without decoding them.

A decoder passes over damage in silence. Only the container can tell a lost frame from a change of rate.
"""

import math
from array import array
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from tracker.files import StrPath

DEFAULT_FPS = 30.0
PYAV_VERSION = int(av.__version__.partition(".")[0])
OPEN_OPTIONS: dict[str, Any] = {"metadata_errors": "replace"} if PYAV_VERSION < 19 else {}
_SHOWS_INDEX = PYAV_VERSION >= 17
# More bytes than this between two packets mean that the demuxer passed over damage.
_LONGEST_PADDING = {"matroska,webm": 200, "flv": 200, "mpeg": 8192}
_MP4 = "mov,mp4,m4a,3gp,3g2,mj2"
_FORMATS_WITH_DURATION = {"matroska,webm", "flv", _MP4}
READ_ERRORS = av.FFmpegError, IndexError  # PyAV raises the second when damage looks like a new stream.
_REORDER_SECONDS = 0.5
_LONGEST_HOLE_FRAMES = 1_000_000


def open_container(path: StrPath) -> InputContainer:
    return av.open(f"file:{Path(path).resolve()}", **OPEN_OPTIONS)


class FrameIndex:
    """Times are in seconds from the video's start, as the decoder will report them."""

    def __init__(self, container: InputContainer, every_packet: Iterable[av.Packet]) -> None:
        stream = container.streams.video[0]
        packets = _Packets(container, every_packet)
        # AVI has no timestamps: its clock counts the packets read, and so stands still over a hole.
        self.counts_packets = container.format.name == "avi"
        self.is_timed = packets.are_timed
        rate = (stream.average_rate if self.is_timed else None) or stream.guessed_rate
        self.fps = float(rate or DEFAULT_FPS)
        self.present = (
            packets.times(self.counts_packets) if self.is_timed else np.arange(len(packets)) / self.fps
        )
        self.interval = _usual_interval(self.present) or 1 / self.fps
        if self.counts_packets:
            self.missing = _skipped_index_entries(stream, packets, self.present, self.interval)
            cut_off = stream.frames - round(packets.video_end * self.fps) - len(self.missing)
        else:
            self.missing = _holes(self.present, packets.damage_times(), self.interval)
            cut_off = self._cut_off(container, packets)
        self.cut_off = max(0, cut_off)
        self.frame_count = len(self.present) + len(self.missing) + self.cut_off

    def between(self, start: float, end: float) -> tuple[int, int]:
        """How many frames strictly between two times are in the file, and how many are missing from it."""
        span = start + self.interval / 8, end - self.interval / 8
        present, missing = (np.searchsorted(times, span) for times in (self.present, self.missing))
        return max(0, int(present[1] - present[0])), max(0, int(missing[1] - missing[0]))

    def _cut_off(self, container: InputContainer, packets: "_Packets") -> int:
        if container.format.name == _MP4 and _SHOWS_INDEX:
            return len(container.streams.video[0].index_entries) - len(packets)
        if container.format.name in _FORMATS_WITH_DURATION and container.duration:
            shortfall = container.duration / av.time_base - packets.end
            return round(shortfall / self.interval) if shortfall > _REORDER_SECONDS else 0
        return 0


class FrameCounter:
    """Gives each decoded frame the number and the time that it had before any damage."""

    def __init__(self, frame_index: FrameIndex) -> None:
        self._frames = frame_index
        self.index, self.time = -1, 0.0
        self._stamp = -math.inf
        self._origin = self._stood_still = 0.0
        self._failures = self._lost = 0

    def note_failure(self) -> None:
        """A packet could not be decoded."""
        self._failures += 1

    def advance(self, stamp: float) -> bool:
        """Move on to the frame that the decoder stamped so. False for a straggler counted as lost."""
        frames = self._frames
        if self.index < 0 and frames.counts_packets and not self._failures:
            self._origin = stamp - frames.present[:1].sum()  # Decoders that reorder frames report them late.
        if not frames.is_timed:
            stamp = (self.index + 1 + self._failures) * frames.interval
        elif (stamp := stamp - self._origin) <= self._stamp:
            if stamp > 0 and self._lost:
                return False
            stamp = self._stamp + frames.interval / (8 if stamp > 0 else 1)
        present, missing = frames.between(self._stamp, stamp)
        # One packet passed over without a failure is the second field of an interlaced frame.
        lost = missing + (present if self._failures or present > 1 else 0)
        self._stood_still += missing * frames.interval if frames.counts_packets else 0
        self.index, self.time = self.index + 1 + lost, float(stamp + self._stood_still)
        self._stamp, self._failures, self._lost = stamp, 0, self._lost + lost
        return True

    def total(self) -> int:
        present, missing = self._frames.between(self._stamp, math.inf)
        unread = missing + self._frames.cut_off
        return self.index + 1 + unread + (present if unread or present > 1 else 0)


class _Packets:
    """One pass over a container, noting its video packets and where it is damaged."""

    def __init__(self, container: InputContainer, every_packet: Iterable[av.Packet]) -> None:
        self._stream = container.streams.video[0]
        self._tick_seconds = [float(stream.time_base or 0) for stream in container.streams]
        self._padding = _LONGEST_PADDING.get(container.format.name, math.inf)
        self._shown, self._decoded, self._damaged, self.positions = (array("q") for _ in range(4))
        self._first_key: int | None = None
        self._next_byte = 0
        self.are_timed, self.end, self.video_end = True, 0.0, 0.0
        with suppress(*READ_ERRORS):  # What cannot be reached counts as cut off.
            for packet in every_packet:
                if packet.size:
                    self._note(packet)
        self.are_timed &= bool(np.all(np.diff(self._decoded) >= 0))  # Joined files restart their clocks.

    def __len__(self) -> int:
        return len(self.positions)

    def times(self, in_file_order: bool) -> np.ndarray:
        if in_file_order:
            return self._seconds(self._decoded)
        shown = np.sort(self._shown)
        # What precedes the first key frame was never a picture: recordings of a stream start like that.
        return self._seconds(shown if self._first_key is None else shown[shown >= self._first_key])

    def damage_times(self) -> np.ndarray:
        return np.sort(self._seconds(self._damaged))

    def _seconds(self, ticks: "array[int] | np.ndarray") -> np.ndarray:
        start, tick_seconds = self._stream.start_time or 0, self._tick_seconds[self._stream.index]
        return (np.asarray(ticks, float) - start) * tick_seconds

    def _note(self, packet: av.Packet) -> None:
        tick = packet.dts if packet.pts is None else packet.pts
        start, tick_seconds = packet.pos or self._next_byte, self._tick_seconds[packet.stream_index]
        if self._shown and (start - self._next_byte > self._padding or packet.is_corrupt):
            self._damaged.append(self._shown[-1])
        self._next_byte = max(self._next_byte, start + packet.size)
        if tick is not None:
            self.end = max(self.end, (tick + (packet.duration or 0)) * tick_seconds)
        if packet.stream_index != self._stream.index:
            return
        self.positions.append(packet.pos or 0)
        if tick is None:
            self.are_timed = False
            return
        if packet.dts is not None:
            self._decoded.append(packet.dts)
            self.video_end = (packet.dts + 1) * tick_seconds
        if packet.is_keyframe and self._first_key is None:
            self._first_key = tick
        if not packet.is_discard:
            self._shown.append(tick)


def _usual_interval(times: np.ndarray) -> float:
    """Averaged, since a clock of milliseconds rounds each one."""
    steps = np.diff(times)
    if not steps.any():
        return 0.0
    middle = np.quantile(steps[steps > 0], 0.5, method="lower")
    return float(steps[abs(steps - middle) < middle / 2].mean())


def _holes(present: np.ndarray, damage: np.ndarray, interval: float) -> np.ndarray:
    """The times of the frames that would fill the pauses next to damage."""
    starts, ends = present[:-1], present[1:]
    counts = np.round((ends - starts) / interval).astype(int) - 1
    margin = max(_REORDER_SECONDS, 4 * interval)
    near_damage = np.searchsorted(damage, ends + margin) > np.searchsorted(damage, starts - margin)
    gaps = np.flatnonzero(near_damage & (counts > 0))
    gaps = gaps[np.cumsum(counts[gaps]) < _LONGEST_HOLE_FRAMES]
    return np.concatenate([[], *(np.linspace(starts[i], ends[i], counts[i] + 2)[1:-1] for i in gaps)])


def _skipped_index_entries(
    stream: av.VideoStream, packets: _Packets, present: np.ndarray, interval: float
) -> np.ndarray:
    """For each frame in an AVI's index that was not found, a time just before the next that was."""
    chunk_header_bytes = 8
    entries = stream.index_entries if _SHOWS_INDEX else ()
    listed = np.unique([entry.pos + chunk_header_bytes for entry in entries if entry.size])
    following = np.searchsorted(packets.positions, np.setdiff1d(listed, packets.positions))
    return present[following[following < len(present)]] - interval / 2
