"""Reading the tracks of "CVAT for video 1.1" XML."""

from array import array
from math import hypot
from typing import IO, NoReturn
from xml.parsers import expat

import numpy as np

from tracker.errors import InputError, log
from tracker.formats.exports.export import Export
from tracker.formats.exports.shapes import track_table, turned
from tracker.formats.keyframes import MAX_BOXES, play
from tracker.limits import MAX_COORDINATE, MAX_FRAME

MAX_DEPTH = 32
CURE = 'export the task from CVAT as "CVAT for video 1.1"'
_READ = ("box", "polygon", "skeleton", "points")  # A file stands for the first of these that it has.
_SHAPES = {*_READ, "polyline", "ellipse", "cuboid", "mask"}
_KEY = np.dtype(
    [(name, float) for name in ("frame", "track", "label", "outside", "degrees")] + [("box", float, 4)]
)


def read_cvat_xml(file: IO[bytes], name: str) -> Export:
    """Interpolated as CVAT does. A polygon or a skeleton counts as the box round it."""
    document = _Document(file, name)
    kind = next((tag for tag in _READ if document.keys[tag]), "box")
    found = np.frombuffer(document.keys[kind], _KEY)
    if others := document.shape_count - len(found):
        log.warning("%s: %d shapes are not <%s>, and are left out.", name, others, kind)
    if first_frame := document.extent.get("start_frame"):
        log.warning("%s starts at frame %d of its video; earlier frames count as empty.", name, first_frame)
    boxes, inside = found["box"], found["outside"] == 0
    are_points = kind == "points" and (boxes[:, :2] == boxes[:, 2:]).all()
    places = boxes[:, :2] if are_points else turned(boxes, found["degrees"])
    keys = track_table(found["frame"], places, found["track"], 1, found["label"])
    last_frame = document.extent.get("stop_frame", keys.frames.max(initial=0))
    tracks = play(keys, inside, inside, last_frame, name)
    return Export(tracks, dict(enumerate(document.labels)), has_skeletons=kind == "skeleton")


class _Document:
    """One pass over the XML that keeps numbers only, since CVAT writes out every interpolated box too."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.keys = {tag: array("d") for tag in _READ}  # Records of _KEY.
        self.labels: dict[str, int] = {}
        self.extent: dict[str, int] = {}
        self.shape_count = 0
        self._name = name
        self._open_tags: list[str] = []
        self._text: list[str] = []
        self._skeleton: dict[str, str] = {}
        self._joints: list[dict[str, str]] = []
        self._tasks = self._track = self._class = 0
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.StartDoctypeDeclHandler = lambda *_: self._refuse("CVAT's files have no DOCTYPE")
        try:
            while block := file.read(1 << 20):
                self._parser.Parse(block)
            self._parser.Parse(b"", True)
        except InputError:
            raise
        except (expat.ExpatError, ValueError, LookupError) as error:  # The last two: an unknown encoding.
            raise InputError(f"{name} is not sound XML ({error}); {CURE}") from error

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open_tags[-1] if self._open_tags else None
        self._open_tags.append(tag)
        if parent == "track" and tag in _SHAPES:
            self.shape_count += 1
            if self.shape_count > MAX_BOXES:
                self._refuse(f"this is over the limit of {MAX_BOXES:,} boxes")
            if tag == "skeleton":
                self._skeleton, self._joints = attributes, []
            elif tag in _READ:
                self._add(tag, attributes)
        elif (parent is None) != (tag == "annotations") or len(self._open_tags) > MAX_DEPTH:
            self._refuse(f"<{tag}> is not what CVAT writes here")
        elif (parent, tag) == ("skeleton", "points"):
            self._joints.append(attributes)
        elif tag == "box":
            self._refuse("this box belongs to no track")
        elif tag == "track":
            self._track += 1  # As in CVAT, the file's own ids mean nothing.
            self._class = self.labels.setdefault(attributes.get("label", ""), len(self.labels))
        elif tag == "task":
            self._tasks += 1
            if self._tasks > 1:
                self._refuse("it holds a whole project, with several videos")
        elif (parent, tag) == ("label", "name") or (
            parent in ("task", "job") and tag in ("start_frame", "stop_frame")
        ):
            self._parser.CharacterDataHandler = self._text.append

    def _end(self, tag: str) -> None:
        self._open_tags.pop()
        if tag == "skeleton" and self._open_tags[-1] == "track":
            self._add_skeleton()
        if self._parser.CharacterDataHandler is None:
            return
        text, self._text, self._parser.CharacterDataHandler = "".join(self._text), [], None
        if tag == "name":
            self.labels.setdefault(text, len(self.labels))
        elif text.strip().isdecimal() and int(text) <= MAX_FRAME:
            self.extent[tag] = int(text)
        else:
            self._refuse(f"<{tag}> is not a frame number")

    def _add_skeleton(self) -> None:
        shown = [joint for joint in self._joints if joint.get("outside") != "1"]
        points = ";".join(joint.get("points", "") for joint in shown or self._joints)
        self._add("skeleton", self._skeleton | {"points": points} | ({} if shown else {"outside": "1"}))

    def _add(self, tag: str, shape: dict[str, str]) -> None:
        try:
            frame, degrees = int(shape["frame"]), float(shape.get("rotation", 0)) if tag == "box" else 0
            if tag == "box":
                x1, y1, x2, y2 = (
                    float(shape["xtl"]),
                    float(shape["ytl"]),
                    float(shape["xbr"]),
                    float(shape["ybr"]),
                )
            else:
                points = np.array([pair.split(",") for pair in shape["points"].split(";")], float)
                (x1, y1), (x2, y2) = points.min(axis=0), points.max(axis=0)
        except KeyError as missing:
            self._refuse(f"the {tag} has no {missing}")
        except ValueError:
            self._refuse(f"the {tag} has a value that is not a number")
        if not (0 <= frame <= MAX_FRAME and hypot(x1, y1, x2, y2, degrees) <= MAX_COORDINATE):
            self._refuse(f"the {tag} has a value out of range")
        outside = shape.get("outside") == "1"
        self.keys[tag].extend((frame, self._track, self._class, outside, degrees, x1, y1, x2, y2))

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self._name}, line {self._parser.CurrentLineNumber}: {cause}; {CURE}")
