"""Blobs to objects. Two objects that touch make one blob, and one behind a post makes two.

A body is a short memory of an object, which keeps its size and its course while part of it is hidden.
"""

import numpy as np

from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.pixels.blobs import NONE, area
from tracker.kernels.records import Record, X, Y, record

CLAIM_SHARE, BURIED_SHARE, WHOLE_SHARE, CUT_SHARE = 0.2, 0.7, 0.5, 0.75
VELOCITY_SECONDS, CROWDED_VELOCITY_SECONDS, GROW_SECONDS, SHRINK_SECONDS = 0.4, 1.4, 0.1, 0.6
SETTLED_SECONDS, BURIED_SECONDS = 0.4, 1.5
NEAR_GAP = 0.2  # of a scrap's own size. By its body's, a group would reach further with each who joined.
# How pieces lie, as shares of their body's size.
STACK_GAP, GROWTH, TALL, LIMB_SHARE, EXPECTED_SHARE = 0.25, 1.3, 2.0, 0.15, 0.5
POST_SECONDS, POST_PIXELS = 0.25, 3.0
WEAK_QUALITY, GHOST_PRESENCE, TOGETHER_SHARE = 0.5, -0.15, 0.25
MOVED_SHARE, MOVED_PIXELS, CALM_LEVELS, PIXELS_PER_LEVEL = 0.1, 1.2, 3.0, 1.8
JUMP_RATIO, SOLID_RELIEF = 1.5, 0.9
CRAWL = 4.0  # pixels a second
PULL, BLEND = 0.5, 0.25

# Times are in seconds. `travel` reaches 1 when it has surely moved, and `home` is its blob.
# `low` and `high` are the corners to report, `first_` those it appeared with, and `rest` where it stopped.
BODY = record(
    "age unseen buried still travel restlessness visible quality presence post cut_at",
    "home",
    "centre side velocity rest low high first_low first_high blob_low blob_high",
)


@inlined
def _overlap(one: Record, two: Record, axis: int) -> float:
    """Below 0, the gap between them."""
    return min(one.high[axis], two.high[axis]) - max(one.low[axis], two.low[axis])


@inlined
def _shared(one: Record, two: Record) -> float:
    return max(_overlap(one, two, X), 0.0) * max(_overlap(one, two, Y), 0.0)


@inlined
def _place(body: Record, axis: int, centre: float, side: float) -> None:
    body.centre[axis], body.low[axis], body.high[axis] = centre, centre - side / 2, centre + side / 2


@inlined
def _is_settled(body: Record) -> bool:
    """Whether it has shown itself to be an object of its own, and not a piece of another."""
    return body.travel >= 1 and body.age - body.unseen >= SETTLED_SECONDS and body.buried < BURIED_SECONDS


@subroutine
def claim(bodies: np.ndarray, blobs: np.ndarray, interval: float) -> None:
    """Move each body on, and find its blob. In a shared blob, those that are not settled are absorbed."""
    for index in range(len(bodies)):
        body, best = bodies[index], 0.0
        body.age, body.unseen, body.home = body.age + interval, body.unseen + interval, NONE
        for axis in range(2):
            _place(body, axis, body.centre[axis] + interval * body.velocity[axis], body.side[axis])
        for number in range(len(blobs)):
            shared, blob_area = _shared(body, blobs[number]), area(blobs[number])
            fit = shared * shared * shared / (area(body) + blob_area - shared)
            if fit > best and shared > CLAIM_SHARE * min(area(body), blob_area) and blobs[number].quality:
                best, body.home = fit, number
        if body.home == NONE:
            continue
        home = blobs[body.home]
        rival = bodies[max(home.owner, 0)]
        if home.owner == NONE or (_is_settled(body) and _is_settled(rival)):
            home.owner, home.tenants = index, home.tenants + 1
            continue
        if _is_settled(body) or (not _is_settled(rival) and area(body) > area(rival)):
            home.owner, body = index, rival
        body.home, body.unseen = NONE, np.inf


