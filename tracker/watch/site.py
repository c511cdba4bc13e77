"""The site file: cameras, and where their events go."""

import os
import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from tracker.analytics import Line, Zone
from tracker.config import Section, read_yaml, validate
from tracker.errors import InputError
from tracker.files import StrPath, check_distinct
from tracker.watch.json_lines import STDOUT

MAX_CAMERAS = 256
SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _check_name(name: str) -> str:
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise InputError("a name must be 1 to 100 printable characters")
    return name


def _check_file(path: str) -> str:
    if "://" in path:  # It would become a folder, and a line in the log, with any password in it.
        raise InputError("give a file's path, not a URL")
    return path


def _url_of(*schemes: str) -> AfterValidator:
    def check(url: SecretStr) -> SecretStr:
        try:
            parts = urlsplit(url.get_secret_value())
            if parts.scheme in schemes and parts.hostname and parts.port != 0:
                return url
        except ValueError:  # Its message quotes the URL.
            pass
        raise InputError(f"write a URL such as {schemes[0]}://HOST, with any password as ${{VARIABLE}}")

    return AfterValidator(check)


def _check_named(entries: Any) -> Any:
    if isinstance(entries, list):
        raise InputError("write each entry under its name, as `name: ...`, not as a list")
    return entries


_NAMED = BeforeValidator(_check_named)
Name = Annotated[str, AfterValidator(_check_name)]
File = Annotated[str, AfterValidator(_check_file)]


class LineSection(Section):
    points: Any


class ZoneSection(LineSection):
    dwell: float | None = None


_BARE_POINTS = BeforeValidator(lambda value: value if isinstance(value, dict) else {"points": value})


class CameraSection(Section):
    source: SecretStr
    detector: str = "motion"
    classes: str | list[str] | None = None
    detect_every: int = Field(default=1, ge=1)
    timeout: float = Field(default=5, gt=0, le=3600)
    loop: bool = False
    verify: bool = True
    tracker: dict[str, Any] = Field(default_factory=dict)
    lines: Annotated[dict[Name, Annotated[LineSection, _BARE_POINTS]], _NAMED] = Field(default_factory=dict)
    zones: Annotated[dict[Name, Annotated[ZoneSection, _BARE_POINTS]], _NAMED] = Field(default_factory=dict)

    def regions(self) -> tuple[list[Line], list[Zone]]:
        return (
            [Line(name, line.points) for name, line in self.lines.items()],
            [Zone(name, zone.points, zone.dwell) for name, zone in self.zones.items()],
        )


class Retention(Section):
    days: float = Field(default=30, gt=0)
    megabytes: float = Field(default=2000, gt=0)


class Mqtt(Section):
    url: Annotated[SecretStr, _url_of("mqtt", "mqtts")]
    topic: Name = "tracker"

    @model_validator(mode="after")
    def _check_topic(self) -> Self:
        if re.search(r"^\$|[+#]", self.topic):
            raise InputError("a topic cannot hold + or #, or start with $; choose another")
        return self


class Webhook(Section):
    url: Annotated[SecretStr, _url_of("https", "http")]
    headers: dict[str, SecretStr] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_headers(self) -> Self:
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w-]+:[ -~]*", f"{name}:{value.get_secret_value()}", re.ASCII):
                raise InputError(f"the header {name!r} must be one line of ASCII text")
        return self


class Publish(Section):
    jsonl: File | None = STDOUT
    mqtt: Mqtt | None = None
    webhook: Webhook | None = None


class Web(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8080, ge=0, le=65535)
    token: SecretStr | None = None

    @model_validator(mode="after")
    def _check_token(self) -> Self:
        if self.token is None and not is_loopback(self.host):
            raise InputError("other machines could see the cameras at this host; add `token: ${VARIABLE}`")
        if self.token is not None and len(self.token) < SHORTEST_TOKEN:
            raise InputError(f"the token is easy to guess; use at least {SHORTEST_TOKEN} random characters")
        return self


class Site(Section):
    cameras: Annotated[dict[Name, CameraSection], _NAMED] = Field(min_length=1, max_length=MAX_CAMERAS)
    store: File = "events.db"
    stills: bool = False
    retention: Retention = Retention()
    publish: Publish = Publish()
    web: Web = Web()


def load_site(path: StrPath) -> Site:
    """Read a site file. Its `${VARIABLES}` are filled in, and its paths start from its own folder."""
    site = validate(Site, _expand(read_yaml(path), path), path)
    folder = Path(path).parent
    store, jsonl = str(folder / Path(site.store).expanduser()), site.publish.jsonl
    if jsonl not in (None, STDOUT):
        jsonl = str(folder / Path(str(jsonl)).expanduser())
    cameras = {name: _locate_files(camera, folder) for name, camera in site.cameras.items()}
    sources = filter(os.path.isfile, (camera.source.get_secret_value() for camera in cameras.values()))
    check_distinct([path, *sources], [store, jsonl])
    publish = site.publish.model_copy(update={"jsonl": jsonl})
    return site.model_copy(update={"store": store, "publish": publish, "cameras": cameras})


def _locate_files(camera: CameraSection, folder: Path) -> CameraSection:
    def locate(value: str, file: str) -> str:
        is_there = Path(file).suffix and os.path.exists(folder / file)  # noqa: PTH110  (It never raises.)
        return str(folder / value) if is_there else value

    source = camera.source.get_secret_value()
    detector = locate(camera.detector, camera.detector.rsplit(":", 1)[0])
    return camera.model_copy(update={"source": SecretStr(locate(source, source)), "detector": detector})


def _expand(value: Any, path: StrPath) -> Any:
    """Variables are filled in after parsing, so that nothing in one is read as YAML."""
    if isinstance(value, dict):
        if any("://" in str(key) for key in value):  # Later messages, the page and the store quote keys.
            raise InputError(f"{path} has a URL in place of a key; write `source: URL`, with the space")
        # A key whose entries are all commented out has no value, and keeps its default.
        return {key: _expand(item, path) for key, item in value.items() if item is not None or key == "jsonl"}
    if isinstance(value, list):
        return [_expand(item, path) for item in value]
    return _fill_variables(value, path) if isinstance(value, str) else value


def _fill_variables(text: str, path: StrPath) -> str:
    # Left as it is, a shell's spelling would become the password or the token itself.
    if re.search(r"\$\{(?!\w+\})|(^|[ :=])\$[A-Z][A-Z0-9_]+($|[@&])", text):
        raise InputError(f"{path} has a variable in another form; write it as ${{NAME}}, with no default")
    credentials = re.match(r"\w+://[^/]*@", text)

    def fill(variable: re.Match[str]) -> str:
        if (value := os.environ.get(variable[1])) is None:
            raise InputError(f"{path} uses the variable {variable[1]}, which is not set; export it first")
        in_credentials = credentials and variable.end() < credentials.end()
        in_query = re.fullmatch(r"(\w+://|\$\{).*\?.*=", text[: variable.start()])
        return quote(value, safe=":") if in_credentials or in_query else value

    return re.sub(r"\$\{(\w+)\}", fill, text)
