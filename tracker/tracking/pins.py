"""Engines as the kernels take them."""

from collections.abc import Callable
from functools import cache

from tracker.kernels.engine.state import Engine
from tracker.kernels.pinning import pinner
from tracker.tracking.engines import new_engine, with_joints
from tracker.tracking.settings import pack, resolve


def pinned(engine: Engine) -> Engine:
    return _pinner(engine.shape, bool(engine.poses))(engine)


def example_engine(shape: str, has_poses: bool) -> Engine:
    """One of each type that kernels are compiled for."""
    return with_joints(new_engine(pack(resolve("default", {})), shape), int(has_poses))


@cache
def _pinner(shape: str, has_poses: bool) -> Callable[[Engine], Engine]:
    return pinner(example_engine(shape, has_poses))
