"""Warnings of input that was tracked, but perhaps not as the user meant it."""

import warnings
from collections.abc import Mapping, Sequence
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from typing import Any

from tracker.kernels.records import Record


def warn_of_notices(settings: Mapping[str, Any], scene: Record) -> None:
    """After a frame."""
    _warn_of_invalid(scene.first_invalid * scene.invalid_detections)
    _warn_of_unreadable(scene.first_unreadable * scene.invalid_embeddings)
    if scene.none_good:
        warn_if_none_good(settings, [scene])


def warn_of_input(settings: Mapping[str, Any], scenes: Sequence[Record]) -> None:
    """After a recording, with the scene of each of its shots."""
    _warn_of_invalid(sum(scene.invalid_detections for scene in scenes))
    _warn_of_unreadable(sum(scene.invalid_embeddings for scene in scenes))
    warn_if_none_good(settings, scenes)


def _warn_of_invalid(count: int) -> None:
    if count:
        _warn(
            f"skipped {count} invalid detections (flat, inverted or not finite); if they are x, y, w, h, "
            "set box_format. Tracker.invalid_detections counts any more"
        )


def _warn_of_unreadable(count: int) -> None:
    if count:
        _warn(
            f"{count} embeddings are not finite, so their boxes are tracked without. "
            "Tracker.invalid_embeddings counts any more"
        )


def warn_if_none_good(settings: Mapping[str, Any], scenes: Sequence[Record]) -> None:
    if any(scene.valid_detections for scene in scenes) and not any(scene.serials for scene in scenes):
        name = "min_score" if settings["min_score"] > settings["start_score"] else "start_score"
        _warn(
            f"no box has scored {settings[name]:g} or more yet, so nothing is tracked; "
            f"if the detector's best scores are lower, set {name} under them"
        )


def _warn(message: str) -> None:
    """At the line of the user's program that called this package."""
    callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    ours = sum(1 for _ in takewhile(lambda name: name.startswith("tracker."), callers))
    warnings.warn(message, stacklevel=ours + 1)
