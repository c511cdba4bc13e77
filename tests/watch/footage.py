"""What a camera would send of a scene by night, in a still room, covered or frozen, through a real codec."""

from collections.abc import Callable
from typing import NamedTuple

import av
import cv2
import numpy as np

from tracker.data import Frame
from tracker.watch.blindness import Blindness

FPS, SIZE = 5, (320, 180)


def noisy(image, levels=2):
    noise = cv2.randn(np.empty(image.shape[:2], np.float32), 0, levels)
    return (image + noise[..., None] + 0.5).clip(0, 255).astype(np.uint8)


def captioned(image, time):
    return cv2.putText(image, f"2030-01-01 12:00:{time:02.0f}", (5, 14), 0, 0.4, (255, 255, 255))


class Story(NamedTuple):
    picture: Callable  # From the scene now, the scene at first, and the time.
    fault: str | None = None
    options: tuple = ()  # For x264.


FIXED_RATE = ("b", "300k"), ("maxrate", "300k"), ("bufsize", "600k")
STORIES = {
    "day": Story(lambda now, first, time: now),
    "night": Story(lambda now, first, time: noisy(0.1 * now, 3)),
    "dusk": Story(lambda now, first, time: noisy(now * 0.95**time)),
    "lights dimmed": Story(lambda now, first, time: noisy(now * (1 if time < 8 else 0.2))),
    "still room": Story(lambda now, first, time: noisy(first)),
    "quiet stream": Story(lambda now, first, time: noisy(first, 0.7), None, (("crf", "38"), ("g", "100"))),
    "quiet night": Story(lambda now, first, time: noisy(0.15 * first, 1.5), None, (("crf", "32"),)),
    "black from the start": Story(lambda now, first, time: noisy(0 * now + 4.0), "dark"),
    "lights off": Story(lambda now, first, time: noisy(now if time < 20 else 0 * now + 4.0), "dark"),
    "still room with a clock": Story(lambda now, first, time: captioned(noisy(first), time)),
    "black night with a clock": Story(
        lambda now, first, time: captioned(noisy(now * 0.9**time, 0), time), "dark"
    ),
    "bag": Story(
        lambda now, first, time: captioned(noisy(now if time < 20 else 0 * now + 90), time), "covered"
    ),
    "frozen": Story(lambda now, first, time: noisy(now) if time < 5 else first, "frozen"),
    "frozen behind a clock": Story(lambda now, first, time: captioned(first.copy(), time), "frozen"),
    "frozen at a fixed rate": Story(lambda now, first, time: first, "frozen", FIXED_RATE),
}


def compressed(images, options):
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    (encoder.width, encoder.height), encoder.pix_fmt, encoder.framerate = SIZE, "yuv420p", FPS
    encoder.options = {"preset": "superfast", "tune": "zerolatency", "g": "10", "threads": "1"} | dict(
        options
    )
    for image in images:
        for packet in encoder.encode(av.VideoFrame.from_ndarray(image, "bgr24")):
            yield from (frame.to_ndarray(format="bgr24") for frame in decoder.decode(packet))


def faults_in(story, scene, seconds=70):
    """Those that are found at any time. `scene` is a list of images, which is played round and round."""
    picture, _, options = STORIES[story]
    cv2.setRNGSeed(0)
    images = (picture(scene[index % len(scene)], scene[0], index / FPS) for index in range(seconds * FPS))
    blindness, found = Blindness(), set()
    for index, image in enumerate(compressed(images, options)):
        blindness.see(Frame(index, index / FPS, image))
        found.add(blindness.cause)
    return found - {None}


def scene_of(path, frames=100):
    capture, images = cv2.VideoCapture(str(path)), []
    while len(images) < frames and (read := capture.read())[0]:
        images.append(cv2.resize(read[1], SIZE, interpolation=cv2.INTER_AREA))
    return images
