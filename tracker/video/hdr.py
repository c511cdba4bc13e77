"""HDR and wide colours, mapped to those of a plain screen.

HDR's reference white, 203 cd/m² by BT.2408, becomes nearly white. Brighter things, up to 1,000, are pressed
into what is left, by the curve that FFmpeg's `tonemap` filter calls mobius. Hues stay as they are.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange

from tracker.kernels.pixels.tone import Curve, ToneMap, map_tones
from tracker.video.picture import HLG, PQ
from tracker.video.yuv import BT601, BT709, BT2020, from_bgr, to_bgr

WHITE_NITS, PEAK_NITS = 203, 1000
KNEE = 0.5  # of white. Light below this stays as it is.
_SCREEN_GAMMA, _HLG_GAMMA = 2.4, 1.2
_PQ_AT_PEAK = 0.7518
_DEEP_FORMAT, _TERMS = "yuv420p10le", 6
_DISPLAY_P3 = 12
_WHITE_POINT = 0.3127, 0.3290
_PRIMARIES = {  # x and y of blue, green and red
    BT709: ((0.150, 0.060), (0.300, 0.600), (0.640, 0.330)),
    BT2020: ((0.131, 0.046), (0.170, 0.797), (0.708, 0.292)),
    _DISPLAY_P3: ((0.150, 0.060), (0.265, 0.690), (0.680, 0.320)),
}


def to_bt709(frame: av.VideoFrame, primaries: int, transfer: int) -> av.VideoFrame:
    """The frame in 8-bit yuv420p."""
    matrix = BT601 if frame.format.is_rgb else frame.colorspace
    is_limited = frame.format.name != _DEEP_FORMAT or frame.color_range != ColorRange.JPEG
    if frame.format.name != _DEEP_FORMAT:
        change: dict[str, Any] = {"dst_colorspace": "ITU601"} if frame.format.is_rgb else {}
        frame = frame.reformat(
            format=_DEEP_FORMAT, src_color_range=frame.color_range, dst_color_range=ColorRange.MPEG, **change
        )
    plain = av.VideoFrame(frame.width, frame.height, "yuv420p")
    plain.colorspace, plain.color_range = BT709, ColorRange.MPEG
    tones = _tone_map(primaries, transfer, matrix, is_limited)
    scratch = np.empty((4, frame.width + 1), np.float32)
    map_tones(_whole_rows(frame, np.uint16), tones, frame.width, scratch, _whole_rows(plain, np.uint8))
    return plain


def _whole_rows(frame: av.VideoFrame, dtype: type) -> tuple[np.ndarray, ...]:
    """With their padding, which makes them contiguous."""
    return tuple(np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1) for plane in frame.planes)


@cache
def _tone_map(primaries: int, transfer: int, matrix: int, is_limited: bool) -> ToneMap:
    to_light = {PQ: _pq_light, HLG: _hlg_light}.get(transfer, lambda signal: signal**_SCREEN_GAMMA)
    top = _PQ_AT_PEAK if transfer == PQ else 1
    peak, knee = (PEAK_NITS / WHITE_NITS, KNEE) if transfer in (PQ, HLG) else (1, 1)
    to_xyz = _to_xyz(primaries if primaries in _PRIMARIES else BT2020)
    to_signal = to_bgr(matrix if matrix in (BT709, BT601) else BT2020, is_limited) / [4, 4, 4, 1] / 255 / top
    scene_gamma = _HLG_GAMMA if transfer == HLG else 1
    return ToneMap(
        to_signal=_rows(to_signal),
        light_root=_fitted(lambda signal: np.sqrt(to_light(top * signal) / to_light(top))),
        luminance=_rows(to_xyz)[1],
        gain=_fitted(lambda root: peak * root ** (2 * scene_gamma - 2)),
        gamut=_rows(np.linalg.solve(_to_xyz(BT709), to_xyz)),
        knee=np.float32(knee),
        ease=np.float32((peak - 1) / (peak - knee) / (1 - knee) if peak > 1 else 1e9),
        encoding=_fitted(lambda root: 255 * root ** (2 / _SCREEN_GAMMA)),
        to_yuv=_rows(from_bgr(BT709)),
    )


def _pq_light(signal: np.ndarray | float) -> np.ndarray:
    """As a share of 10,000 cd/m², by BT.2100."""
    root = np.power(signal, 1 / 78.84375)
    return (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _hlg_light(signal: np.ndarray | float) -> np.ndarray:
    """That of the scene, by BT.2100. A screen shows it with more contrast."""
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(np.less(signal, 0.5), np.square(signal) / 3, upper)


def _to_xyz(primaries: int) -> np.ndarray:
    """(3, 3), from the light of blue, green and red."""
    x, y = np.transpose([*_PRIMARIES[primaries], _WHITE_POINT])
    colours = np.array([x, y, 1 - x - y]) / y
    return colours[:, :3] * np.linalg.solve(colours[:, :3], colours[:, 3])


def _fitted(function: Callable[[np.ndarray], np.ndarray]) -> Curve:
    """The polynomial nearest to it between 0 and 1."""
    places = np.sin(np.linspace(0, np.pi / 2, 200)) ** 2  # More at the ends, where a fit strays.
    return tuple(np.polyfit(places, function(places), _TERMS - 1).astype(np.float32))


def _rows(matrix: np.ndarray) -> tuple[Curve, ...]:
    return tuple(map(tuple, matrix.astype(np.float32)))
