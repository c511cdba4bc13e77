"""The live demo on the public API: python examples/live_demo.py [CAMERA_OR_URL]. Q quits."""

import sys

from tracker import Tracker
from tracker.analytics import Analytics, Line
from tracker.analytics.drawing import draw_regions
from tracker.detectors.choice import load_detector
from tracker.video.drawing import Painter
from tracker.video.live import LiveSource
from tracker.video.window import Window

detect, tracker, painter = load_detector("motion", live=True), Tracker(), Painter()
analytics = Analytics(lines=[Line("middle", [(0.5, 0), (0.5, 1)])])

with LiveSource(sys.argv[1] if len(sys.argv) > 1 else 0) as camera, Window("tracker") as window:
    for _, time, image in camera:
        tracks = tracker.update(detect(image), time)
        for event in analytics.update(tracks, time, size=(image.shape[1], image.shape[0])):
            print(event.to_json())
        draw_regions(image, analytics)
        painter.draw(image, tracks, time)
        if window.show(image) == "q":
            break