@inlined
def _is_part(body: Record, main: Record, piece: Record, is_rival: bool) -> bool:
    """Whether a blob is part of the body that is at home in `main`. A rival has a settled body of its own."""
    gap_x, gap_y = -_overlap(main, piece, X), -_overlap(main, piece, Y)
    width = max(main.high[X], piece.high[X]) - min(main.low[X], piece.low[X])
    height = max(main.high[Y], piece.high[Y]) - min(main.low[Y], piece.low[Y])
    speed_x, speed_y = abs(body.velocity[X]), abs(body.velocity[Y])
    is_scrap = piece.area < LIMB_SHARE * main.area or (piece.quality < WEAK_QUALITY and not is_rival)
    if is_scrap and max(gap_x, gap_y) < NEAR_GAP * np.sqrt(piece.area):
        return True
    if gap_y >= STACK_GAP * height:
        return False
    # A belt or a windscreen that matches the ground cuts a body across. A queue moves along, and is not tall.
    is_aligned = -2 * gap_x > min(main.high[X] - main.low[X], piece.high[X] - piece.low[X])
    if (
        is_aligned
        and width <= GROWTH * max(body.side[X], main.high[X] - main.low[X])
        and (speed_x > 1.5 * speed_y or height > TALL * width)
    ):
        return True
    fits = width <= GROWTH * body.side[X] and height <= GROWTH * body.side[Y]
    if is_rival or gap_y > gap_x or speed_x < max(CRAWL, speed_y / 2) or not fits:
        return False
    # The gap that a post or a tree cuts stays where it is while the body moves through it.
    post = min(main.high[X], piece.high[X]) + gap_x / 2
    body.post, body.cut_at = body.post if body.age - body.cut_at < POST_SECONDS else post, body.age
    return abs(post - body.post) <= POST_PIXELS


@subroutine
def adopt(bodies: np.ndarray, blobs: np.ndarray, piece: Record, is_last_try: bool) -> None:
    """Join a blob to a larger body that it is a part of, if there is one. That ends its own body."""
    own, is_owned = bodies[max(piece.owner, 0)], piece.owner != NONE
    is_rival = is_owned and _is_settled(own)
    for index in range(len(bodies)):
        body = bodies[index]
        if body.home == NONE or index == piece.owner:
            continue
        main = blobs[body.home]
        if main.tenants > 1 or (is_owned and main.area < piece.area):
            continue
        apart = abs(body.velocity[X] - own.velocity[X]) + abs(body.velocity[Y] - own.velocity[Y])
        if is_rival and apart >= TOGETHER_SHARE * (abs(body.velocity[X]) + abs(body.velocity[Y])):
            continue
        # It must last, as rain does not.
        if not is_owned and _shared(body, piece) < EXPECTED_SHARE * area(piece):
            continue
        is_alike = piece.presence > GHOST_PRESENCE or body.presence < GHOST_PRESENCE
        if is_alike and _is_part(body, main, piece, is_rival):
            for axis in range(2):
                main.low[axis] = min(main.low[axis], piece.low[axis])
                main.high[axis] = max(main.high[axis], piece.high[axis])
            if is_owned:
                own.home, own.unseen = NONE, np.inf
            piece.owner, piece.tenants = index, 2
            return
        if is_last_try and not is_owned:  # It was two objects, and they have parted.
            for axis in range(2):
                body.side[axis] = min(body.side[axis], main.high[axis] - main.low[axis])


@inlined
def start(body: Record, blob: Record, home: int) -> None:
    body.age = body.unseen = body.buried = body.still = body.travel = 0
    body.home, body.visible, body.quality, body.presence = home, 1, blob.quality, blob.presence
    body.cut_at = -np.inf
    body.restlessness = max(blob.deviation / blob.area - CALM_LEVELS, 0.0)
    for axis in range(2):
        body.blob_low[axis], body.blob_high[axis], body.velocity[axis] = blob.low[axis], blob.high[axis], 0
        body.side[axis] = blob.high[axis] - blob.low[axis]
        _place(body, axis, blob.low[axis] + body.side[axis] / 2, body.side[axis])
        body.first_low[axis], body.first_high[axis] = blob.low[axis], blob.high[axis]
        body.rest[axis] = body.centre[axis]


