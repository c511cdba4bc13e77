"""Brings a model of the scene to the exposure of a new image."""

import cv2
import numpy as np

SAMPLE = np.s_[::13, ::13]
_BANDS = 8
_BENT_LEVELS = 6
_PEDESTAL = 4.0  # Keeps the ratio of two near-black pixels finite.


def follow_exposure(scene: np.ndarray, image: np.ndarray, objects: np.ndarray) -> None:
    """Change the float `scene` in place, judging by pixels outside the mask `objects`."""
    is_free = objects[SAMPLE] == 0
    before, now = scene[SAMPLE][is_free], image[SAMPLE][is_free]
    if len(now) < 4 * _BANDS:
        return
    gains = middle((now + _PEDESTAL) / (before + _PEDESTAL)).astype(np.float32)
    scene *= np.tile(gains, (scene.shape[1], 1))
    # Cameras also change their tone curve, which shows as an error that depends on brightness.
    levels, errors = (before * gains).ravel(), (now - before * gains).ravel()
    bands = levels.argsort()[: len(levels) // _BANDS * _BANDS].reshape(_BANDS, -1).T
    band_errors = middle(errors[bands])
    if abs(band_errors).max() > _BENT_LEVELS + 2 * middle(abs(errors[bands] - band_errors)).max():
        curve = np.interp(np.arange(256), levels[bands[len(bands) // 2]], band_errors)
        scene += cv2.LUT(cv2.convertScaleAbs(scene), curve.astype(np.float32))
        np.maximum(scene, 0, out=scene)


def middle(values: np.ndarray) -> np.ndarray:
    """The median along the first axis, without `np.median`'s overhead."""
    return np.partition(values, len(values) // 2, axis=0)[len(values) // 2]
