"""The counts behind HOTA, CLEAR and IDF1.

The truth's boxes belong to objects and the result's to tracks, both numbered densely.
"""

from typing import NamedTuple

import numpy as np

from tracker.kernels.assignment.sparse import HUNGARIAN, UNMATCHED, Graph, solve
from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.geometry.pairing import Groups, Overlaps

EPSILON = float(np.finfo(float).eps)  # TrackEval's allowance for rounding, at the same places.
MATCH_IOU = 0.5
CLOSE_IOU = MATCH_IOU - EPSILON
HOTA_IOUS = np.arange(0.05, 0.99, 0.05) - EPSILON
CONTINUITY_BONUS = 1000.0

HOTA_SUMS = np.dtype([(name, "f8") for name in ("matches", "iou", "accuracy", "recall", "precision")])
HISTORY = np.dtype(
    [(name, "i8") for name in ("track", "last_step", "matches", "spans", "switches")] + [("iou", "f8")]
)


class Identities(NamedTuple):
    objects: np.ndarray  # (N,) of each truth box
    tracks: np.ndarray  # (M,) of each result box
    first_box: np.ndarray  # object k owns the scored truth boxes by_object[first_box[k]:first_box[k + 1]]
    by_object: np.ndarray
    track_sizes: np.ndarray  # how many scored boxes each track has


@kernel
def first_repeat(frames: np.ndarray, ids: np.ndarray, last_frames: np.ndarray) -> int:
    """The first of (R,) rows in frame order whose id is already in its frame, or -1."""
    for row in range(len(ids)):
        if last_frames[ids[row]] == frames[row]:
            return row
        last_frames[ids[row]] = frames[row]
    return -1


@kernel
def match(graph: Graph, rows: int, columns: int) -> None:
    """The matching of the greatest gain, where an edge's cost is minus its gain."""
    solve(graph, rows, columns, 0.0, HUNGARIAN)


@inlined
def _add_edge(graph: Graph, edge: int, column: int, gain: float) -> None:
    graph.edges[edge]["column"], graph.edges[edge]["cost"] = column, -gain


@kernel
def match_frames(
    overlaps: Overlaps,
    gains: np.ndarray,
    least_gain: float,
    frames: Groups,
    graph: Graph,
    partners: np.ndarray,
) -> None:
    """Set (N,) `partners` to the matching of the greatest gain. `gains` go with the pairs."""
    first, pairs = overlaps
    for frame in range(len(frames.other_starts)):
        start, end, offset = frames.starts[frame], frames.starts[frame + 1], frames.other_starts[frame]
        count = 0
        for box in range(start, end):
            for pair in range(first[box], first[box + 1]):
                _add_edge(graph, count, pairs[pair]["other"] - offset, gains[pair])
                count += gains[pair] >= least_gain
            graph.first_edge[box - start + 1] = count
        match(graph, end - start, frames.other_ends[frame] - offset)
        for box in range(start, end):
            column = graph.rows[box - start]["column"]
            partners[box] = UNMATCHED if column == UNMATCHED else offset + column


@kernel
def weigh_by_alignment(
    overlaps: Overlaps, who: Identities, result_sums: np.ndarray, shared: np.ndarray, gains: np.ndarray
) -> None:
    """HOTA's gain for each pair: IoU, times how well the object and the track align over the whole sequence.

    `result_sums` (M,) and `shared` (tracks,) are zeros to work in.
    """
    first, pairs = overlaps
    for pair in range(first[-1]):
        result_sums[pairs[pair]["other"]] += pairs[pair]["iou"]
    for owner in range(len(who.first_box) - 1):
        boxes = who.by_object[who.first_box[owner] : who.first_box[owner + 1]]
        for box in boxes:
            truth_sum = 0.0
            for pair in range(first[box], first[box + 1]):
                truth_sum += pairs[pair]["iou"]
            for pair in range(first[box], first[box + 1]):
                iou, other = pairs[pair]["iou"], pairs[pair]["other"]
                union = result_sums[other] + truth_sum - iou
                shared[who.tracks[other]] += iou / union if union > EPSILON else 0.0
        for box in boxes:
            for pair in range(first[box], first[box + 1]):
                track = who.tracks[pairs[pair]["other"]]
                alignment = shared[track] / (len(boxes) + who.track_sizes[track] - shared[track])
                gains[pair] = alignment * pairs[pair]["iou"]
        for box in boxes:
            for pair in range(first[box], first[box + 1]):
                shared[who.tracks[pairs[pair]["other"]]] = 0.0


