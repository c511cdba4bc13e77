"""Re-identification: whether a new track shows an object that was seen before, by their mean embeddings.

No threshold is set. The nearest earlier track must stand out from all the others, which are strangers.
"""

from typing import NamedTuple

import numpy as np

from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.engine.vectors import blend, squared_distance, unit_scale
from tracker.kernels.records import Record, record

CAPACITY = 1024  # tracks, live and ended; the one unseen for longest makes room
MAX_VIEWS = 1000.0  # that a mean is taken over
LAST_TRY = 256  # A track is looked up at its 1st, 2nd, 4th ... view, up to this one.
RIVAL_SHARE = 0.5  # of the squared distance to the second nearest
USUAL_DEVIATION, USUAL_WEIGHT = 0.3, 2.0  # of strangers' log distances, where there are few to tell
FALSE_CHANCE = 0.002  # that some stranger stands out in one try
NONE = -1
CELLS, STRIDE = 2 * CAPACITY, 1265  # of the hash table; a stride of its golden share keeps runs of ids apart

# An entry that has passed its identity on has an heir, and is no candidate any more.
ENTRY = record("born seen views", "id identity label has_heir")
# `spread` is the mean squared distance of a view from its object's mean.
TOTALS = record("spread samples", "entries")


class Gallery(NamedTuple):
    totals: np.ndarray  # one TOTALS
    entries: np.ndarray  # ENTRY
    means: np.ndarray  # (CAPACITY, W) float32, of unit vectors
    places: np.ndarray  # scratch: a hash table from ids to entries


def new_gallery(width: int) -> Gallery:
    return Gallery(
        np.zeros(1, TOTALS),
        np.zeros(CAPACITY, ENTRY),
        np.zeros((CAPACITY, width), np.float32),
        np.empty(CELLS, np.int16),
    )


@kernel
def identify(
    gallery: Gallery, tracks: np.ndarray, vectors: np.ndarray, now: float, seconds: float, out: np.ndarray
) -> None:
    """For a frame's rows (M, 4) of id, score, class and row of `vectors`, put the identities in out (M,).

    An object is remembered for `seconds`. A track without a vector only keeps the identity that it has.
    """
    _hash_ids(gallery)
    for row in range(len(tracks)):  # Whoever is in view is marked first, and so is nobody's past.
        place = gallery.places[_cell_of(gallery, int(tracks[row, 0]))]
        if place != NONE and 0 <= tracks[row, 3] < len(vectors):
            _note_seen(gallery, place, now)
        out[row] = place
    has_room, first_gone = True, _first_gone(gallery, now - seconds)
    for row in range(len(tracks)):
        track_id, place, source = int(tracks[row, 0]), out[row], int(tracks[row, 3])
        scale = unit_scale(vectors[source]) if 0 <= source < len(vectors) else 0.0
        if place != NONE and gallery.entries[place].id != track_id:  # It has just made room.
            place = NONE
        if scale > 0 and place == NONE and has_room:
            place = _enter(gallery, track_id, now)
            has_room = place != NONE
        if scale > 0 and place != NONE:
            entry = gallery.entries[place]
            entry.label = int(tracks[row, 2])
            _add_view(gallery, place, vectors[source], scale)
            views = int(entry.views)
            is_due = entry.identity == entry.id and views <= LAST_TRY and views & (views - 1) == 0
            if is_due and first_gone < entry.born:
                _look_up(gallery, place, now - seconds)
        out[row] = track_id if place == NONE else gallery.entries[place].identity


@inlined
def _hash_ids(gallery: Gallery) -> None:
    gallery.places[:] = NONE
    for place in range(gallery.totals[0].entries):
        gallery.places[_cell_of(gallery, gallery.entries[place].id)] = place


@inlined
def _cell_of(gallery: Gallery, track_id: int) -> int:
    """The one that holds the id's place, or else a free one."""
    cell = track_id % CELLS * STRIDE % CELLS
    while gallery.places[cell] != NONE and gallery.entries[gallery.places[cell]].id != track_id:
        cell = (cell + 1) % CELLS
    return cell