@subroutine
def see(body: Record, blob: Record, size: tuple[int, int], interval: float) -> None:
    """Take a blob that no other body shares."""
    is_at_edge, way = False, 0.0
    for axis in range(2):
        low, high = blob.low[axis], blob.high[axis]
        side, outwards = body.side[axis], int(high >= size[axis]) - int(low <= 0)
        was = max(side, body.blob_high[axis] - body.blob_low[axis])
        if high - low > GROWTH * was and _is_settled(body) and not outwards:  # A raindrop, unless it lasts.
            low, high = max(low, body.low[axis]), min(high, body.high[axis])
        seen, middle = high - low, (low + high) / 2
        growth = (seen - side) * min(
            interval / min(GROW_SECONDS if seen > side else SHRINK_SECONDS, body.age), 1.0
        )
        # A front or a back that stands still while the body moves is the edge of something that hides it.
        is_stuck = low == body.blob_low[axis] or high == body.blob_high[axis]
        is_cut = is_stuck and abs(body.velocity[axis]) > CRAWL and seen < CUT_SHARE * side
        side += 0.0 if is_cut else growth
        is_whole, slack = seen > WHOLE_SHARE * side and not is_cut, max(side - seen, 0.0) / 2
        offset = min(max(body.centre[axis] - middle, -slack), slack) * (1 - PULL * is_whole)
        centre, blend = middle + (outwards * slack if outwards else offset), BLEND if is_whole else 1.0
        # The centre of something that is coming into view moves at half its speed.
        surprise = centre - body.centre[axis] - outwards * growth / 2
        if outwards or seen <= JUMP_RATIO * body.side[axis]:  # Gaining a piece is no movement.
            body.velocity[axis] += surprise / max(interval, min(VELOCITY_SECONDS, body.age))
        _place(body, axis, middle + blend * (centre - middle), seen + blend * (side - seen))
        body.centre[axis], body.side[axis], is_at_edge = centre, side, is_at_edge or outwards != 0
        body.blob_low[axis], body.blob_high[axis] = blob.low[axis], blob.high[axis]
        # A patch that only spreads, as a ghost does, goes nowhere: both edges must move, if they are in view.
        low_way, high_way = abs(low - body.first_low[axis]), abs(high - body.first_high[axis])
        way = max(way, (low_way + high_way) / 2 if outwards else min(low_way, high_way))
    body.visible, body.buried = area(blob) / (body.side[X] * body.side[Y]) if is_at_edge else 1.0, 0
    # Where the scene is restless, as in a tree, it takes a longer way to show that something travels.
    needed = max(MOVED_PIXELS, MOVED_SHARE * min(body.side[X], body.side[Y]))
    way *= body.presence > GHOST_PRESENCE
    body.travel = max(
        body.travel, way / (needed + PIXELS_PER_LEVEL * body.restlessness * (1 - SOLID_RELIEF * body.quality))
    )


@subroutine
def share(bodies: np.ndarray, index: int, blob: Record, interval: float) -> None:
    """Keep a body on course inside a blob that others are in. The outermost are drawn to its edges."""
    body, is_buried = bodies[index], False
    for axis in range(2):
        half = min(body.side[axis], blob.high[axis] - blob.low[axis]) / 2
        first, last, is_first, is_last = blob.low[axis] + half, blob.high[axis] - half, True, True
        for number in range(len(bodies)):
            other = bodies[number]
            if number != index and other.home == body.home:
                is_first &= body.low[axis] <= other.low[axis]
                is_last &= body.high[axis] >= other.high[axis]
                is_buried |= _shared(other, body) > BURIED_SHARE * area(body)
        centre = min(max(body.centre[axis], first), last)
        centre += PULL * (is_last * (last - centre) - is_first * (centre - first))
        body.velocity[axis] += (centre - body.centre[axis]) / max(interval, CROWDED_VELOCITY_SECONDS)
        _place(body, axis, centre, 2 * half)
    body.buried = body.buried + interval if is_buried else 0.0
