"""What each column of a table means, by its name. That meaning is its role, such as "x1" or "score"."""

import re
from collections.abc import Sequence
from functools import lru_cache
from string import digits

from tracker.errors import InputError, log

BOX_COLUMNS = {
    "xyxy": ("x1", "y1", "x2", "y2"),
    "xywh": ("x1", "y1", "width", "height"),
    "cxcywh": ("cx", "cy", "width", "height"),
}
ROTATED_COLUMNS, POINT_COLUMNS = ("cx", "cy", "width", "height", "angle"), ("cx", "cy")
METRE_COLUMNS, SEGMENTATION = ("x_metres", "y_metres"), "segmentation"
SOURCES = ("video", "camera")
NAMED = ("class", "class_name", SEGMENTATION, *SOURCES)  # The columns that may hold words.
OPTIONAL = ("id", "identity", "score", "consider", "visibility")
HEADER_ADVICE = "name the columns in a header, such as frame,x1,y1,x2,y2,score,class"

_SPELLINGS = {
    "frame": "frame frameid frameindex frameidx framenumber framenum frameno framenr",
    "id": "id track trackid trackerid objectid objid targetid particle",
    "identity": "identity",
    "x1": "x1 xmin minx left xtl x x0",
    "y1": "y1 ymin miny top ytl y y0",
    "x2": "x2 xmax maxx right xbr",
    "y2": "y2 ymax maxy bottom ybr",
    "cx": "cx xc xcenter centerx xcentre centrex",
    "cy": "cy yc ycenter centery ycentre centrey",
    "width": "width w",
    "height": "height h",
    "length": "length",
    "angle": "angle anglerad angledeg angledegrees theta rotation rotationdeg",
    "x_metres": "xmetres xmeters",
    "y_metres": "ymetres ymeters",
    "speed_kmh": "speedkmh",
    SEGMENTATION: "segmentation",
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
_SHAPE_ROLES = {"length", *ROTATED_COLUMNS, *BOX_COLUMNS["xyxy"]}
_KEYPOINT = re.compile(r"(.+?)[\W_]+(x|y|s|v|score|conf|confidence|likelihood|visibility|visible)")


def role_of(name: str) -> str | None:
    return _ROLES.get(_plain(name))


def is_keypoint_name(name: str) -> bool:
    return not role_of(name) and bool(_KEYPOINT.fullmatch(name.lower()))


def keypoint_roles(number: int) -> tuple[str, str, str]:
    return f"kp{number}_x", f"kp{number}_y", f"kp{number}_score"


def may_have_gaps(role: str) -> bool:
    """Whether a cell may be empty: a hidden keypoint, an unknown speed."""
    return role.startswith("kp") or role in ("class_name", SEGMENTATION, "speed_kmh", *METRE_COLUMNS)


def roles_from_header(names: Sequence[str], where: str, needs_frame: bool = True) -> dict[str, int]:
    """The position of each column that has a meaning, with the columns of one shape only."""
    roles = _spelled_roles(names, where)
    if "identity" in roles and "id" not in roles:
        roles["id"] = roles.pop("identity")
    parts = {role: roles.pop(role) for role in _SHAPE_ROLES & set(roles)}
    keypoints = _keypoint_positions(names, needs_confidence=bool(parts))
    if not parts and [len(each) for each in keypoints] == [2]:  # such as position_x, position_y
        parts = dict(zip(POINT_COLUMNS, keypoints.pop(), strict=True))
    shape, parts = _nearest_shape(parts, names) if parts or not keypoints else ((), {})
    if missing := [role for role in (*["frame"] * needs_frame, *shape) if role not in roles | parts]:
        found = ", ".join(names)[:120]
        raise InputError(f"{where}: no column for {', '.join(missing)} among {found!r}; {HEADER_ADVICE}")
    roles |= {role: parts[role] for role in shape}
    if "angle" in roles and re.search("deg|°", names[roles["angle"]].lower()):
        roles["degrees"] = roles.pop("angle")
    elif "angle" in parts and "angle" not in shape and shape != POINT_COLUMNS:
        log.warning("%s: the angle is not read; a rotated box has the columns cx, cy, w, h, angle.", where)
    for number, positions in enumerate(keypoints):
        roles |= zip(keypoint_roles(number), positions, strict=False)
    return roles


def _nearest_shape(parts: dict[str, int], names: Sequence[str]) -> tuple[tuple[str, ...], dict[str, int]]:
    """The roles of the shape that these parts come nearest to, and the parts under that shape's names."""
    has_no_corner = not {"height", "x2", "y2"} & set(parts)
    is_point = has_no_corner and "width" not in parts
    lies_along = has_no_corner and {"length", "width", "angle"} <= set(parts)
    if is_point or lies_along:
        plain_axes = {"c" + _plain(names[position]): position for position in parts.values()}
        parts = {role: plain_axes[role] for role in POINT_COLUMNS if role in plain_axes} | parts
    if lies_along:
        parts |= {"width": parts["length"], "height": parts["width"]}
    for shape in (ROTATED_COLUMNS, *[POINT_COLUMNS] * is_point):
        if set(shape) <= set(parts):
            return shape, parts
    return min(BOX_COLUMNS.values(), key=lambda box: len(set(box) - set(parts))), parts


def _keypoint_positions(names: Sequence[str], needs_confidence: bool) -> list[list[int]]:
    """Where NAME_x, NAME_y and maybe NAME_score are. Beside a box, a bare pair may be a velocity."""
    found: dict[str, dict[str, int]] = {}
    for position, name in enumerate(names):
        if not role_of(name) and (match := _KEYPOINT.fullmatch(name.lower())):
            part = match[2] if match[2] in "xy" else "score"
            found.setdefault(match[1], {}).setdefault(part, position)
    needed = {"x", "y", "score"} if needs_confidence else {"x", "y"}
    whole = [name for name, parts in found.items() if needed <= set(parts)]
    if len({name.rstrip(digits) for name in whole}) == 1:  # Sorted keys would put kp10 before kp2.
        whole.sort(key=lambda name: (len(name), name))
    return [[found[name][part] for part in ("x", "y", "score") if part in found[name]] for name in whole]


def _spelled_roles(names: Sequence[str], where: str) -> dict[str, int]:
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
    return roles


@lru_cache(maxsize=256)
def _plain(name: str) -> str:
    """'BB Left (px)' and 'bbox_left' are both 'left'."""
    return re.sub(r"^(bbox|box|bb|det)|px$", "", re.sub(r"\([^()]*\)|\[[^][]*]|[\W_]", "", name.lower()))
