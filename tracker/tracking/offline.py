"""Refines a recording's tracks with hindsight.

The engine runs forward and backward in time. Where both passes link the same boxes, those form a fragment.
One assignment settles what the passes disagree on. After blips are dropped, a second joins tracks across
long gaps. Then finishing.py smooths each track, gives it one class, and fills it in.
"""

import numpy as np

from tracker.data import TrackTable
from tracker.kernels.assignment.sparse import new_graph
from tracker.kernels.engine.state import Engine
from tracker.kernels.offline.fragments import FRAGMENT, MAX_JOINS, TIP_LOOK, TipLooks, add_views, join
from tracker.kernels.offline.smoothing import END, START
from tracker.tracking.chains import NONE, Chains, links_of
from tracker.tracking.embeddings import as_vectors
from tracker.tracking.finishing import filters_at_tips, finished, in_frame_order
from tracker.tracking.recording import Recording, no_tracks
from tracker.tracking.sightings import Sightings, confirmed_serials

TIP_VIEWS = 8
SURE_CONFIDENCE = 0.9
SURE_HITS = 5  # Sure boxes enough to excuse a brief track.
LONG_SECONDS = 1.5  # What the online pass followed for this long is kept, however faint.
# A faint tip is no longer than this, and under this share of its track's mean.
TIP_SECONDS, TIP_SHARE = 1.0, 0.7
NO_JOINS = np.empty((0, 3), np.int64)


def refine(recording: Recording, settings: np.ndarray) -> tuple[Engine, TrackTable, np.ndarray]:
    """The engine as the online pass left it, the tracks, and where they overrule the online ones."""
    seen = Sightings(recording, settings)
    engine, tracks = seen.engine, _linked(seen)
    if tracks is None:
        return engine, no_tracks(engine), NO_JOINS
    joins, parts = _overruled(seen, tracks), list(finished(seen, tracks))
    del seen, tracks  # The next step takes the most memory.
    return engine, in_frame_order(parts), joins


def _linked(seen: Sightings) -> Chains | None:
    """The rows of each track, if there is any."""
    if not len(seen.frames):
        return None
    backward = _serials_backwards(seen.recording, seen.engine.settings)
    if not (seen.serials.any() or backward.any()):
        return None
    tracks = _without_weak_tips(seen, _settled(seen, backward))
    is_real = _are_clear(seen, tracks, (seen.serials > 0) & (backward > 0)) | _lasted(seen, tracks)
    tracks = tracks.select(is_real[tracks.owners])
    return _joined(seen, tracks) if len(tracks.rows) else None


def _serials_backwards(recording: Recording, settings: np.ndarray) -> np.ndarray:
    return confirmed_serials(recording.backwards().run(settings, claims=True).claims)[::-1]


def _settled(seen: Sightings, backward: np.ndarray) -> Chains:
    """The fragments that both passes agree on, joined by the links that one of them proposes."""
    online, reverse = links_of(seen.serials), links_of(backward)
    used = (seen.serials > 0) | (backward > 0)
    fragments = Chains.from_links(np.where(online == reverse, online, NONE), used)
    return _joined(seen, fragments, (online, reverse))


def _overruled(seen: Sightings, tracks: Chains) -> np.ndarray:
    """Where a refined track passes from one online track to another."""
    known = seen.serials[tracks.rows] > 0
    rows, ids = tracks.rows[known], tracks.owners[known] + 1
    changes = np.flatnonzero((np.diff(ids) == 0) & (np.diff(seen.serials[rows]) != 0))
    before, after = seen.frames[rows[changes]], seen.frames[rows[changes + 1]]
    return np.column_stack([ids[changes], before, after]).astype(np.int64)


