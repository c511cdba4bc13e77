"""Tables and their extras in .npz files, without pickles."""

import hashlib
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from tracker.columns import MASKS
from tracker.data import DetectionTable, TrackTable
from tracker.files import replacing
from tracker.masks import Mask

DAMAGED = (
    *(OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, SyntaxError, TokenError),
)
_MASK_BITS = "mask bits"


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        np.savez(draft, **arrays, contents=_contents(arrays))


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """Raises one of `DAMAGED`."""
    with path.open("rb") as file, np.load(file) as saved:
        arrays = dict(saved)
    if arrays.pop("contents") != _contents(arrays):
        raise ValueError(f"{path} is damaged")
    return arrays


def _contents(arrays: Mapping[str, Any]) -> str:
    """A zip's checksums miss an array that is lost from its list, or that is read only in part."""
    return repr([(name, np.shape(values), np.asarray(values).dtype) for name, values in arrays.items()])


def digest(table: DetectionTable | TrackTable) -> str:
    whole = hashlib.sha256()
    for values in table.rows, *packed("", table.extras).values():
        whole.update(np.ascontiguousarray(values).data)
    return whole.hexdigest()


def packed(group: str, extras: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Plain arrays, named after `group`. Objects other than masks, which no export holds, are left out."""
    arrays = {name: values for name, values in extras.items() if not values.dtype.hasobject}
    if MASKS in extras:
        masks = [mask or Mask() for mask in extras[MASKS]]
        places = [(*mask.origin, *mask.size, len(mask.bits)) for mask in masks]
        arrays[MASKS] = np.array(places, int).reshape(-1, 5)
        arrays[_MASK_BITS] = np.frombuffer(b"".join(mask.bits for mask in masks), np.uint8)
    return {f"{group}.{name}": values for name, values in arrays.items()}


def unpacked(group: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    prefix = f"{group}."
    extras = {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}
    if MASKS in extras:
        places, bits = extras[MASKS], extras.pop(_MASK_BITS).tobytes()
        masks = (
            Mask((x, y), (width, height), bits[end - length : end])
            for (x, y, width, height, length), end in zip(places.tolist(), places[:, 4].cumsum(), strict=True)
        )
        extras[MASKS] = np.fromiter(masks, object, len(places))
    return extras
