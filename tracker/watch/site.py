"""The site file: cameras, and where their events go."""

import os
import re
from ipaddress import ip_address
from typing import Annotated, Any, Self
from urllib.parse import quote

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from tracker.config import NAMED, File, Name, Section, beside_if_there, read_yaml, validate
from tracker.errors import InputError
from tracker.files import StrPath, check_distinct
from tracker.settings import Settings
from tracker.watch.blindness import Cause
from tracker.watch.clips.settings import ClipsSection
from tracker.watch.publish.settings import Publish

MAX_CAMERAS = 256
SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class CameraSection(Settings):
    source: SecretStr
    timeout: float = Field(default=5, gt=0, le=3600)
    loop: bool = False
    verify: bool = True
    rest: bool = True
    blind_after: dict[Cause, Annotated[float, Field(gt=0, allow_inf_nan=True)]] = Field(default_factory=dict)

    @field_validator("source")
    @classmethod
    def _locate(cls, source: SecretStr, info: ValidationInfo) -> SecretStr:
        return SecretStr(beside_if_there(source.get_secret_value(), source.get_secret_value(), info))


class Retention(Section):
    days: float = Field(default=30, gt=0)
    megabytes: float = Field(default=2000, gt=0)


class Web(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8080, ge=0, le=65535)
    token: SecretStr | None = None
    view_token: SecretStr | None = None  # For those who may look, but change nothing.

    @model_validator(mode="after")
    def _check_token(self) -> Self:
        if self.token is None and not is_loopback(self.host):
            raise InputError("other machines could see the cameras at this host; add `token: ${VARIABLE}`")
        if self.view_token is not None and self.token in (None, self.view_token):
            raise InputError("`view_token` would guard nothing; add a `token` that differs from it")
        if any(each is not None and len(each) < SHORTEST_TOKEN for each in (self.token, self.view_token)):
            raise InputError(f"the token is easy to guess; use at least {SHORTEST_TOKEN} random characters")
        return self


class Site(Section):
    cameras: Annotated[dict[Name, CameraSection], NAMED] = Field(min_length=1, max_length=MAX_CAMERAS)
    store: File = Field(default="events.db", validate_default=True)
    stills: bool = False
    clips: ClipsSection = None
    retention: Retention = Retention()
    publish: Publish = Publish()
    web: Web = Web()

    @model_validator(mode="after")
    def _check_clips(self) -> Self:
        if self.clips:
            self.clips.check(self.cameras)
        return self


def load_site(path: StrPath) -> Site:
    return parse_site(read_yaml(path), path)


def parse_site(content: dict[str, Any], path: StrPath) -> Site:
    """A site file's `${VARIABLES}` are filled in, and its paths start from its own folder."""
    site = validate(Site, _expand(content, path), path)
    sources = filter(os.path.isfile, (camera.source.get_secret_value() for camera in site.cameras.values()))
    check_distinct([path, *sources], [site.store, site.publish.file])
    return site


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
