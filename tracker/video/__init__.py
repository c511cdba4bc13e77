"""Frames in and out. Importing this package loads OpenCV, which must come before PyAV or windows hang."""

import os

from tracker.errors import MissingDependencyError

# Failures are reported once, in our own words. OpenCV's logs would also print a camera's password.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

try:
    import cv2 as cv2
except ModuleNotFoundError as error:
    raise MissingDependencyError("OpenCV is not installed; run: pip install opencv-python") from error
except ImportError as error:
    raise MissingDependencyError(
        f"OpenCV cannot load ({str(error).splitlines()[0]}); run: sudo apt-get install libgl1 libglib2.0-0, "
        "or, without windows: pip uninstall -y opencv-python && pip install opencv-python-headless"
    ) from error
