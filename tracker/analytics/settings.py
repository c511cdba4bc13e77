"""What users set for analytics, in a settings file or by flags."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool, ValidationInfo

from tracker.analytics import Alarm, Ground, Line, Room, Zone, parse_regions
from tracker.analytics.plan import Plan
from tracker.analytics.regions import split_name
from tracker.config import NAMED, Name, Section, beside, read_yaml, validate
from tracker.errors import InputError


def _several(value: Any) -> Any:
    """One entry may stand without a list around it."""
    is_one = isinstance(value, str) or (
        isinstance(value, list | tuple) and value and isinstance(value[0], int | float)
    )
    return [value] if is_one else value


def _or_bare(key: str) -> BeforeValidator:
    """For a section whose main key may stand for all of it."""
    return BeforeValidator(lambda value: value if isinstance(value, dict) else {key: value})


def _no_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError("give a number, not yes or no")
    return value


Number = Annotated[float, BeforeValidator(_no_bool)]
Names = Annotated[
    list[str], BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
]


class LineSection(Section):
    points: Any
    classes: Names | None = None
    anchor: str | None = None


class ZoneSection(LineSection):
    dwell: Number | None = None


class RoomSection(Section):
    doors: Names = Field(default_factory=list)
    outward: Names = Field(default_factory=list)
    reset: str = Room.reset


class AlarmSection(Section):
    zone: str | None = None
    room: str | None = None
    line: str | None = None
    over: Annotated[int, BeforeValidator(_no_bool)] | None = None
    direction: str | None = None
    speed_kmh: Number | None = None
    seconds: Number | None = None
    clear_seconds: Number = Alarm.clear_seconds


class GroundSection(Section):
    image: Any
    metres: Any


def _ground(value: Any, info: ValidationInfo) -> Any:
    """From a `Ground`, a file with its keys, or text such as "0.1,0.9=0,0 0.8,0.9=7,0"."""
    if isinstance(value, Ground):
        return {"image": value.image, "metres": value.metres}
    if not isinstance(value, str | Path):
        return value
    if "=" not in str(value) or Path(value).suffix in (".yaml", ".yml", ".json"):
        return validate(GroundSection, read_yaml(path := beside(value, info)), path)
    pairs = [pair.split("=") for pair in str(value).split()]
    if any(len(pair) != 2 or any(point.count(",") != 1 for point in pair) for pair in pairs):
        raise InputError("write each point as X,Y=METRES,METRES, with spaces only between points")
    return {"image": " ".join(image for image, _ in pairs), "metres": " ".join(metres for _, metres in pairs)}


class Regions(Section):
    lines: Annotated[dict[Name, Annotated[LineSection, _or_bare("points")]], NAMED] = Field(
        default_factory=dict
    )
    zones: Annotated[dict[Name, Annotated[ZoneSection, _or_bare("points")]], NAMED] = Field(
        default_factory=dict
    )
    rooms: Annotated[dict[Name, Annotated[RoomSection, _or_bare("doors")]], NAMED] = Field(
        default_factory=dict
    )
    alarms: Annotated[dict[Name, AlarmSection], NAMED] = Field(default_factory=dict)
    ground: Annotated[GroundSection | None, BeforeValidator(_ground)] = None
    turns: StrictBool | Names = False
    anchor: str | None = None

    def regions(self) -> Plan:
        """All that is to be measured, or an error that names a mistake in it."""
        lines, zones, rooms, alarms = map(tuple, self._parts())
        ground = Ground(**dict(self.ground)) if self.ground else None
        turns = self.turns if isinstance(self.turns, bool) else tuple(self.turns)
        return Plan(lines, zones, rooms, alarms, ground, turns, self.anchor)

    def _parts(self) -> list[list[Any]]:
        kinds: Any = (Line, self.lines), (Zone, self.zones), (Room, self.rooms), (Alarm, self.alarms)
        return [[kind(name, **dict(section)) for name, section in named.items()] for kind, named in kinds]


class RegionFlags(Regions):
    """Those, and what the command line gives as text."""

    line: Annotated[list[Any], BeforeValidator(_several)] = Field(default_factory=list)
    zone: Annotated[list[Any], BeforeValidator(_several)] = Field(default_factory=list)
    dwell: float | None = Field(default=None, gt=0, strict=True)
    room: Names = Field(default_factory=list)
    alarm: Names = Field(default_factory=list)

    def _parts(self) -> list[list[Any]]:
        lines, zones, rooms, alarms = super()._parts()
        more_lines, more_zones = parse_regions(self.line, self.zone)
        zones += more_zones
        if self.dwell and not zones:
            raise InputError("--dwell is about the time spent in a zone; add a --zone, or leave it out")
        return [
            lines + more_lines,
            [replace(zone, dwell=zone.dwell or self.dwell) for zone in zones],
            rooms + [_room(flag, f"room{number}") for number, flag in enumerate(self.room, 1)],
            alarms + [_alarm(flag, f"alarm{number}") for number, flag in enumerate(self.alarm, 1)],
        ]


def _room(flag: str, default_name: str) -> Room:
    """From "shop=front,back" or "shop=front,back@23:30"."""
    name, rest = split_name(flag, default_name)
    doors, has_reset, reset = rest.partition("@")
    return Room(name, [door.strip() for door in doors.split(",")], reset=reset if has_reset else Room.reset)


def _alarm(flag: str, default_name: str) -> Alarm:
    """From "crowd=zone:hall,over:5,seconds:10"."""
    name, rest = split_name(flag, default_name)
    pairs = [[word.strip() for word in pair.split(":", 1)] for pair in rest.split(",")]
    if any(len(pair) != 2 for pair in pairs) or len({pair[0] for pair in pairs}) < len(pairs):
        raise InputError(f"write --alarm {flag} like crowd=zone:hall,over:5,seconds:10, with each key once")
    try:
        section = validate(AlarmSection, dict(pairs))
    except InputError as error:
        raise InputError(f"alarm {name!r}: {error}") from None
    return Alarm(name, **dict(section))


REGION_KEYS = tuple(RegionFlags.model_fields)
