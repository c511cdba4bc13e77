"""A camera, a stream or a file played at its own pace, of which only the newest frame is kept."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from math import inf
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from tracker.data import Frame
from tracker.errors import InputError, TrackerError, unknown
from tracker.video.decoders import Picture, Pictures, read_stream
from tracker.video.device import Device
from tracker.video.reader import open_video

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp")
FIRST_RETRY, LONGEST_RETRY = 0.5, 8.0
_SPARE_SECONDS = 0.01  # A frame that was waited for this long has none behind it.


class NoSignalError(TrackerError):
    """A source that could not be opened at all."""


class LiveSource:
    """A context manager that reads in a thread and reconnects by itself. Iterate over it, or call `read`.

    A frame's `time` is when it was captured, in seconds since `started`. Its `index` counts the frames of
    the present connection, dropped ones included. A file ends after one pass, unless `loop` is set.
    `verify` is whether a TLS certificate must be valid.
    """

    def __init__(
        self,
        source: int | str | os.PathLike[str] = 0,
        timeout: float = 5,
        loop: bool = False,
        verify: bool = True,
    ) -> None:
        self._feed = find_feed(source, timeout, verify)
        self.name, self.file, self.timeout = self._feed.name, self._feed.file, timeout
        self.started = time.monotonic()
        self.arrived = self.started  # When the frame last read reached this program.
        self.dropped = 0  # Frames that a newer one replaced before they were read.
        self.problem: str | None = None  # Why the last connection failed, until frames come again.
        # Is given every picture, dropped ones too, and its time. It is called in the reading thread.
        self.tap: Callable[[Picture, float], None] | None = None
        # Is asked to `read` a frame in the reading thread, if that has time to spare. Tells if it did.
        self.shortcut: Callable[[], bool] | None = None
        self._loop = loop
        self._newest: tuple[int, float, float, Picture] | None = None
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_reading, name="live-source", daemon=True)
        self._last_time = -inf

    def __enter__(self) -> Self:
        if self._feed.device:
            self._feed.device.ask_permission()
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
        self._thread.join(0.5)  # A silent camera is not waited for.
        self.shortcut = None  # Its owner and this source would keep each other alive.

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify_all()

    @property
    def ended(self) -> bool:
        return self._closed.is_set() and self._newest is None

    def wait_for_signal(self) -> None:
        """Wait for the first frame, and raise if the first attempt gives none."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self.problem or self._closed.is_set())
            if self._newest is None and self._last_time < 0:
                cause = self.problem or "it is closed"
                raise NoSignalError(f"cannot read {self.name}: {cause}")

    def wait(self, timeout: float | None = None) -> None:
        """Until there is a frame to read, or the end has come."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._closed.is_set(), timeout)

    def read(self, timeout: float | None = None) -> Frame | None:
        """The newest frame not read before. None if none comes within `timeout`, or at the end."""
        with self._changed:
            self.wait(timeout)
            newest, self._newest = self._newest, None
        if newest is None:
            return None
        index, captured, self.arrived, picture = newest
        return Frame(index, captured, picture.pixels)

    def __iter__(self) -> Iterator[Frame]:
        self.wait_for_signal()
        while (frame := self.read()) is not None:
            yield frame

    def _keep_reading(self) -> None:
        pause = FIRST_RETRY
        while not self._closed.is_set():
            before, is_over = self._last_time, bool(self.file)
            try:
                self._read_connection()  # Only a recording ends without an error.
                if self._loop and self._last_time > before:
                    continue
                problem, is_over = "the file ended", True
            except TrackerError as error:
                problem = str(error)
            except Exception as error:  # A decoder's surprise must not end a camera, nor its text leak a URL.
                problem = f"it cannot be read ({type(error).__name__})"
            with self._changed:
                self.problem = problem
                self._changed.notify_all()
                if is_over:
                    self.close()
            pause = FIRST_RETRY if self._last_time > before else min(2 * pause, LONGEST_RETRY)
            self._closed.wait(pause)

    def _read_connection(self) -> None:
        clock, free_since = CaptureClock(), inf
        with closing(self._feed.connect()) as pictures:
            for index, picture in enumerate(pictures):
                if picture.arrived is None:
                    self._closed.wait(clock.wait_before(picture.stamp, time.monotonic()))
                if self._closed.is_set():
                    return
                arrived = picture.arrived or time.monotonic()
                captured = clock.captured_at(picture.stamp, arrived) - self.started
                with self._changed:
                    self._last_time = max(captured, self._last_time + 1e-4, 0)
                    self.dropped += self._newest is not None
                    self._newest, self.problem = (index, self._last_time, arrived, picture), None
                if tap := self.tap:
                    tap(picture, self._last_time)
                has_time = arrived - free_since > _SPARE_SECONDS
                if not (has_time and (shortcut := self.shortcut) and shortcut()):
                    with self._changed:
                        self._changed.notify_all()
                free_since = time.monotonic()


class CaptureClock:
    """Puts a source's timestamps on our clock, so that a network's jitter does not look like motion."""

    LARGEST_LAG = 2.0  # Beyond this, the source's clock has jumped.
    DRIFT = 0.002  # The share of a lag that is put down to a slow clock, at each frame.

    def __init__(self) -> None:
        self._offset = inf

    def wait_before(self, stamp: float | None, now: float) -> float:
        """The seconds until a recorded frame is due."""
        wait = 0 if stamp is None else stamp + self._offset - now
        return wait if 0 < wait < 60 else 0

    def captured_at(self, stamp: float | None, arrived: float) -> float:
        if stamp is None:
            return arrived
        lag = arrived - stamp - self._offset
        # The frame that came fastest shows the offset best.
        self._offset = self._offset + self.DRIFT * lag if 0 <= lag <= self.LARGEST_LAG else arrived - stamp
        return stamp + self._offset


class Feed(NamedTuple):
    name: str  # Safe to show.
    connect: Callable[[], Pictures]
    file: Path | None = None
    device: Device | None = None


def find_feed(source: int | str | os.PathLike[str], timeout: float, verify: bool = True) -> Feed:
    """The feed for a camera's index or device, a URL or a file. Nothing is opened yet."""
    text = str(source).strip()
    if text.isdecimal() and len(text) < 5:
        camera = Device(int(text))
        return Feed(f"camera {text}", camera.read, device=camera)
    if re.match(r"[\w+]+://", text):
        return Feed(_describe_url(text), partial(read_stream, text, timeout, verify))
    if os.path.exists(text):  # noqa: PTH110  (Path.exists raises on a long name, and quotes it.)
        if Path(text).is_char_device():
            return Feed(text, Device(text).read)
        return Feed(Path(text).name, partial(_read_file, text), Path(text))
    shown = "the source" if re.search(r"[@=?]|:.*:", text) else repr(text)
    raise InputError(f"{shown} is not a file, a camera number or a URL such as rtsp://HOST/PATH; check it")


def _describe_url(url: str) -> str:
    scheme = url.partition("://")[0]
    if scheme == "srt":
        raise InputError("PyAV's wheels cannot read SRT; relay it as RTSP, as with mediamtx")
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


def _read_file(path: str) -> Pictures:
    for frame in open_video(path).lazily():
        yield Picture(frame.time, None, frame.pixels)
