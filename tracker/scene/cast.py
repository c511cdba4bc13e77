"""What moves: who they are, how they look, and where they go."""

from dataclasses import dataclass
from math import cos, sin

import numpy as np

from tracker.scene.pen import Pen, Point

CLASS_NAMES = {0: "person", 1: "car"}
SECONDS = 18


@dataclass(frozen=True)
class Actor:
    """From `start`, in seconds, it follows `path` at `speed` pixels a second."""

    kind: int
    colours: str
    start: float
    speed: float
    path: tuple[Point, ...]

    def place(self, time: float) -> tuple[Point, float, float] | None:
        """Where its feet are, which way it faces (1 or -1) and how far it has come; None when off stage."""
        xs, ys = np.transpose(self.path)
        marks = np.concatenate([[0], np.hypot(np.diff(xs), np.diff(ys)).cumsum()])
        distance = (time - self.start) * self.speed
        if not 0 <= distance < marks[-1]:
            return None
        leg = marks.searchsorted(distance, "right")
        feet = float(np.interp(distance, marks, xs)), float(np.interp(distance, marks, ys))
        return feet, 1 if xs[leg] >= xs[leg - 1] else -1, distance

    def paint(self, pen: Pen, distance: float) -> None:
        (_person, _car)[self.kind](pen, distance, *self.colours.split())


def _person(pen: Pen, distance: float, coat: str, trousers: str, skin: str, hair: str) -> None:
    phase = distance / 10.5
    for side, brightness in ((-1, 0.8), (1, 1)):
        swing, bend = 0.42 * side * sin(phase), 0.5 * max(0, side * cos(phase))
        knee = 15 * sin(swing + bend / 3), -31 + 15 * cos(swing + bend / 3)
        ankle = knee[0] + 14 * sin(swing - bend), knee[1] + 14 * cos(swing - bend)
        pen.stroke((0, -31), knee, 7.5, trousers, brightness)
        pen.stroke(knee, ankle, 6, trousers, brightness)
        pen.stroke((ankle[0] - 1, ankle[1] + 1), (ankle[0] + 4, ankle[1] + 1), 3.5, "26262b")
    _arm(pen, 0.55 * sin(phase), coat, skin, 0.7)
    pen.rounded([(-7.5, -28), (-7, -55), (7, -55), (8, -28)], coat)
    pen.oval((0.5, -62), 6.8, hair)
    pen.oval((2.5, -60), (5, 5.6), skin)
    _arm(pen, -0.55 * sin(phase), coat, skin, 0.85)


def _arm(pen: Pen, swing: float, coat: str, skin: str, brightness: float) -> None:
    elbow = 11 * sin(swing), -50 + 11 * cos(swing)
    hand = elbow[0] + 10 * sin(swing + 0.4), elbow[1] + 10 * cos(swing + 0.4)
    pen.oval(hand, 2.4, skin)
    pen.stroke((0, -50), elbow, 5, coat, brightness)
    pen.stroke(elbow, ((elbow[0] + 3 * hand[0]) / 4, (elbow[1] + 3 * hand[1]) / 4), 4.4, coat, brightness)


def _car(pen: Pen, distance: float, paint: str) -> None:
    pen.rounded([(-68, -33), (-48, -60), (16, -60), (44, -33)], paint, 1.08)
    pen.rounded([(-80, -8), (-79, -37), (42, -37), (77, -30), (81, -8)], paint)
    pen.box(-77, -13, 155, 4, paint, 0.78)
    pen.polygon([(-58, -38), (-45, -54), (-18, -54), (-18, -38)], "cfe6f0")
    pen.polygon([(-13, -38), (-13, -54), (13, -54), (30, -38)], "cfe6f0")
    for x in (-29, -8):
        pen.stroke((x, -31), (x + 6, -31), 1.5, paint, 0.6)
    pen.oval((73, -25), (5, 3), "fff3c4")
    pen.oval((-76, -28), (2.5, 4), "8f1d1d")
    for x in (-48, 48):
        pen.oval((x, -12), 12.5, "22242a")
        pen.oval((x, -12), 7, "c9cdd2")
        for turn in distance / 25 + np.arange(3) * np.pi / 3:
            x_reach, y_reach = 6 * cos(turn), 6 * sin(turn)
            pen.stroke((x - x_reach, -12 - y_reach), (x + x_reach, -12 + y_reach), 0.6, "6f757d")


_LEFT, _RIGHT = -30, 990
_OVER_THE_ROAD = (_RIGHT, 474), (530, 470), (500, 440), (470, 250), (440, 226), (_LEFT, 232)
CAST = (
    Actor(0, "d6453d 27354d e8b896 3a2a22", 0.0, 66, ((_LEFT, 222), (_RIGHT, 222))),
    Actor(0, "2468b4 33333a 8d5a3b 17130f", 0.2, 72, ((_RIGHT, 204), (_LEFT, 204))),
    Actor(0, "f2a516 2d3f66 c98f68 241a14", 0.1, 74, _OVER_THE_ROAD),
    Actor(0, "1f8a70 3b3141 f0c8a8 a5622d", 0.4, 68, ((_LEFT, 500), (_RIGHT, 494))),
    Actor(0, "7d3fa0 22303c 6b432c 120f0d", 2.6, 78, ((_RIGHT, 526), (_LEFT, 520))),
    Actor(0, "d9578c 2b2f55 e3b08c 4a3020", 4.4, 80, ((_LEFT, 462), (_RIGHT, 470))),
    Actor(1, "d33f36", 1.2, 235, ((-110, 402), (1070, 402))),
    Actor(1, "f3c433", 2.0, 215, ((1070, 316), (-110, 316))),
    Actor(1, "2a74c9", 7.5, 225, ((-110, 402), (1070, 402))),
    Actor(1, "1d9c86", 8.6, 205, ((1070, 316), (-110, 316))),
    Actor(1, "ef7d2d", 12.4, 240, ((-110, 402), (1070, 402))),
)
