"""Clips to tracks that people can correct: detect once, track offline, export, and say where to look."""

from tracker.annotation.batch import annotate
from tracker.annotation.job import Outcome

__all__ = ["Outcome", "annotate"]
