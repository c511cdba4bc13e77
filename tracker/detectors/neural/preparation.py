"""A frame as a network was trained to see it: resized, padded, normalised and in planes."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

Size = tuple[int, int]  # Width, height.
PADDING_GREY = 114
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Placement:
    """Where a frame lies in the network's input."""

    canvas: Size
    content: Size
    left: int = 0
    top: int = 0

    def to_frame(self, places: np.ndarray, frame: Size) -> np.ndarray:
        """Rows of x, y or of x1, y1, x2, y2 in the input's pixels -> in the frame's."""
        scale = (frame[0] / self.content[0], frame[1] / self.content[1])
        pairs = places.shape[-1] // 2
        return (places - (self.left, self.top) * pairs) * (scale * pairs)


@dataclass(frozen=True)
class Preparation:
    """`fit` is how a frame goes into `size`. "centre" and "corner" pad it with grey, and "within" does not.

    For "edges", `size` bounds the frame's shorter and its longer edge.
    """

    size: Size
    fit: Literal["stretch", "centre", "corner", "within", "edges"]
    stride: int = 0  # If set, the network takes any multiple of this, so less padding will do.
    rgb: bool = True
    scale: float = 1 / 255
    mean: tuple[float, ...] = (0, 0, 0)
    deviation: tuple[float, ...] = (1, 1, 1)
    pad_to: Size | None = None  # Zeros are added at the right and below, as transformers does.

    def place(self, frame: Size) -> Placement:
        if self.fit == "stretch":
            return Placement(self.pad_to or self.size, self.size)
        edges = sorted(frame) if self.fit == "edges" else frame
        zoom = min(self.size[0] / edges[0], self.size[1] / edges[1])
        if self.pad_to:
            zoom = min(zoom, self.pad_to[0] / frame[0], self.pad_to[1] / frame[1])
        width, height = content = max(1, round(frame[0] * zoom)), max(1, round(frame[1] * zoom))
        if self.fit in ("within", "edges"):
            return Placement(self.pad_to or content, content)
        if self.fit == "corner":
            return Placement(self.size, content)
        canvas = (width + -width % self.stride, height + -height % self.stride) if self.stride else self.size
        return Placement(canvas, content, (canvas[0] - width) // 2, (canvas[1] - height) // 2)


class Canvas:
    """The network's input for frames of one size. It is painted over, as fresh memory is slow to touch."""

    def __init__(self, preparation: Preparation, frame: Size) -> None:
        self.frame, self.placement = frame, preparation.place(frame)
        (width, height), left, top = self.placement.content, self.placement.left, self.placement.top
        deviations = np.broadcast_to(preparation.deviation, 3)  # One number may stand for all channels.
        self._gains, self._offsets = preparation.scale / deviations, -np.divide(preparation.mean, deviations)
        self._batch = np.zeros((1, 3, *self.placement.canvas[::-1]), np.float32)
        if not preparation.pad_to:
            self._batch[0] = (self._gains * PADDING_GREY + self._offsets)[:, None, None]
        self._content = self._batch[0, :, top : top + height, left : left + width]
        self._resized = np.empty((height, width, 3), np.uint8)
        self._planes = list(np.empty((3, height, width), np.uint8))
        self._order = slice(None, None, -1 if preparation.rgb else 1)

    def paint(self, image: np.ndarray) -> np.ndarray:
        """(H, W, 3) BGR bytes -> (1, 3, h, w) float32, good until the next call."""
        planes = cv2.split(cv2.resize(image, self.placement.content, self._resized), self._planes)
        for plane, gain, offset, out in zip(
            planes[self._order], self._gains, self._offsets, self._content, strict=True
        ):
            cv2.addWeighted(plane, gain, plane, 0, offset, out, cv2.CV_32F)  # Converts and scales at once.
        return self._batch


def stretch_crops(
    crops: list[np.ndarray], size: Size, mean: tuple[float, ...], deviation: tuple[float, ...]
) -> np.ndarray:
    """BGR bytes of any sizes -> (N, 3, h, w) normalised RGB."""
    canvas = Canvas(Preparation(size, "stretch", mean=mean, deviation=deviation), size)
    batch = np.empty((len(crops), 3, size[1], size[0]), np.float32)
    for place, crop in enumerate(crops):
        batch[place] = canvas.paint(crop)[0]
    return batch
