"""Tone mapping. Each curve is a polynomial, since tables and powers would stop the loop from vectorising."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from tracker.kernels.compiler import inlined, kernel, reordered

Curve = tuple[f32, ...]  # the factors of a polynomial, from the highest power, or a row of a matrix
Colour = tuple[f32, f32, f32]


class ToneMap(NamedTuple):
    """The steps in order. Colours are blue, green and red, and the screen's brightest light is 1."""

    to_signal: tuple[Curve, ...]  # (3, 4) from Y, U, V and a 1 to signals from 0 to 1
    light_root: Curve  # from a signal to the root of its light
    luminance: Curve  # (3,)
    gain: Curve  # from the root of the luminance to a factor for the light
    gamut: tuple[Curve, ...]  # (3, 3) to the screen's primaries
    knee: f32
    ease: f32  # Light that is x over the knee ends up x / (1 + ease * x) over it.
    encoding: Curve  # from the root of the light to a byte
    to_yuv: tuple[Curve, ...]  # (3, 4)


@kernel
def map_tones(
    source: tuple[np.ndarray, ...],
    tones: ToneMap,
    width: int,
    scratch: np.ndarray,
    out: tuple[np.ndarray, ...],
) -> None:
    """Planes of 4:2:0 with padded rows, from 10 bits to 8. `scratch` is (4, width + 1)."""
    height, pairs = len(source[0]), (width + 1) // 2
    for pair_row in range(len(source[1])):
        for chroma in range(2):
            stored, spread, total = source[1 + chroma][pair_row], scratch[chroma], scratch[2 + chroma]
            for x in range(pairs):
                spread[2 * x] = spread[2 * x + 1] = stored[x]
                total[2 * x] = total[2 * x + 1] = 0
        for row in range(2 * pair_row, 2 * pair_row + 2):
            _map_row(source[0][min(row, height - 1)], tones, scratch, out[0][min(row, height - 1), :width])
        for chroma in range(2):
            total, mapped = scratch[2 + chroma], out[1 + chroma][pair_row]
            total[width] = total[width - 1]
            for x in range(pairs):
                mapped[x] = np.int32((total[2 * x] + total[2 * x + 1]) * f32(0.25) + f32(0.5))


@reordered
def _map_row(luma: np.ndarray, tones: ToneMap, scratch: np.ndarray, out: np.ndarray) -> None:
    """Reads U and V from the first two rows of `scratch`, and adds the new ones to the other two."""
    for x in range(len(out)):
        y, u, v = _moved(tones.to_yuv, _on_screen(tones, (f32(luma[x]), scratch[0, x], scratch[1, x])))
        out[x] = np.int32(y + f32(0.5))
        scratch[2, x] += u
        scratch[3, x] += v


@inlined
def _on_screen(tones: ToneMap, yuv: Colour) -> Colour:
    blue, green, red = _moved(tones.to_signal, yuv)
    light = _light(tones, blue), _light(tones, green), _light(tones, red)
    gain = _at(tones.gain, np.sqrt(_dot(tones.luminance, light)))
    blue, green, red = _dot(tones.gamut[0], light), _dot(tones.gamut[1], light), _dot(tones.gamut[2], light)
    brightest = gain * max(max(blue, green), max(red, f32(1e-9)))
    excess = max(brightest - tones.knee, f32(0))
    pressed = min(brightest - excess + excess / (f32(1) + tones.ease * excess), f32(1))
    gain *= pressed / brightest
    return _encoded(tones, gain * blue), _encoded(tones, gain * green), _encoded(tones, gain * red)


@inlined
def _light(tones: ToneMap, signal: f32) -> f32:
    root = _at(tones.light_root, min(max(signal, f32(0)), f32(1)))
    return root * root


@inlined
def _encoded(tones: ToneMap, light: f32) -> f32:
    return _at(tones.encoding, np.sqrt(max(light, f32(0))))


@inlined
def _at(curve: Curve, x: f32) -> f32:
    return ((((curve[0] * x + curve[1]) * x + curve[2]) * x + curve[3]) * x + curve[4]) * x + curve[5]


@inlined
def _dot(row: Curve, colour: Colour) -> f32:
    return row[0] * colour[0] + row[1] * colour[1] + row[2] * colour[2]


@inlined
def _moved(matrix: tuple[Curve, ...], colour: Colour) -> Colour:
    first, second, third = matrix
    return _dot(first, colour) + first[3], _dot(second, colour) + second[3], _dot(third, colour) + third[3]
