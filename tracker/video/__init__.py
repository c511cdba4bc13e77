"""Frames in and out. Importing this package loads OpenCV, which must come before PyAV or windows hang."""

import ctypes
import os
from contextlib import suppress

import numpy as np

from tracker.data import Frame
from tracker.errors import InputError, MissingDependencyError, pip_install

# Failures are reported once, in our own words. OpenCV's logs would also print a camera's password.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

try:
    import cv2 as cv2
except ModuleNotFoundError as error:
    raise MissingDependencyError(f"OpenCV is not installed; run: {pip_install('opencv-python')}") from error
except ImportError as error:
    # The headless build goes over the other, which stays on pip's list, so that no later install restores it.
    _cure = pip_install("opencv-python-headless", "--force-reinstall", "--no-deps")
    raise MissingDependencyError(
        f"OpenCV cannot load ({str(error).splitlines()[0]}); run: {_cure} "
        "(or, if you want windows: sudo apt-get install libgl1 libglib2.0-0)"
    ) from error

# Both wheels bundle X11 libraries under the same names, and OpenCV 4.10 loads its own only with a window.
if cv2.__version__.startswith("4."):
    with suppress(OSError):  # Only the Linux build with windows has this.
        ctypes.CDLL(f"{cv2.__path__[0]}/qt/plugins/platforms/libqxcb.so")

_TO_FULL_RANGE = [(255 / 219, -16 * 255 / 219), *[(255 / 224, 128 - 128 * 255 / 224)] * 2]  # gain and offset


def checked_image(frame: Frame) -> np.ndarray:
    image = frame.image
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
        raise InputError(f"the image is {image.dtype} of shape {image.shape}; give uint8 (height, width, 3)")
    return image


def shrink(image: np.ndarray, longest_side: int) -> np.ndarray:
    """The image at no more than `longest_side`, averaged enough not to shimmer."""
    return _resize(image, _fitted(image.shape[1::-1], longest_side))


def shrink_to_planes(frame: Frame, longest_side: int) -> np.ndarray:
    """Y, Cr and Cb as (3, H, W), at no more than `longest_side`. Decoded planes are never made BGR."""
    decoded = frame.planes()
    if decoded is None:
        image = checked_image(frame)
    size = _fitted(frame.size, longest_side)
    small = np.empty((3, size[1], size[0]), np.uint8)
    if decoded is None:
        cv2.split(cv2.cvtColor(_resize(image, size), cv2.COLOR_BGR2YCrCb), list(small))
        return small
    (y, u, v), is_limited = decoded
    levels = _TO_FULL_RANGE if is_limited else [(1, 0)] * 3
    for plane, target, (gain, offset) in zip((y, v, u), small, levels, strict=True):
        fitted = plane if plane.shape == target.shape else _resize(plane, size, target)
        cv2.addWeighted(fitted, gain, fitted, 0, offset, target)
    return small


def _fitted(size: tuple[int, ...], longest_side: int) -> tuple[int, int]:
    scale = min(1, longest_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _resize(image: np.ndarray, size: tuple[int, int], target: np.ndarray | None = None) -> np.ndarray:
    # INTER_AREA is slow at any ratio but two, so the bulk is done bilinearly.
    if image.shape[1] > 2 * size[0]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, target, interpolation=cv2.INTER_LINEAR)
