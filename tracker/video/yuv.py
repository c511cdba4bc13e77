"""Pictures as video stores them: brightness, and two colour differences at half the size each way."""

from functools import cache
from typing import Self

import av
import cv2
import numpy as np

BT709, BT601, BT2020 = 1, 6, 9  # The numbers of matrices and primaries in H.273.
_RED_AND_BLUE = {BT709: (0.2126, 0.0722), BT601: (0.299, 0.114), BT2020: (0.2627, 0.0593)}  # in brightness


@cache
def from_bgr(matrix: int, is_limited: bool = True) -> np.ndarray:
    """(3, 4): from bytes of B, G, R and a 1 to those of Y, U and V. If `is_limited`, black is at 16."""
    red, blue = _RED_AND_BLUE[matrix]
    luma = np.array([blue, 1 - red - blue, red])
    factors = np.array([luma, ([1, 0, 0] - luma) / (2 - 2 * blue), ([0, 0, 1] - luma) / (2 - 2 * red)])
    spans = np.array([[219], [224], [224]]) / 255 if is_limited else 1
    return np.column_stack([factors * spans, [16 * is_limited, 128, 128]])


@cache
def to_bgr(matrix: int, is_limited: bool = True) -> np.ndarray:
    """The inverse of `from_bgr`."""
    return np.linalg.inv(np.vstack([from_bgr(matrix, is_limited), [0, 0, 0, 1]]))[:3]


def planes_of(frame: av.VideoFrame) -> list[np.ndarray]:
    """Views of a frame of bytes."""
    return [
        np.ndarray((p.height, p.width), np.uint8, memoryview(p), 0, (p.line_size, 1)) for p in frame.planes
    ]


class YuvImage:
    """A frame as an encoder takes it: yuv420p with even sides and black at 16."""

    def __init__(self, frame: av.VideoFrame, matrix: int) -> None:
        self.frame, self.matrix, self.layers = frame, matrix, planes_of(frame)
        self.size, self.shape = (frame.width, frame.height), (frame.height, frame.width, 3)

    @classmethod
    def from_planes(cls, planes: list[np.ndarray], matrix: int) -> Self:
        height, width = planes[0].shape
        made = cls(av.VideoFrame(width, height, "yuv420p"), matrix)
        for layer, plane in zip(made.layers, planes, strict=True):
            layer[:] = plane
        return made

    @classmethod
    def from_image(cls, image: np.ndarray, matrix: int = BT601) -> Self:
        """An odd side gains a pixel."""
        height, width = image.shape[:2]
        if width % 2 or height % 2:
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if matrix == BT601:  # OpenCV has a quick way for this one alone.
            stacked: np.ndarray = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
            # The first makes no copy, but in older PyAV it rounds the height down to a multiple of four.
            wrap = av.VideoFrame.from_numpy_buffer if len(image) % 4 == 0 else av.VideoFrame.from_ndarray
            return cls(wrap(stacked, "yuv420p"), matrix)
        y, u, v = cv2.split(cv2.transform(image, from_bgr(matrix)))
        return cls.from_planes([y, u[::2, ::2], v[::2, ::2]], matrix)

    @property
    def image(self) -> np.ndarray:
        whole = [cv2.resize(layer, self.size, interpolation=cv2.INTER_NEAREST) for layer in self.layers]
        return cv2.transform(cv2.merge(whole), to_bgr(self.matrix))

    def planes(self) -> tuple[list[np.ndarray], bool]:
        return self.layers, True
