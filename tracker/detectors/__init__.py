"""Frames to detections."""

import tracker.video  # noqa: F401  Loads OpenCV, with advice if it cannot.
