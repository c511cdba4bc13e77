"""The window of `tracker live`: what it shows, and what its keys and the mouse do."""

from datetime import datetime
from pathlib import Path

import numpy as np

from tracker.analytics import Line
from tracker.analytics.drawing import draw_line, mirror
from tracker.errors import log
from tracker.outputs.overlay import Overlay
from tracker.points import Points
from tracker.video import cv2
from tracker.video.drawing import draw_label, label_height
from tracker.video.window import Window
from tracker.watch.camera import Camera

HELP = "space pause · m mirror · g matcher · s still · c clear · q quit · drag a line"
_PANEL, _WARNING = (38, 32, 28), (70, 70, 240)


class Screen:
    def __init__(self, window: Window, camera: Camera, overlay: Overlay) -> None:
        self._window, self._camera, self._overlay = window, camera, overlay
        self._image: np.ndarray | None = None
        self._paused = False

    def show(self, image: np.ndarray | None) -> bool:
        """Show a new picture, or the last one again. False once the user quits."""
        if image is not None and not self._paused:
            self._image = image
        if self._image is None:
            return True
        picture = self._image.shape[0]
        screen = cv2.copyMakeBorder(
            self._image, 0, 3 * label_height(self._image), 0, 0, cv2.BORDER_CONSTANT, value=_PANEL
        )
        self._draw_status(screen, picture)
        if self._window.dragging:
            draw_line(screen, self._window.dragging)
        key = self._window.show(screen)
        while self._window.drags:
            self._add_line(
                tuple((x, min(y * len(screen) / picture, 1)) for x, y in self._window.drags.pop(0))
            )
        self._act_on(key)
        return key != "q"

    def _act_on(self, key: str | None) -> None:
        camera = self._camera
        if key in (" ", "p"):
            self._paused = not self._paused
        elif key == "m" and not self._paused:
            self._overlay.toggle_mirror()
        elif key == "g":
            tracker = camera.pipeline.tracker
            tracker.configure(matcher="hungarian" if tracker.settings["matcher"] == "greedy" else "greedy")
            log.warning("Matching is now %s.", tracker.settings["matcher"])
        elif key == "s":
            self._save_still()
        elif key == "c":
            camera.pipeline.analytics = camera.analytics.with_regions((), camera.analytics.zones)

    def _add_line(self, drag: Points) -> None:
        analytics = self._camera.analytics
        taken = {line.name for line in analytics.lines}
        name = next(name for number in range(len(taken) + 1) if (name := f"line{number + 1}") not in taken)
        line = Line(name, np.round(mirror(drag) if self._overlay.mirrored else drag, 3))
        self._camera.pipeline.analytics = analytics.with_regions([*analytics.lines, line], analytics.zones)
        log.warning("To have %s next time: --line %s", name, ",".join(f"{x:g},{y:g}" for x, y in line.points))

    def _save_still(self) -> None:
        assert self._image is not None
        path = Path(f"still-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3] + ".jpg")
        saved = cv2.imwrite(str(path), self._image)
        log.warning("Saved %s." if saved else "Cannot write %s; start from a writable folder.", path)

    def _draw_status(self, screen: np.ndarray, top: int) -> None:
        """On the panel below the picture, which starts at `top`."""
        camera, row = self._camera, (len(screen) - top) // 3
        fps, delay = camera.meter.recent()
        tracker = camera.pipeline.tracker
        status = (
            f"{fps:.0f} fps · delay {delay * 1000:.0f} ms · {camera.source.dropped} dropped · "
            f"{camera.track_count} in view · {tracker.last_id} seen · {tracker.settings['matcher']}"
        )
        draw_label(screen, status, (row // 3, top + round(1.65 * row)), _PANEL, 1.2)
        draw_label(screen, HELP, (row // 3, top + round(2.75 * row)), _PANEL, 0.9)
        if self._paused or camera.up is False:
            notice = "Paused. Counting goes on." if self._paused else f"No signal: {camera.problem}"
            draw_label(screen, notice, (row, 3 * row), _WARNING, 1.6)
