"""Image files and the pages of TIFFs, of any depth, as 8-bit BGR. None stands for one that is damaged."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from math import ceil, log2
from pathlib import Path

import av
import cv2
import numpy as np

from tracker.errors import InputError
from tracker.video.decoders import check_size
from tracker.video.frame_index import open_container
from tracker.video.threads import in_parallel

_AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
_SAMPLES = 8
_HEADER_BYTES = 4096
_STRIP_STARTS, _STRIP_SIZES, _SMALLER_COPIES = 273, 279, 330  # tags of a TIFF's page
_ORIENTATION, _FIRST_SIDEWAYS = 274, 5  # a tag of Exif
_CHUNK_BYTES = 64 << 20  # OpenCV finds a page by passing all before it, so many are read at once.

Images = Iterator[np.ndarray | None]


def read_images(files: Sequence[Path]) -> Images:
    return _as_bgr_bytes(in_parallel(_read_file, files), len(files), lambda index: _read_file(files[index]))


def read_pages(file: Path, count: int) -> Images:
    return _as_bgr_bytes(_each_page(file, count), count, lambda page: next(iter(_pages(file, page, 1)), None))


def stack_length(file: Path) -> int:
    """The number of pages of a TIFF that holds several frames, or else 0. A thumbnail is no frame."""
    if file.suffix.lower() not in (".tif", ".tiff") or not str(file).isprintable():
        return 0
    whole = cv2.imcount(str(file))
    if (count := max(whole + _goes_on_after(file, whole), _declared_length(file))) < 2:
        return 0
    _check_header(file)
    return count if count > 2 or len({page.shape for page in _pages(file, 0, 2)}) == 1 else 0


def image_size(file: Path) -> tuple[int, int] | None:
    """Upright, from the header alone. None if that is damaged."""
    from PIL import JpegImagePlugin, PngImagePlugin, WebPImagePlugin  # Slow to load.

    # Pillow has many kinds of error for a file of another kind. `Image.open` would warn of a large one.
    with suppress(Exception), JpegImagePlugin.JpegImageFile(file) as jpeg:
        return jpeg.size[::-1] if jpeg.getexif().get(_ORIENTATION, 1) >= _FIRST_SIDEWAYS else jpeg.size
    for kind in (PngImagePlugin.PngImageFile, WebPImagePlugin.WebPImageFile):  # FFmpeg would decode these.
        with suppress(Exception), kind(file) as header:
            return header.size
    with suppress(OSError, av.FFmpegError), open_container(file) as container:
        for codec in filter(None, (stream.codec_context for stream in container.streams.video)):
            return (codec.width, codec.height) if codec.width and codec.height else None
    return None


def _goes_on_after(file: Path, pages: int) -> bool:
    """Whether the last whole page points to another, or has room for one after it, its pointer being lost."""
    from PIL import TiffImagePlugin  # Slow to load.

    # Pillow has many kinds of error for a damaged file, and for kinds of pixel that it lacks.
    with suppress(Exception), TiffImagePlugin.TiffImageFile(file) as tiff:
        notes = sum(len(value) for value in tiff.tag_v2.values() if isinstance(value, str | bytes))
        tiff.seek(pages - 1)
        if tiff.tag_v2.next:
            return True
        if pages > 1 and _SMALLER_COPIES not in tiff.tag_v2:
            starts, sizes = tiff.tag_v2[_STRIP_STARTS], tiff.tag_v2[_STRIP_SIZES]
            end = max(tiff.tag_v2.offset, starts[-1] + sizes[-1])
            return file.stat().st_size - end > notes + max(sum(sizes), _HEADER_BYTES)
    return False


def _declared_length(file: Path) -> int:
    """What ImageJ wrote in the header. Its stacks list one page if they are cut short, or over 4 GB."""
    with suppress(OSError), file.open("rb") as data:
        if declared := re.search(rb"ImageJ=.*\nimages=(\d{1,6})\n", data.read(_HEADER_BYTES)):
            return int(declared[1])
    return 0


def _as_bgr_bytes(images: Images, count: int, read: Callable[[int], np.ndarray | None]) -> Images:
    """Cameras store 10, 12 or 14 bits in 16, and few files say so.

    Samples from start to end decide one scale for all, since a scale for each image would flicker.
    """
    gain = 0.0
    for image in images:
        if image is not None and image.dtype != np.uint8:
            gain = gain or _gain([image, *map(read, range(count - 1, 0, -ceil(count / _SAMPLES)))])
            image = cv2.convertScaleAbs(np.fmax(image, 0, dtype=np.float32), alpha=gain)
        yield cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image is not None and image.ndim == 2 else image


def _gain(samples: Iterable[np.ndarray | None]) -> float:
    """What brings the least even number of bits that holds them to eight. Floats may run from 0 to 1."""
    deep = [image for image in samples if image is not None and image.dtype != np.uint8]
    brightest = max(float(image.max(initial=0, where=np.isfinite(image))) for image in deep)
    if deep[0].dtype.kind == "f" and brightest < 2:
        return 255
    bits = max(8, 2 * ceil(log2(brightest + 1) / 2))
    return 255 / (2**bits - 1)


def _read_file(file: Path) -> np.ndarray | None:
    _check_header(file)
    if length := stack_length(file):
        raise InputError(f"{file} holds {length} frames; give that file by itself, not its folder")
    try:
        return cv2.imdecode(np.fromfile(file, np.uint8), _AS_STORED)
    except (OSError, cv2.error):
        return None


def _check_header(file: Path) -> None:
    """A small file can unpack to gigabytes."""
    if size := image_size(file):
        check_size(*size, file)


def _each_page(file: Path, count: int) -> Images:
    done, at_once = 0, 1
    while done < count:
        pages = _pages(file, done, at_once)
        yield from pages
        if not pages:
            yield None
        done += len(pages) or 1
        at_once = max(1, _CHUNK_BYTES // pages[-1].nbytes) if pages else 1


def _pages(file: Path, first: int, count: int) -> Sequence[np.ndarray]:
    """Those before the first that is damaged."""
    try:
        return cv2.imreadmulti(str(file), first, count, flags=_AS_STORED)[1]
    except cv2.error:
        return []
