"""The best peer on each real set, from boxes alone. Run: python benchmarks/survey.py [DATA [SET...]]

It needs boxmot and ultralytics, which are AGPL and not among our extras. It runs for a quarter of an hour.
"""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import boxmot
import footage
import numpy as np
from footage import Clip, pooled
from peers import PEERS, Contender
from shapes import NO_PIXELS
from timing import print_table
from ultralytics.engine.results import Boxes
from ultralytics.trackers.track import TRACKER_MAP
from ultralytics.utils import YAML
from ultralytics.utils.checks import check_yaml

IMAGE = np.zeros((1080, 1920, 3), np.uint8)
BOXMOT = {
    "ByteTrack": lambda fps: {"frame_rate": round(fps)},
    "OcSort": lambda fps: {},
    "SFSORT": lambda fps: {},
    "BotSort": lambda fps: {"frame_rate": round(fps), **NO_PIXELS},
    "BoostTrack": lambda fps: NO_PIXELS,
    "OccluBoost": lambda fps: NO_PIXELS,
    "HybridSort": lambda fps: {"use_embeddings": False, "cmc_method": None},
}


def with_class(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows, np.zeros(len(rows))])


def of_boxmot(name: str) -> Contender:
    def new(fps: float) -> SimpleNamespace:
        peer = getattr(boxmot, name)(**BOXMOT[name](fps))
        return SimpleNamespace(update=lambda rows: peer.update(rows, IMAGE))

    return Contender(new, with_class, np.asarray)


def of_ultralytics(name: str) -> Contender:
    settings = SimpleNamespace(**YAML.load(check_yaml(f"{name}.yaml")) | {"gmc_method": "none"})
    return Contender(
        lambda fps: TRACKER_MAP[name](settings),
        lambda rows: Boxes(with_class(rows), IMAGE.shape[:2]),
        np.asarray,
    )


ALL_PEERS = {
    **PEERS,
    **{f"boxmot {name}": of_boxmot(name) for name in BOXMOT},
    **{f"Ultralytics {name}": of_ultralytics(name) for name in ("botsort", "tracktrack")},
}


def hota(clips: list[Clip], peer: str) -> float:
    return pooled(clips, lambda clip: ALL_PEERS[peer].track(clip)[0]).hota


def rows(sets: dict[str, list[Clip]], names: list[str]) -> Iterator[list[str]]:
    for name in names:
        scores = sorted(((hota(sets[name], peer), peer) for peer in ALL_PEERS), reverse=True)
        yield [name, *(f"{score:.1f}, {peer}" for score, peer in scores[:2])]


if __name__ == "__main__":
    logging.disable()
    loaded = footage.load(
        Path(sys.argv[1] if len(sys.argv) > 1 else "../shared") / "data", footage.REPORTING_SEED
    )
    print_table(
        "HOTA of the peers", ["Set", "Best", "Second"], rows(loaded, sys.argv[2:] or list(footage.REAL))
    )
