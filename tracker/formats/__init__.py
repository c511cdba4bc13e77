"""Files in and out. Frames count from 0 in memory, and from 1 in the tables that are written."""
