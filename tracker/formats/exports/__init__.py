"""Tracks in the formats that labelling tools and training code import."""
