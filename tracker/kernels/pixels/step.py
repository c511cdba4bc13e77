"""One picture through the motion detector: compare, find blobs, follow bodies, learn, report."""

from typing import NamedTuple

import numpy as np

from tracker.kernels.compiler import inlined, kernel, subroutine
from tracker.kernels.pixels.background import (
    FREE,
    HELD,
    PRESENT,
    STALE,
    Background,
    compare,
    follow_exposure,
    learn,
    new_background,
)
from tracker.kernels.pixels.blobs import BLOB, NONE, RUN, find_runs, gather, judge, vote
from tracker.kernels.pixels.bodies import BODY, GHOST_PRESENCE, WEAK_QUALITY, adopt, claim, see, share, start
from tracker.kernels.records import Record, X, Y, record

MOST_RUNS, MOST_BLOBS = 8192, 400
WELL_LIT, CUT_LEVELS, GREY_LEVELS = 110, 25, 5
# How long something may stand before it is background: a ghost, what never travelled, and what did.
GHOST_SECONDS, IDLE_SECONDS, PARKED_SECONDS, TRUSTED_TRAVEL = 0.3, 2.0, 600.0, 6.0
SURE_PRESENCE, LONG_TRAVEL = -0.08, 25.0
LEARN_EVERY_SECONDS, VERDICT_SECONDS, HIDDEN_SECONDS = 0.25, 0.2, 0.8
SLOW_INTERVAL = 0.22  # With frames this far apart, there is no waiting for a second sight.
LEAST_SCORE, TOP_SCORE, SURE_SECONDS, SURE_TRAVEL, SURE_VISIBLE = 0.35, 0.9, 0.4, 2.0, 0.6
STIR_SHARE, THINNEST_PIXELS, SLIVER_PIXELS = 0.2, 3, 6


class State(NamedTuple):
    scene: Background
    masks: np.ndarray  # as the scene's `changes`, with rows of whole 8-byte words
    words: np.ndarray  # the first mask, eight pixels at a time
    sums: np.ndarray  # (W + 2,)
    runs: np.ndarray
    blobs: np.ndarray
    bodies: np.ndarray
    totals: np.ndarray  # (1,)
    rows: np.ndarray  # (MOST_BLOBS, 6) detections


def new_state(picture: np.ndarray) -> State:
    scene, totals = new_background(picture), np.zeros(1, record("age learnt", "bodies"))
    _, height, width = picture.shape
    masks = np.zeros((2, height, width + -width % 8), np.uint8)
    scratch = masks, masks[0].view(np.uint64), np.zeros(width + 2, np.uint8), np.zeros(MOST_RUNS, RUN)
    blobs, bodies = np.zeros(MOST_BLOBS, BLOB), np.zeros(MOST_BLOBS, BODY)
    return State(scene, *scratch, blobs, bodies, totals, np.zeros((MOST_BLOBS, 6)))


@inlined
def _weigh(body: Record, blob: Record, interval: float) -> None:
    """Bring the verdicts on a body that is seen up to date."""
    rate = min(interval / VERDICT_SECONDS, 0.5)
    # What goes far is an object, however faint.
    credit = min(max(body.travel / LONG_TRAVEL - 1, 0.0), 1.0) / 2
    body.quality += rate * (blob.quality + (1 - blob.quality) * credit - body.quality)
    body.presence += rate * (blob.presence - body.presence)
    body.unseen, body.still = 0, body.still + interval
    stir = abs(body.centre[X] - body.rest[X]) + abs(body.centre[Y] - body.rest[Y])
    if body.travel >= 1 and stir > STIR_SHARE * min(body.side[X], body.side[Y]):
        body.rest[X], body.rest[Y], body.still = body.centre[X], body.centre[Y], 0


@inlined
def _set_cover(blob: Record, owner: Record) -> None:
    is_trusted = owner.travel >= TRUSTED_TRAVEL and owner.presence >= 0 and owner.quality > WEAK_QUALITY
    patience = PARKED_SECONDS if is_trusted else IDLE_SECONDS
    if owner.still > (GHOST_SECONDS if owner.presence < GHOST_PRESENCE else patience):
        blob.cover = STALE
    elif owner.travel >= 1 and owner.quality > WEAK_QUALITY:
        blob.cover = HELD