@inlined
def _first_gone(gallery: Gallery, oldest: float) -> float:
    """The earliest last sighting that is still remembered. A track born before it has no past."""
    first = np.inf
    for place in range(gallery.totals[0].entries):
        seen = gallery.entries[place].seen
        first = min(first, seen if seen >= oldest else np.inf)
    return first


@inlined
def _note_seen(gallery: Gallery, place: int, now: float) -> None:
    """A lost track that comes back proves its heir wrong."""
    entry = gallery.entries[place]
    for other in range(gallery.totals[0].entries if entry.has_heir else 0):
        heir = gallery.entries[other]
        if heir.identity == entry.identity and heir.born > entry.born:
            heir.identity = heir.id
    entry.seen, entry.has_heir = now, False


@inlined
def _enter(gallery: Gallery, track_id: int, now: float) -> int:
    totals = gallery.totals[0]
    place = totals.entries
    if place == len(gallery.entries):
        place = 0
        for other in range(totals.entries):
            if gallery.entries[other].seen < gallery.entries[place].seen:
                place = other
        if gallery.entries[place].seen == now:
            return NONE
    totals.entries = max(totals.entries, place + 1)
    entry = gallery.entries[place]
    entry.id = entry.identity = track_id
    entry.born, entry.seen, entry.views, entry.has_heir = now, now, 0.0, False
    return place


@inlined
def _add_view(gallery: Gallery, place: int, vector: np.ndarray, scale: float) -> None:
    totals, entry, mean = gallery.totals[0], gallery.entries[place], gallery.means[place]
    if entry.views:
        totals.samples = min(totals.samples + 1, MAX_VIEWS)
        spread = squared_distance(mean, vector, scale) / (1 + 1 / entry.views)
        totals.spread += (spread - totals.spread) / totals.samples
    entry.views = min(entry.views + 1, MAX_VIEWS)
    blend(mean, vector, scale, 1 / entry.views)


@inlined
def _look_up(gallery: Gallery, place: int, oldest: float) -> None:
    entry, spread = gallery.entries[place], gallery.totals[0].spread
    nearest, least, second = NONE, np.inf, np.inf
    count = logs = squares = 0.0
    for other in range(gallery.totals[0].entries):
        earlier = gallery.entries[other]
        if other == place or earlier.has_heir or earlier.seen < oldest or earlier.label != entry.label:
            continue
        # Without the noise of the earlier mean, a long track is no nearer than a short one.
        apart = squared_distance(gallery.means[other], gallery.means[place], 1.0) - spread / earlier.views
        apart = max(apart, spread / entry.views, 1e-9)
        count, logs, squares = count + 1, logs + np.log(apart), squares + np.log(apart) ** 2
        if apart < least:
            nearest, least, second = other, apart, least
        else:
            second = min(second, apart)
    if nearest == NONE or gallery.entries[nearest].seen >= entry.born:
        return
    if count == 1:  # Strangers are taken to differ at least as much as the views of one object do.
        limit = RIVAL_SHARE**2 * spread + 1e-8
    else:
        tail = _strangers_tail(count - 1, logs - np.log(least), squares - np.log(least) ** 2)
        tail *= FALSE_CHANCE ** (2 / gallery.means.shape[1])  # In few dimensions, chance comes closer.
        limit = min(RIVAL_SHARE * second, tail)
    if least < limit:
        _inherit(gallery, entry, place, nearest)


@inlined
def _strangers_tail(count: float, logs: float, squares: float) -> float:
    """The distance under which hardly any of so many falls, if their logarithms are normal."""
    variance = (squares - logs**2 / count + USUAL_WEIGHT * USUAL_DEVIATION**2) / (count - 1 + USUAL_WEIGHT)
    deviations = np.sqrt(2 * np.log(count / FALSE_CHANCE)) - 0.6  # near the normal quantile
    return np.exp(logs / count - deviations * np.sqrt(variance))


@inlined
def _inherit(gallery: Gallery, entry: Record, place: int, earlier: int) -> None:
    past = gallery.entries[earlier]
    entry.identity, past.has_heir = past.identity, True
    blend(gallery.means[place], gallery.means[earlier], 1.0, past.views / (past.views + entry.views))
    entry.views = min(entry.views + past.views, MAX_VIEWS)
