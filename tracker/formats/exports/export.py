"""What every reader of an export gives, and the checks that they share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, NamedTuple

import msgspec

from tracker.data import TrackTable
from tracker.errors import InputError
from tracker.limits import MAX_COORDINATE, MAX_FRAME

Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_FRAME)]


class Export(NamedTuple):
    """One clip's tracks as read from a file: in order of frames from 0, with class numbers that are ours."""

    tracks: TrackTable
    class_names: dict[int, str]
    has_skeletons: bool = False  # Each box is then the one round a skeleton's keypoints.


@contextmanager
def decoding(name: str, expected: str) -> Iterator[None]:
    """Gives a failure of msgspec as one line."""
    try:
        yield
    except (msgspec.MsgspecError, ValueError, RecursionError, AttributeError) as error:
        raise InputError(f"{name} is not {expected}: {str(error)[:200]}; mend or export it again") from error


def by_name(names: Sequence[str], clips: Sequence[Export], file: str) -> dict[str, Export]:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{file} holds {count} clips named {name!r}; keep one of them")
    return dict(zip(names, clips, strict=True))