def _tip_looks(seen: Sightings, chains: Chains) -> TipLooks:
    """How the chains look at both tips, from a few boxes spread over what a track's memory would span."""
    count, width = (0, 0) if seen.looks is None else (len(chains.heads), seen.looks.shape[1])
    looks = TipLooks(np.zeros((count, 2, width), np.float32), np.zeros((count, 2), TIP_LOOK))
    if seen.looks is not None:
        first, last = chains.first_row[:-1], chains.first_row[1:] - 1
        seconds = seen.times[chains.tails] - seen.times[chains.heads]
        span = (last - first) / np.maximum(seconds / seen.engine.settings[0].look_seconds, 1)
        for share in np.linspace(0, 1, TIP_VIEWS):
            inward = np.rint(share * span).astype(np.int64)
            for tip, rows in ((START, chains.rows[first + inward]), (END, chains.rows[last - inward])):
                add_views(seen.engine, looks, tip, as_vectors(seen.looks[rows]), seen.clearness[rows])
    return looks


def _joined(seen: Sightings, pieces: Chains, proposals: tuple[np.ndarray, ...] = ()) -> Chains:
    """Join pieces by the links that the two passes propose or, without those, with any piece that fits."""
    heads, tails, count = pieces.heads, pieces.tails, len(pieces.heads)
    fragments = np.zeros(count, FRAGMENT)
    fragments["start"], fragments["end"] = seen.times[heads], seen.times[tails]
    fragments["label"] = pieces.vote(seen.classes, seen.scores)
    fragments["online"] = fragments["reverse"] = NONE
    for name, links in zip(("online", "reverse"), proposals, strict=False):
        fragments[name] = np.where(links[tails] == NONE, NONE, np.searchsorted(heads, links[tails]))
    later = np.searchsorted(seen.frames[heads], seen.frames[tails], "right")
    fragments["later"] = count if proposals else later
    graph = new_graph(count, count, MAX_JOINS * count)
    join(seen.engine, fragments, filters_at_tips(seen, pieces), _tip_looks(seen, pieces), graph)
    return pieces.joined(graph.rows["column"])


def _without_weak_tips(seen: Sightings, tracks: Chains) -> Chains:
    """A track runs from its first clear box to its last."""
    owners, times = tracks.owners, seen.times[tracks.rows]
    mean = tracks.sums(seen.confidences) / np.diff(tracks.first_row)
    least = np.minimum(TIP_SHARE * mean, seen.engine.settings[0].tip_confidence)
    is_clear = seen.confidences[tracks.rows] >= least[owners]
    clear_so_far = np.append(0, np.cumsum(is_clear))
    at_start, at_end = clear_so_far[tracks.first_row[:-1]][owners], clear_so_far[tracks.first_row[1:]][owners]
    has_begun = (clear_so_far[1:] > at_start) | (times > seen.times[tracks.heads][owners] + TIP_SECONDS)
    goes_on = (clear_so_far[:-1] < at_end) | (times < seen.times[tracks.tails][owners] - TIP_SECONDS)
    return tracks.select(has_begun & goes_on)


def _are_clear(seen: Sightings, tracks: Chains, in_both_passes: np.ndarray) -> np.ndarray:
    """A blip is faint, brief beside the recording, or known to one pass only."""
    settings, hits = seen.engine.settings[0], np.diff(tracks.first_row)
    period = np.ptp(seen.times) / max(np.ptp(seen.frames), 1)
    is_lasting = hits * period >= min(settings.blip_seconds, np.ptp(seen.times) / 2)
    is_sure = tracks.sums(seen.confidences >= SURE_CONFIDENCE) >= SURE_HITS
    is_clear = tracks.sums(seen.confidences) >= settings.blip_confidence * hits
    return (is_lasting | is_sure) & is_clear & (tracks.sums(in_both_passes) > 0)


def _lasted(seen: Sightings, tracks: Chains) -> np.ndarray:
    """Whether the online pass showed each track for long."""
    times = np.where(seen.is_shown, seen.times, np.nan)[tracks.rows]
    first, last = (extreme.reduceat(times, tracks.first_row[:-1]) for extreme in (np.fmin, np.fmax))
    return (last - first >= LONG_SECONDS) & (tracks.sums(seen.is_shown) >= SURE_HITS)