@subroutine
def _follow(bodies: np.ndarray, count: int, blobs: np.ndarray, size: tuple[int, int], interval: float) -> int:
    """Bring the first `count` bodies up to date, set each blob's `cover`, and give the new count."""
    claim(bodies[:count], blobs, interval)
    for turn in range(2 * len(blobs) if count else 0):  # Twice, as a head may join only after the chest.
        blob = blobs[turn % len(blobs)]
        if blob.quality and blob.tenants < 2:
            adopt(bodies[:count], blobs, blob, turn >= len(blobs))
    for number in range(len(blobs)):
        blob = blobs[number]
        if blob.quality and blob.owner == NONE and count < len(bodies):
            start(bodies[count], blob, number)
            blob.owner, count = count, count + 1
    for index in range(count):
        body = bodies[index]
        if body.home != NONE and body.age:
            if blobs[body.home].tenants > 1:
                share(bodies[:count], index, blobs[body.home], interval)
            else:
                see(body, blobs[body.home], size, interval)
            _weigh(body, blobs[body.home], interval)
    for number in range(len(blobs)):
        if blobs[number].owner != NONE:
            _set_cover(blobs[number], bodies[blobs[number].owner])
    kept = 0
    for index in range(count):  # None is waited for longer than it was seen, which is the end of a raindrop.
        if bodies[index].unseen <= min(HIDDEN_SECONDS, bodies[index].age / 2):
            bodies[kept], kept = bodies[index], kept + 1
    return kept


@subroutine
def _fill(cover: np.ndarray, left: float, top: float, right: float, bottom: float, value: int) -> None:
    for y in range(max(int(top), 0), min(int(bottom), cover.shape[0])):
        row = cover[y, max(int(left), 0) : int(right)]
        for x in range(len(row)):
            row[x] = value


@inlined
def _paint(cover: np.ndarray, bodies: np.ndarray, runs: np.ndarray, blobs: np.ndarray) -> None:
    """A blob's pixels and their rim learn as it says. A traveller's faint parts are held with its box."""
    _fill(cover, 0.0, 0.0, 1e9, 1e9, FREE)
    for index in range(len(bodies)):
        body = bodies[index]
        if body.home != NONE and blobs[body.home].cover == HELD and body.travel >= TRUSTED_TRAVEL:
            home = blobs[body.home]
            _fill(cover, home.low[X], home.low[Y], home.high[X], home.high[Y], home.cover)
    for index in range(len(runs)):
        run = runs[index]
        if run.blob != NONE and blobs[run.blob].cover != FREE:
            blob = blobs[run.blob]
            value = blob.cover + PRESENT * (blob.presence > SURE_PRESENCE and blob.cover != STALE)
            _fill(cover, run.shaded_start - 1.0, run.y - 1.0, run.shaded_end + 1.0, run.y + 2.0, value)


@inlined
def _report(bodies: np.ndarray, rows: np.ndarray, size: tuple[int, int], interval: float) -> int:
    count = 0
    for index in range(len(bodies)):
        body, row = bodies[index], rows[count]
        is_glimpse = not body.age and interval > SLOW_INTERVAL
        is_real = body.presence > GHOST_PRESENCE or (
            body.travel >= TRUSTED_TRAVEL and body.still < GHOST_SECONDS
        )
        is_shown = not body.unseen and is_real and (body.travel >= 1 or is_glimpse)
        for axis in range(2):
            low, high = max(body.low[axis], 0.0), min(body.high[axis], float(size[axis]))
            is_shown &= high - low >= (THINNEST_PIXELS if low > 0 and high < size[axis] else SLIVER_PIXELS)
            row[axis], row[axis + 2] = low, high
        maturity = 1.0 if is_glimpse else min(body.age / SURE_SECONDS, body.travel / SURE_TRAVEL, 1.0)
        row[4] = TOP_SCORE * body.quality * maturity * min(body.visible / SURE_VISIBLE, 1.0)
        count += is_shown and row[4] > LEAST_SCORE
    return count


@kernel
def detect(state: State, picture: np.ndarray, interval: float) -> tuple[int, bool]:
    """Write a picture's detections to `state.rows`. Gives their number, and whether the scene is outdated."""
    scene, totals, size = state.scene, state.totals[0], (picture.shape[2], picture.shape[1])
    noise, brightness, colour = follow_exposure(scene, picture)
    if noise > CUT_LEVELS:  # A cut to another scene, or lights going on.
        return 0, True
    lighting = min(1.0, 0.3 + brightness / WELL_LIT)
    compare(scene, picture, lighting, noise)
    vote(scene.changes, state.masks, state.sums)
    is_grey = colour < GREY_LEVELS
    runs = state.runs[: find_runs(scene, picture, state.masks, state.words, state.runs, lighting, is_grey)]
    blobs = state.blobs[: gather(scene, picture, runs, state.blobs)]
    for number in range(len(blobs)):
        judge(blobs[number], lighting)
    totals.bodies = _follow(state.bodies, totals.bodies, blobs, size, interval)
    totals.age += interval
    _paint(scene.cover, state.bodies[: totals.bodies], runs, blobs)
    if totals.age - totals.learnt >= min(LEARN_EVERY_SECONDS, totals.age / 8):
        learn(scene, picture, totals.age - totals.learnt, totals.age)
        totals.learnt = totals.age
    return _report(state.bodies[: totals.bodies], state.rows, size, interval), False
