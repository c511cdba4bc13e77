"""Flags that several commands share. Each defaults to None, so that a settings file can fill it in."""

from pathlib import Path
from typing import Annotated

from typer import Option

Output = Annotated[
    Path | None, Option("--output", "-o", help="Write the video with its tracks drawn (.mp4).")
]
TracksFile = Annotated[
    Path | None, Option("--tracks", help="Write the tracks: .txt (MOTChallenge), .csv or .jsonl.")
]
Events = Annotated[Path | None, Option("--events", help="Write the events as JSON Lines.")]

Detections = Annotated[
    Path | None, Option("--detections", help="Read boxes from MOTChallenge text or a CSV file with a header.")
]
FirstFrame = Annotated[
    int | None,
    Option(
        "--first-frame",
        metavar="0|1",
        help="The first frame's number in --detections, if that file cannot tell.",
    ),
]
DetectorName = Annotated[
    str | None,
    Option(
        "--detector",
        metavar="NAME",
        help="motion (the default, for fixed cameras), MODEL.onnx, hf:OWNER/MODEL or FILE.py:FUNCTION.",
    ),
]
Classes = Annotated[
    list[str] | None, Option("--classes", metavar="NAMES", help="Track only these, as in person,car.")
]
DetectEvery = Annotated[
    int | None, Option("--detect-every", metavar="N", help="Detect on every Nth frame and predict between.")
]

Fps = Annotated[float | None, Option("--fps", help="Frames a second, in place of the video's own timing.")]
Preset = Annotated[str | None, Option("--preset", metavar="NAME", help="default, bytetrack, sort or iou.")]
Matcher = Annotated[str | None, Option("--matcher", metavar="NAME", help="hungarian or greedy.")]
Config = Annotated[Path | None, Option("--config", help="Read settings from a YAML file. Flags win over it.")]
Offline = Annotated[
    bool | None, Option("--offline/--online", help="Refine the tracks with the whole video in view.")
]
CameraMotion = Annotated[
    bool | None, Option("--camera-motion/--no-camera-motion", help="Allow for a camera that pans or shakes.")
]

Lines = Annotated[
    list[str] | None,
    Option("--line", metavar="X1,Y1,X2,Y2", help="Count crossings of a line, in fractions of the frame."),
]
Zones = Annotated[
    list[str] | None,
    Option("--zone", metavar="X1,Y1,X2,Y2,X3,Y3,...", help="Watch a polygon, in fractions of the frame."),
]
Dwell = Annotated[
    float | None,
    Option("--dwell", metavar="SECONDS", help="Raise an alarm when a track stays in a zone so long."),
]


def split_names(values: list[str] | None) -> list[str] | None:
    """Names from a flag that may be repeated, or hold several with commas between."""
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()] or None
