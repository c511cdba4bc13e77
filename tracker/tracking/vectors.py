"""Which appearance vectors a tracker goes by in each frame, and whom its embeddings have shown before."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from tracker.boxes.detections import as_detections
from tracker.columns import EMBEDDINGS, SIGNATURES
from tracker.kernels.engine.identities import Gallery, new_gallery
from tracker.kernels.engine.state import NO_VECTORS, Engine
from tracker.kernels.geometry.overlap import POINT, ROTATED
from tracker.tracking.embeddings import as_vectors, checked_embeddings
from tracker.tracking.engines import with_width
from tracker.tracking.signatures import Signatures


class VectorSource:
    """Once there have been embeddings, there is a `gallery`, and colours are not used."""

    def __init__(self, gallery: Gallery | None = None) -> None:
        self.gallery = gallery

    def __call__(
        self, engine: Engine, rows: np.ndarray, image: Any, extras: Mapping[str, Any]
    ) -> tuple[Engine, np.ndarray]:
        """A frame's vectors, and an engine that is ready for them."""
        width, are_embeddings = len(engine.mean_look), EMBEDDINGS in extras
        if are_embeddings:
            vectors = checked_embeddings(extras[EMBEDDINGS], len(rows), width if self.gallery else 0)
        elif self.gallery or engine.shape == POINT or (image is None and SIGNATURES not in extras):
            return engine, NO_VECTORS
        elif image is None:
            vectors = checked_embeddings(extras[SIGNATURES], len(rows), width)
        elif engine.shape == ROTATED:
            vectors = self._signatures(image, as_detections(rows[:, :7], ROTATED).rows)
        else:
            vectors = self._signatures(image, rows[:, :6], engine.settings[0].box_format)
        if len(rows) and not self.gallery and (are_embeddings or vectors.shape[1] != width):
            engine = with_width(engine, vectors.shape[1], are_embeddings)
            self.gallery = new_gallery(vectors.shape[1]) if are_embeddings else None
        return engine, as_vectors(vectors)

    @cached_property
    def _signatures(self) -> Signatures:
        return Signatures()
