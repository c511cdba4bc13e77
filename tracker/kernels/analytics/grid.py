"""A coarse grid over the frame, so that a step is tested only against the lines and borders near it.

Sets of regions are bits in words: first the words of the lines, and then those of the zones.
"""

from tracker.kernels.analytics.sightings import Step, anchor_of, cell_of
from tracker.kernels.analytics.state import Scene
from tracker.kernels.compiler import inlined

CELLS = 32  # along each side
WORD_BITS = 63  # The sign is not used.

Span = tuple[int, int, int, int]  # the first and last row, the first and last column


@inlined
def words_for(regions: int) -> int:
    return (regions + WORD_BITS - 1) // WORD_BITS


@inlined
def swept_cells(scene: Scene, slot: int, step: Step) -> Span:
    """For any anchor of any region. A track that is new to these regions must be tested against them all."""
    if not scene.tracks[slot].is_located:
        return 0, CELLS - 1, 0, CELLS - 1
    (x1, high1), (x2, high2) = anchor_of(step.start, scene.anchors[0]), anchor_of(step.end, scene.anchors[0])
    (_, low1), (_, low2) = anchor_of(step.start, scene.anchors[1]), anchor_of(step.end, scene.anchors[1])
    top, left = cell_of((min(x1, x2), min(high1, high2)), CELLS, CELLS)
    bottom, right = cell_of((max(x1, x2), max(low1, low2)), CELLS, CELLS)
    return top, bottom, left, right


@inlined
def regions_in(scene: Scene, cells: Span, word: int) -> int:
    top, bottom, left, right = cells
    regions = 0
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            regions |= scene.grid[word, row, column]
    return regions
