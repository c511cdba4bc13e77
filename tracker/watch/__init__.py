"""Cameras that run without end: the live demo, and a site with its store, deliveries and web page."""
