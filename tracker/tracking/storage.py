"""Saved trackers: a zip, for its checksum, around one JSON document. Nothing in it is code."""

import json
import zipfile
import zlib
from base64 import b64decode, b64encode
from functools import cache
from typing import IO, Any

import numpy as np

from tracker.errors import InputError
from tracker.kernels.engine.identities import Gallery, new_gallery
from tracker.kernels.engine.state import Engine
from tracker.tracking.embeddings import MAX_WIDTH
from tracker.tracking.engines import lasting_state, new_engine, resized, with_joints
from tracker.tracking.migrations import STEPS
from tracker.tracking.refusals import MAX_TRACKS
from tracker.tracking.rows import MAX_JOINTS, SHAPE_NAMES
from tracker.tracking.settings import pack, resolve

FORMAT_VERSION = len(STEPS) + 1
MEMBER = "tracker.json"
MAX_BYTES = 2**29  # unpacked

State = tuple[dict[str, Any], Engine, Gallery | None]


def write(file: IO[bytes], settings: dict[str, Any], engine: Engine, gallery: Gallery | None) -> None:
    document = {
        "version": FORMAT_VERSION,
        "settings": settings,
        "shape": engine.shape,
        "joints": engine.joints,
    }
    for name, values in _kept_arrays(engine, gallery).items():
        document[name] = _encoded(values)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MEMBER), json.dumps(document))


def read(file: IO[bytes], name: str) -> State:
    try:
        with zipfile.ZipFile(file) as archive:
            if archive.getinfo(MEMBER).file_size > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES:,} bytes")
            with archive.open(MEMBER) as member:
                document = json.loads(member.read(MAX_BYTES), object_hook=_decoded)
        if (version := document["version"]) <= FORMAT_VERSION:
            if version < 1:
                raise ValueError(f"it has format version {version}")
            for migrate in STEPS[version - 1 :]:
                document = migrate(document)
            return _restored(document)
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, LookupError, TypeError, ValueError,
            AttributeError, OverflowError, RuntimeError) as error:  # fmt: skip
        raise InputError(f"{name} is damaged or is not a saved tracker ({error}); start a new one") from None
    raise InputError(
        f"{name} has format version {version!r}, which is newer than this release; upgrade tracker"
    )


def _kept_arrays(engine: Engine, gallery: Gallery | None) -> dict[str, np.ndarray]:
    arrays = lasting_state(engine)
    if gallery:
        count = gallery.totals[0].entries
        arrays |= {
            "gallery": gallery.totals,
            "known": gallery.entries[:count],
            "known_looks": gallery.means[:count],
        }
    return {name: values.reshape(-1) for name, values in arrays.items()}


def _restored(document: dict[str, Any]) -> State:
    """The numbers that kernels use as indices, and those that take memory, are checked first."""
    settings = resolve("default", document["settings"])
    count, width = len(document["tracks"]["id"]), len(document["mean_look"])
    if document["scene"]["tracks"][0] != count or count > MAX_TRACKS or document["scene"]["entries"][0] < 0:
        raise ValueError("its number of tracks or of entries is wrong")
    if width > MAX_WIDTH or len(document["looks"]) != count * width:
        raise ValueError("its appearance vectors have the wrong size")
    shape, joints = document["shape"], document["joints"]
    if (
        shape not in SHAPE_NAMES
        or not 0 <= joints <= MAX_JOINTS
        or (joints and len(document["poses"]["x"]) != count * joints)
    ):
        raise ValueError("its shape or its number of keypoints is wrong")
    engine = with_joints(resized(new_engine(pack(settings), shape, width=width), count, 0, 0), joints)
    engine.scene[0].tracks = count
    gallery = new_gallery(width) if "gallery" in document else None
    if gallery:
        gallery.totals[0].entries = known = len(document["known"]["id"])
        if document["gallery"]["entries"][0] != known:
            raise ValueError("its number of known objects is wrong")
    for name, kept in _kept_arrays(engine, gallery).items():
        for field in kept.dtype.names or ():
            values = np.array(document[name][field], kept[field].dtype).reshape(kept[field].shape)
            kept[field] = np.asarray_chkfinite(values)
        if not kept.dtype.names:
            kept[:] = np.asarray_chkfinite(document[name]).reshape(kept.shape)
    return settings, engine, gallery


def _encoded(values: np.ndarray) -> dict[str, Any]:
    """As bytes, since writing numbers as text takes five times as long."""
    return {"dtype": _description(values.dtype), "base64": b64encode(values.tobytes()).decode()}


@cache
def _description(dtype: np.dtype) -> Any:
    return np.lib.format.dtype_to_descr(dtype)


def _decoded(part: dict[str, Any]) -> Any:
    """An encoded array, or its columns by name if it has records. Other parts stay as they are."""
    if "base64" not in part:
        return part
    values = np.frombuffer(b64decode(part["base64"]), np.lib.format.descr_to_dtype(part["dtype"]))
    columns = {name: values[name] for name in values.dtype.names or ()}
    if any(column.dtype.kind not in "if" for column in columns.values() or [values]):
        raise ValueError("an array does not hold numbers")
    return columns or values
