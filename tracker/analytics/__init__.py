"""Tracks in, events out: counting lines and zones."""

from tracker.analytics.analytics import Analytics
from tracker.analytics.events import Event
from tracker.analytics.regions import Line, Zone, parse_regions

__all__ = ["Analytics", "Event", "Line", "Zone", "parse_regions"]
