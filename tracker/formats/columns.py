"""What each column of a table of boxes means, from its name or from its place in MOT text."""

import re
from collections.abc import Sequence

from tracker.errors import InputError

MOT_COLUMNS = ("frame", "id", "x1", "y1", "width", "height", "score", "class", "visibility", "z")
FEWEST_MOT_COLUMNS = 6
BOX_COLUMNS = {
    "xyxy": ("x1", "y1", "x2", "y2"),
    "xywh": ("x1", "y1", "width", "height"),
    "cxcywh": ("cx", "cy", "width", "height"),
}
SOURCES = ("video", "camera")
NAMED = ("class", "class_name", *SOURCES)  # The columns that may hold words.
OPTIONAL = ("id", "score", "consider", "visibility")
HEADER_ADVICE = "name the columns in a header, such as frame,x1,y1,x2,y2,score,class"

_SPELLINGS = {
    "frame": "frame frameid frameindex frameidx framenumber framenum frameno framenr",
    "id": "id track trackid trackerid objectid objid targetid identity",
    "x1": "x1 xmin minx left xtl x x0",
    "y1": "y1 ymin miny top ytl y y0",
    "x2": "x2 xmax maxx right xbr",
    "y2": "y2 ymax maxy bottom ybr",
    "cx": "cx xc xcenter centerx xcentre centrex",
    "cy": "cy yc ycenter centery ycentre centrey",
    "width": "width w",
    "height": "height h",
    "score": "score scores conf confidence confidencescore prob probability",
    "class": "class classid classindex cls categoryid labelid",
    "class_name": "classname label category categoryname name",
    "consider": "consider considered notignored flag active mark",
    "visibility": "visibility vis visibilityratio",
    "video": "video videoid videoname clip sequence sequencename",
    "camera": "camera cameraid cameraname",
}
_ROLES = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_ONLY_IF_ALONE = ("x", "y", "name", "id")  # MOT's own header has bb_left, and then x for the world.


def role_of(name: str) -> str | None:
    return _ROLES.get(_plain(name))


def roles_from_header(names: Sequence[str], where: str) -> dict[str, int]:
    """The position of each column that has a meaning."""
    plain = [_plain(name) for name in names]
    if {"x0", "x1"} <= set(plain):
        plain = [{"x1": "x2", "y1": "y2"}.get(name, name) for name in plain]
    roles: dict[str, int] = {}
    for position in sorted(range(len(names)), key=lambda position: plain[position] in _ONLY_IF_ALONE):
        role = _ROLES.get(plain[position])
        if role is None:
            continue
        first = roles.setdefault(role, position)
        if first != position and (plain[first] in _ONLY_IF_ALONE or plain[position] not in _ONLY_IF_ALONE):
            raise InputError(
                f"{where}: both {names[first]!r} and {names[position]!r} could be the {role}; rename one"
            )
    nearest = min(BOX_COLUMNS.values(), key=lambda box: len(set(box) - set(roles)))
    if missing := [role for role in ("frame", *nearest) if role not in roles]:
        found = ", ".join(names)[:120]
        raise InputError(f"{where}: no column for {', '.join(missing)} among {found!r}; {HEADER_ADVICE}")
    unused = {role for box in BOX_COLUMNS.values() for role in box} - set(nearest)
    return {role: position for role, position in roles.items() if role not in unused}


def _plain(name: str) -> str:
    """'BB Left (px)' and 'bbox_left' are both 'left'."""
    return re.sub(r"^(bbox|box|bb|det)|px$", "", re.sub(r"\([^()]*\)|\[[^][]*]|[\W_]", "", name.lower()))
