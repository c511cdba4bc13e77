"""An object's pixels, kept small: only the rectangle round them, at one bit each."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tracker.errors import InputError

_FARTHEST_PIXEL = 1 << 15


@dataclass(frozen=True, slots=True)
class Mask:
    """`origin` is the x and y in the frame of the crop's first pixel, and `size` its width and height.

    One without pixels is false.
    """

    origin: tuple[int, int] = (0, 0)
    size: tuple[int, int] = (0, 0)
    bits: bytes = field(default=b"", repr=False)

    @classmethod
    def from_array(cls, pixels: ArrayLike, origin: tuple[int, int] = (0, 0)) -> Self:
        """From (H, W) pixels of a whole frame, or of a part at `origin`. Floats count from above a half."""
        inside = np.asarray(pixels)
        if inside.ndim != 2:
            raise InputError(f"a mask must have shape (height, width), not {inside.shape}")
        left, top = max(origin[0], 0), max(origin[1], 0)  # What lies before the frame's corner is cut off.
        inside = inside[top - origin[1] :, left - origin[0] :]
        inside = inside > 0.5 if inside.dtype.kind == "f" else inside.astype(bool, copy=False)
        rows = np.flatnonzero(inside.any(axis=1))
        if not len(rows):
            return cls()
        band = inside[rows[0] : rows[-1] + 1]
        columns = np.flatnonzero(band.any(axis=0))
        crop = band[:, columns[0] : columns[-1] + 1]
        corner = int(left + columns[0]), int(top + rows[0])
        return cls(corner, (crop.shape[1], crop.shape[0]), np.packbits(crop).tobytes())

    @classmethod
    def from_polygons(cls, polygons: Iterable[ArrayLike]) -> Self:
        """The pixels in or on any polygon. Each is (K, 2) or flat, `x, y, x, y, ...`, in pixels."""
        import cv2

        outlines = [np.asarray(polygon, np.float64).reshape(-1, 2).round() for polygon in polygons]
        vertices = np.concatenate([np.empty((0, 2)), *outlines])
        if not len(vertices):
            return cls()
        if not (abs(vertices) < _FARTHEST_PIXEL).all():
            raise InputError(f"a mask's outline must be numbers of pixels, under {_FARTHEST_PIXEL}")
        left, top, width, height = cv2.boundingRect(np.maximum(vertices, 0).astype(np.int32))
        pixels = np.zeros((height, width), np.uint8)
        for outline in filter(len, outlines):  # One call for all would clear their overlaps.
            cv2.fillPoly(pixels, [outline.astype(np.int32)], (1,), offset=(-left, -top))
        x, y, width, height = cv2.boundingRect(pixels)  # As `from_array` would crop it, in half the time.
        crop = pixels[y : y + height, x : x + width]
        return cls((left + x, top + y), (width, height), np.packbits(crop).tobytes()) if width else cls()

    @property
    def pixels(self) -> np.ndarray:
        """The crop, as (height, width) booleans."""
        width, height = self.size
        flat = np.unpackbits(np.frombuffer(self.bits, np.uint8), count=width * height)
        return flat.view(bool).reshape(height, width)

    @property
    def area(self) -> int:
        return int.from_bytes(self.bits).bit_count()

    def polygons(self) -> list[np.ndarray]:
        """The outline of each piece, largest first, through the pixels at its edge. Holes are left out.

        Each is (K, 2) integers x, y in the frame, and K is 3 or more.
        """
        import cv2

        if not self:
            return []
        outlines, _ = cv2.findContours(
            self.pixels.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=self.origin
        )
        largest_first = sorted(outlines, key=cv2.contourArea, reverse=True)
        return [each[:, 0] if len(each) >= 3 else np.resize(each, (3, 2)) for each in largest_first]

    def to_array(self, size: tuple[int, int]) -> np.ndarray:
        """(height, width) booleans of a frame of this width and height."""
        whole, (left, top) = np.zeros(size[::-1], bool), self.origin
        window = whole[top : top + self.size[1], left : left + self.size[0]]
        window[:] = self.pixels[: window.shape[0], : window.shape[1]]
        return whole

    def __bool__(self) -> bool:
        return bool(self.bits)


def compact_masks(masks: np.ndarray) -> np.ndarray:
    """(N,) `Mask` objects for (N, H, W) pixels. An array of objects is compact already."""
    if masks.dtype == object:
        return masks
    if len(masks) and masks.ndim != 3:
        raise InputError(f"masks must have shape (N, height, width), not {masks.shape}")
    return np.fromiter(map(Mask.from_array, masks), object, len(masks))
