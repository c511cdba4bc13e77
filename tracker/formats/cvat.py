"""Reading "CVAT for video 1.1": the XML, or the zip that CVAT exports it in."""

import logging
import zipfile
import zlib
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from math import isfinite
from pathlib import Path
from typing import IO, NoReturn
from xml.parsers import expat

import numpy as np

from tracker.errors import InputError
from tracker.files import StrPath
from tracker.formats.keyframes import BOX, FRAME, ID, interpolate
from tracker.limits import MAX_FRAME

MAX_BOXES = 20_000_000
MAX_DEPTH = 32
_CURE = 'export the task from CVAT as "CVAT for video 1.1"'
_OTHER_SHAPES = {"polygon", "polyline", "points", "ellipse", "cuboid", "mask", "skeleton"}
_OUTSIDE, _ROTATION = 7, 8

log = logging.getLogger("tracker")


def read_cvat(path: StrPath) -> tuple[np.ndarray, dict[int, str]]:
    """(R, 7) `frame from 0, x1, y1, x2, y2, id, class`, interpolated as CVAT does, and class names."""
    document = _Document(path)
    keys = np.frombuffer(document.numbers).reshape(-1, 9)
    keys = keys[np.lexsort((-keys[:, _OUTSIDE], keys[:, FRAME], keys[:, ID]))]
    _turn_upright(keys)
    continues = np.diff(keys[:, ID], append=np.nan) == 0
    # A track that nothing closes stays where it is until the task ends.
    last_frame = document.extent.get("stop_frame", keys[:, FRAME].max(initial=0))
    ends = np.where(continues, np.roll(keys[:, FRAME], -1), np.maximum(last_frame, keys[:, FRAME]) + 1)
    lengths = np.where(keys[:, _OUTSIDE], 0, ends - keys[:, FRAME]).astype(np.int64)
    if lengths.sum() > MAX_BOXES:
        raise InputError(
            f"{path} stands for more than the limit of {MAX_BOXES:,} boxes; export it job by job"
        )
    if document.other_shapes:
        log.warning("%s: %d shapes are not boxes, and are left out.", path, document.other_shapes)
    if first_frame := document.extent.get("start_frame"):
        log.warning("%s starts at frame %d of its video; earlier frames count as empty.", path, first_frame)
    return interpolate(keys[:, :7], lengths, continues), dict(enumerate(document.labels))


def _turn_upright(keys: np.ndarray) -> None:
    """Replace each rotated box by the upright one around it."""
    turned = np.flatnonzero(keys[:, _ROTATION])
    corners, angles = keys[turned, BOX].reshape(-1, 2, 2), np.radians(keys[turned, _ROTATION, None])
    centres, halves = corners.mean(axis=1), (corners[:, 1] - corners[:, 0]) / 2
    halves = halves * abs(np.cos(angles)) + halves[:, ::-1] * abs(np.sin(angles))
    keys[turned, BOX] = np.hstack([centres - halves, centres + halves])


class _Document:
    """One pass over the XML that keeps numbers only, since CVAT writes out every interpolated box too."""

    def __init__(self, path: StrPath) -> None:
        self.numbers = array("d")  # Per box: frame, x1, y1, x2, y2, id, class, outside, rotation.
        self.labels: dict[str, int] = {}
        self.extent: dict[str, int] = {}
        self.other_shapes = 0
        self._path = path
        self._open_tags: list[str] = []
        self._text: list[str] = []
        self._tasks = self._track = self._class = 0
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.StartDoctypeDeclHandler = lambda *_: self._refuse("CVAT's files have no DOCTYPE")
        try:
            with _open_xml(path) as file:
                while block := file.read(1 << 20):
                    self._parser.Parse(block)
                self._parser.Parse(b"", True)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}; check the path") from error
        except (expat.ExpatError, ValueError, LookupError) as error:  # The last two: an unknown encoding.
            raise InputError(f"{path} is not sound XML ({error}); {_CURE}") from error
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{path} is not a sound zip ({error}); {_CURE}") from error

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open_tags[-1] if self._open_tags else None
        self._open_tags.append(tag)
        if tag == "box" and parent == "track":
            self._add_box(attributes)
        elif (parent is None) != (tag == "annotations") or len(self._open_tags) > MAX_DEPTH:
            self._refuse(f"<{tag}> is not what CVAT writes here")
        elif tag == "box":
            self._refuse("this box belongs to no track")
        elif tag == "track":
            self._track += 1  # As in CVAT, the file's own ids mean nothing.
            self._class = self.labels.setdefault(attributes.get("label", ""), len(self.labels))
        elif tag == "task":
            self._tasks += 1
            if self._tasks > 1:
                self._refuse("it holds a whole project, with several videos")
        elif tag in _OTHER_SHAPES and parent == "track":
            self.other_shapes += 1
        elif (parent, tag) == ("label", "name") or (
            parent in ("task", "job") and tag in ("start_frame", "stop_frame")
        ):
            self._parser.CharacterDataHandler = self._text.append

    def _end(self, tag: str) -> None:
        self._open_tags.pop()
        if self._parser.CharacterDataHandler is None:
            return
        text, self._text, self._parser.CharacterDataHandler = "".join(self._text), [], None
        if tag == "name":
            self.labels.setdefault(text, len(self.labels))
        elif text.strip().isdecimal() and int(text) <= MAX_FRAME:
            self.extent[tag] = int(text)
        else:
            self._refuse(f"<{tag}> is not a frame number")

    def _add_box(self, box: dict[str, str]) -> None:
        try:
            frame, rotation = int(box["frame"]), float(box.get("rotation", 0))
            x1, y1, x2, y2 = float(box["xtl"]), float(box["ytl"]), float(box["xbr"]), float(box["ybr"])
        except KeyError as missing:
            self._refuse(f"the box has no {missing}")
        except ValueError:
            self._refuse("the box has a value that is not a number")
        if not (0 <= frame <= MAX_FRAME and isfinite(x2 - x1 + y2 - y1 + rotation)):
            self._refuse("the box has a value out of range")
        self.numbers.extend(
            (frame, x1, y1, x2, y2, self._track, self._class, box.get("outside") == "1", rotation)
        )
        if len(self.numbers) > 9 * MAX_BOXES:
            self._refuse(f"this is over the limit of {MAX_BOXES:,} boxes")

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self._path}, line {self._parser.CurrentLineNumber}: {cause}; {_CURE}")


@contextmanager
def _open_xml(path: StrPath) -> Iterator[IO[bytes]]:
    if Path(path).suffix.lower() != ".zip":
        with Path(path).open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if Path(name).match("[!.]*.xml")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} XML files, not one; {_CURE}")
        with archive.open(names[0]) as member:
            yield member