@inlined
def _iou_of(overlaps: Overlaps, box: int, other: int) -> float:
    pair = overlaps.first[box]
    while overlaps.pairs[pair]["other"] != other:
        pair += 1
    return overlaps.pairs[pair]["iou"]


@inlined
def _strictest_level(iou: float) -> int:
    level = min(int(iou * (len(HOTA_IOUS) + 1)), len(HOTA_IOUS) - 1)
    while level >= 0 and iou < HOTA_IOUS[level]:
        level -= 1
    return level


@kernel
def sum_hota(
    overlaps: Overlaps,
    who: Identities,
    partners: np.ndarray,
    tally: np.ndarray,
    met_tracks: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill HOTA_SUMS, one per IoU level. `tally` (tracks, levels + 1) is zeros; (tracks + 1,) is scratch."""
    levels = len(HOTA_IOUS)
    for owner in range(len(who.first_box) - 1):
        boxes = who.by_object[who.first_box[owner] : who.first_box[owner + 1]]
        met = 0
        for box in boxes:
            other = partners[box]
            iou = 0.0 if other == UNMATCHED else _iou_of(overlaps, box, other)
            level = _strictest_level(iou)
            if level >= 0:
                track = who.tracks[other]
                met_tracks[met] = track
                met += tally[track, levels] == 0
                tally[track, level] += 1
                tally[track, levels] = 1
                sums[level]["iou"] += iou
        for position in range(met):
            track, matches = met_tracks[position], 0
            tally[track, levels] = 0
            for level in range(levels - 1, -1, -1):
                matches += tally[track, level]
                tally[track, level] = 0
                _add_association(sums[level], float(matches), len(boxes), who.track_sizes[track])
    for level in range(levels - 1, 0, -1):
        sums[level - 1]["iou"] += sums[level]["iou"]


@inlined
def _add_association(sums: np.void, matches: float, object_size: int, track_size: int) -> None:
    sums["matches"] += matches
    sums["accuracy"] += matches * matches / (object_size + track_size - matches)
    sums["recall"] += matches * matches / object_size
    sums["precision"] += matches * matches / track_size


@kernel
def link_identities(overlaps: Overlaps, who: Identities, edge_of_track: np.ndarray, graph: Graph) -> None:
    """IDF1's edges, from objects to tracks, which gain the frames where they are close. (tracks,) is -1."""
    first, pairs = overlaps
    count = 0
    for owner in range(len(who.first_box) - 1):
        for box in who.by_object[who.first_box[owner] : who.first_box[owner + 1]]:
            for pair in range(first[box], first[box + 1]):
                if pairs[pair]["iou"] >= MATCH_IOU:
                    track = who.tracks[pairs[pair]["other"]]
                    if edge_of_track[track] < graph.first_edge[owner]:
                        edge_of_track[track] = count
                        _add_edge(graph, count, track, 0.0)
                        count += 1
                    graph.edges[edge_of_track[track]]["cost"] -= 1
        graph.first_edge[owner + 1] = count


@kernel
def follow_objects(
    overlaps: Overlaps, who: Identities, frames: Groups, active: np.ndarray, graph: Graph, history: np.ndarray
) -> None:
    """CLEAR: match the `active` frames in turn, keeping the last one's pairs. Fills HISTORY records."""
    first, pairs = overlaps
    for step in range(len(active)):
        frame = active[step]
        start, end, offset = frames.starts[frame], frames.starts[frame + 1], frames.other_starts[frame]
        count = 0
        for box in range(start, end):
            past = history[who.objects[box]]
            followed = past["track"] if past["last_step"] == step - 1 else UNMATCHED
            for pair in range(first[box], first[box + 1]):
                iou, other = pairs[pair]["iou"], pairs[pair]["other"]
                _add_edge(
                    graph, count, other - offset, CONTINUITY_BONUS * (who.tracks[other] == followed) + iou
                )
                count += iou >= CLOSE_IOU
            graph.first_edge[box - start + 1] = count
        match(graph, end - start, frames.other_ends[frame] - offset)
        for box in range(start, end):
            column = graph.rows[box - start]["column"]
            if column != UNMATCHED:
                iou = _iou_of(overlaps, box, offset + column)
                _note_match(history[who.objects[box]], who.tracks[offset + column], step, iou)


@inlined
def _note_match(past: np.void, track: int, step: int, iou: float) -> None:
    past["switches"] += past["matches"] > 0 and past["track"] != track
    past["spans"] += past["matches"] == 0 or past["last_step"] != step - 1
    past["matches"] += 1
    past["iou"] += iou
    past["track"], past["last_step"] = track, step
