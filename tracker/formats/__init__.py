"""Files in and out. Frames count from 0 in memory, and from 1 in the tables that are written.

Callers start at `detections`, `tracks`, `truth`, `sequences` or `dataframes`. Behind those, `tables/` parses
rows of boxes, and `exports/` has the formats of the annotation tools.
"""
