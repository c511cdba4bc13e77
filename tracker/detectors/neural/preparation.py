"""A frame as a network was trained to see it: resized, padded, normalised and in planes."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

Size = tuple[int, int]  # Width, height.
PADDING_GREY = 114


@dataclass(frozen=True)
class Placement:
    """Where a frame lies in the network's input."""

    canvas: Size
    content: Size
    left: int = 0
    top: int = 0

    def to_frame(self, boxes: np.ndarray, frame: Size) -> np.ndarray:
        """(N, 4) corners in the input's pixels -> in the frame's."""
        scale = (frame[0] / self.content[0], frame[1] / self.content[1])
        return (boxes - (self.left, self.top) * 2) * (scale * 2)


@dataclass(frozen=True)
class Preparation:
    """`fit` is how a frame goes into `size`; for "edges", `size` bounds its shorter and its longer edge."""

    size: Size
    fit: Literal["stretch", "centre", "corner", "edges"]
    stride: int = 0  # If set, the network takes any multiple of this, so less padding will do.
    rgb: bool = True
    scale: float = 1 / 255
    mean: tuple[float, ...] = (0, 0, 0)
    deviation: tuple[float, ...] = (1, 1, 1)

    def place(self, frame: Size) -> Placement:
        if self.fit == "stretch":
            return Placement(self.size, self.size)
        edges = sorted(frame) if self.fit == "edges" else frame
        zoom = min(self.size[0] / edges[0], self.size[1] / edges[1])
        width, height = content = max(1, round(frame[0] * zoom)), max(1, round(frame[1] * zoom))
        if self.fit == "edges":
            return Placement(content, content)
        if self.fit == "corner":
            return Placement(self.size, content)
        canvas = (width + -width % self.stride, height + -height % self.stride) if self.stride else self.size
        return Placement(canvas, content, (canvas[0] - width) // 2, (canvas[1] - height) // 2)

    def apply(self, image: np.ndarray, placement: Placement) -> np.ndarray:
        """(H, W, 3) BGR bytes -> (1, 3, h, w) float32."""
        (width, height), left, top = placement.content, placement.left, placement.top
        planes = cv2.split(cv2.resize(image, placement.content))[:: -1 if self.rgb else 1]
        batch = np.empty((1, 3, *placement.canvas[::-1]), np.float32)
        for plane, mean, deviation, out in zip(planes, self.mean, self.deviation, batch[0], strict=True):
            gain, offset = self.scale / deviation, -mean / deviation
            padding = gain * PADDING_GREY + offset
            out[:top] = out[top + height :] = out[:, :left] = out[:, left + width :] = padding
            # OpenCV's one way to convert, scale and shift in a single pass.
            content = out[top : top + height, left : left + width]
            cv2.addWeighted(plane, gain, plane, 0, offset, content, cv2.CV_32F)
        return batch
