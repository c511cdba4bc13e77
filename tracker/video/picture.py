"""A decoder's frames, made upright, fit for a plain screen and BGR only as far as someone asks."""

import re
import threading
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from tracker.video.frame_index import PYAV_VERSION
from tracker.video.yuv import BT601, BT709, BT2020, YuvImage, planes_of

PQ, HLG = 16, 18  # The numbers of transfers in H.273.
_UNSPECIFIED, _BT601_IN_EUROPE = 2, 5
_MATRICES = {BT709: BT709, BT601: BT601, _BT601_IN_EUROPE: BT601, _UNSPECIFIED: BT601}
_KNOWN_TO_SWSCALE = {0, 4, 7, BT2020, *_MATRICES}  # With RGB, FCC and SMPTE 240. It refuses other matrices.
_ONE_THREAD: dict[str, Any] = {"threads": 1} if PYAV_VERSION >= 17 else {}
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


class Converter:
    """Takes the frames of one stream, in order. Any thread may use its pictures, one at a time."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._codec, self._reformatter = stream.codec_context, VideoReformatter()
        self.lock, self.turn = threading.Lock(), 0

    def picture(self, frame: av.VideoFrame) -> "LazyPicture":
        self.turn = frame.rotation % 360 or self.turn  # A codec tells of a turn on few of its frames.
        primaries, transfer = self._codec.color_primaries, self._codec.color_trc
        if frame.colorspace not in _KNOWN_TO_SWSCALE:
            frame.colorspace = BT2020 if primaries == BT2020 else _UNSPECIFIED
        is_wide = primaries == BT2020 or transfer in (PQ, HLG)
        return LazyPicture(frame, self, (primaries, transfer) if is_wide else None)

    def to_image(self, frame: av.VideoFrame) -> np.ndarray:
        # Older versions of PyAV heed a frame's matrix and range only if they are told of a change.
        tags = {"src_color_range": frame.color_range, "dst_colorspace": Colorspace.ITU601}
        converted = self._reformatter.reformat(frame, format="bgr24", **tags, **_ONE_THREAD)
        # The decoder may build its next frame on one that is BGR already.
        return np.array(converted.to_ndarray(), order="C", copy=converted is frame or None)


class LazyPicture:
    """`wide_colours` are the primaries and the transfer of a frame that a plain screen cannot show."""

    def __init__(
        self, frame: av.VideoFrame, converter: Converter, wide_colours: tuple[int, int] | None
    ) -> None:
        self._frame, self._converter, self._wide_colours = frame, converter, wide_colours
        self._turn = converter.turn
        self.size = (frame.height, frame.width) if self._turn in (90, 270) else (frame.width, frame.height)
        self._image: np.ndarray | None = None
        self._planes: tuple[list[np.ndarray], bool] | None = None

    @property
    def image(self) -> np.ndarray:
        with self._converter.lock:
            if self._image is None:
                self._image = self._upright(self._converter.to_image(self._plain_frame()))
            return self._image

    def planes(self) -> tuple[list[np.ndarray], bool] | None:
        """They are the decoder's own, and must not be written to."""
        if self._planes is None:
            with self._converter.lock:
                frame = self._plain_frame()
                is_top_down = frame.planes[0].line_size > 0
                if is_top_down and re.fullmatch(r"yuvj?4\d\dp", frame.format.name):
                    upright = [*map(self._upright, planes_of(frame))]
                    self._planes = upright, frame.color_range != ColorRange.JPEG
        return self._planes

    def take_yuv(self) -> YuvImage | None:
        """The frame to draw on, if it is stored as an encoder takes it. This is the picture's last use."""
        planes, is_limited = self.planes() or ([], False)
        frame, is_even = self._frame, not any(side % 2 for side in self.size)
        matrix = _MATRICES.get(frame.colorspace)
        if not (is_limited and matrix and is_even and frame.format.name == "yuv420p"):
            return None
        if self._turn:
            return YuvImage.from_planes(planes, matrix)
        self._planes = None
        frame.make_writable()  # It is copied only if the decoder still needs it.
        return YuvImage(frame, matrix)

    def _plain_frame(self) -> av.VideoFrame:
        if self._wide_colours:
            from tracker.video.hdr import to_bt709  # It loads Numba.

            self._frame, self._wide_colours = to_bt709(self._frame, *self._wide_colours), None
        return self._frame

    def _upright(self, pixels: np.ndarray) -> np.ndarray:
        return cv2.rotate(pixels, _TURNS[self._turn]) if self._turn in _TURNS else pixels
