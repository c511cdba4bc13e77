"""YAML files to checked settings."""

import os
import re
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from tracker.errors import InputError, unknown
from tracker.files import STDOUT, StrPath

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000

# With a user or a query, either of which may be secret. In a path, its two slashes have become one.
_SECRET_URL = re.compile(r"[A-Za-z][\w+]+:/(.*@|\S*\?)\S*")
# What PyYAML quotes from a file, but for the names of its tokens.
_QUOTED = re.compile(r"""(, but found)? ("[^"]*"|'(?![,:\]}]'|<[a-z ]+>')(\\.|[^'])*')""")
_QUOTE_IT = "put quotes round a value that starts with one of * & ! @ % or holds one of , { } [ ]"

Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """A mapping in a settings file. An unknown key is an error that suggests the right one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        known, checked = cls.known_keys(), {}
        for key, value in data.items():
            name = str(key).replace("-", "_")  # As in the flags.
            if name not in known and ":" in name:  # What follows the colon is a value.
                raise InputError("a key holds a colon; write `key: value`, with the space")
            if name not in known:
                raise unknown("key", key, known)
            if name in checked:
                raise InputError(f"{key} is given twice; remove one")
            checked[name] = value
        return checked


def _check_name(name: str) -> str:
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise InputError("a name must be 1 to 100 printable characters")
    return name


def _check_named(entries: Any) -> Any:
    if isinstance(entries, list):
        raise InputError("write each entry under its name, as `name: ...`, not as a list")
    return entries


def beside(path: StrPath, info: ValidationInfo) -> str:
    """A path in a settings file starts from that file's folder."""
    if info.context is None or str(path) == STDOUT:
        return str(path)
    return str(info.context / os.path.expanduser(path))  # noqa: PTH111  Path's version can raise.


def beside_if_there(value: str, file: str, info: ValidationInfo) -> str:
    """For a value that may be a name or a URL instead. If it is a path, it starts with `file`."""
    is_there = Path(file).suffix and os.path.exists(beside(file, info))  # noqa: PTH110  It never raises.
    return beside(value, info) if is_there else value


def _check_file(path: str) -> str:
    if "://" in path:  # It would become a folder, and a line in the log, with any password in it.
        raise InputError("give a file's path, not a URL")
    if "\0" in path:
        raise InputError("a path cannot hold a null character; check its backslashes")
    return path


NAMED = BeforeValidator(_check_named)
Name = Annotated[str, AfterValidator(_check_name)]
File = Annotated[str, AfterValidator(_check_file), AfterValidator(beside)]
FilePath = Annotated[Path, AfterValidator(lambda path, info: Path(beside(path, info)))]


def validate(model: type[Model], data: object, source: StrPath | None = None) -> Model:
    """`data` as a `model`, or an error that names its first fault. No value is quoted: it may be secret."""
    try:
        checked = model.model_validate(data, context=None if source is None else Path(source).parent)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        cause = "this key is required" if fault["type"] == "missing" else fault["msg"]
        raise _fault_at(source, fault["loc"], cause.removeprefix("Value error, ")) from None
    for place, text in _plain_texts(checked):
        if _SECRET_URL.search(text):  # Whatever then fails to use it would quote it.
            cure = "use `tracker live` for a stream" if place == ("video",) else "give a name or a local file"
            raise _fault_at(source, place, f"this takes no URL; {cure}")
    return checked


def _fault_at(source: StrPath | None, place: tuple[object, ...], cause: str) -> InputError:
    parts = source, ".".join(map(str, place)), cause
    return InputError(": ".join(_SECRET_URL.sub("(a URL)", str(part)) for part in parts if part))


def _plain_texts(value: object, place: tuple[object, ...] = ()) -> Iterator[tuple[tuple[object, ...], str]]:
    """Every text and path in some settings that is not held as a secret, with the keys that lead to it."""
    if isinstance(value, str | Path):
        yield place, str(value)
    elif isinstance(value, BaseModel | dict):
        for key, item in dict(value).items():
            yield place, str(key)
            yield from _plain_texts(item, (*place, key))
    elif isinstance(value, list):
        for item in value:
            yield from _plain_texts(item, place)


def read_yaml(path: StrPath) -> dict[str, Any]:
    """The mapping in a YAML file, within limits on size and nesting."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for settings; check the path")
    try:
        _check_extent(content, path)
        data = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {_explain(error, content, line)}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not text; save it as UTF-8") from None
    if not isinstance(data, dict | None):
        raise InputError(f"{path} holds no settings; write them as lines of `key: value`")
    return data or {}


def _explain(error: yaml.MarkedYAMLError, content: bytes, line: int) -> str:
    """The cause and the cure, without a word from the file: a secret may have been read as YAML's own."""
    problem = str(error.problem)
    if isinstance(error, _OwnError):
        return problem
    cause = _QUOTED.sub("", problem)
    # A space that only looks like one cannot be seen, and may show as a fault on the next line.
    nearby = b"".join(content.splitlines()[max(line - 2, 0) : line])
    for name, mark in ("tab", "\t"), ("no-break space", "\xa0"):
        if mark.encode() in nearby:
            return f"{cause}; use plain spaces for the {name} there or just above"
    return f"{cause}; {'correct the YAML there' if cause == problem else _QUOTE_IT}"


class _OwnError(yaml.MarkedYAMLError):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(problem=problem, problem_mark=node.start_mark)


class _Loader(yaml.SafeLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag.endswith((":int", ":float")) and ":" in node.value:
            return node.value  # YAML 1.1 would read 23:30 as a number in base 60.
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # As from the date 2026-02-30.
            raise _OwnError(node, "unreadable value; correct it, or put quotes round it") from None

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        """A secret that starts with & would be read as the anchor of nothing, and so be left out."""
        node = super().compose_scalar_node(anchor)
        if anchor and not node.value and not node.style:
            raise _OwnError(node, f"found an anchor without a value; {_QUOTE_IT}")
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Refuse a repeated key, where YAML would silently drop the first."""
        node = super().compose_mapping_node(anchor)
        seen: set[Hashable] = set()
        for key, value in node.value:
            # Such a key is likely a value, or what follows a comma in one, and later errors would quote it.
            between = key.end_mark.buffer[key.end_mark.pointer : value.start_mark.pointer]
            is_absent = value.start_mark.pointer == value.end_mark.pointer
            if node.flow_style and is_absent and not between.strip():
                raise _OwnError(
                    key, f"found no `key: value`, as in `source: URL`, with the space; {_QUOTE_IT}"
                )
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    name = "a key" if ":" in key.value else repr(key.value)
                    raise _OwnError(key, f"{name} is given twice; remove one")
                seen.add(key.value)
        return node


# PyYAML follows YAML 1.1, in which 1e-3 is text.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), None)


def _check_extent(content: bytes, path: StrPath) -> None:
    """Measure a document, with its aliases expanded, before anything is built from it."""
    total = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if total > MAX_VALUES or len(open_collections) > MAX_DEPTH:
            raise InputError(
                f"{path} is over the limit of {MAX_VALUES:,} values, nested {MAX_DEPTH} deep; simplify it"
            )
