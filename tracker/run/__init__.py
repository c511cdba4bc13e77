"""The main job: one video in; its tracks, events and drawn copy out."""
