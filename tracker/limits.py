"""Limits on input that both the file readers and the tracker enforce."""

MAX_FRAME = 2**31 - 1
MAX_BOXES_PER_FRAME = 100_000
