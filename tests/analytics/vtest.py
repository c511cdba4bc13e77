import numpy as np

from tracker import Tracker
from tracker.analytics import Analytics, Line

SIZE, FPS, FRAMES = (768, 576), 10, 795


def vtest_crossings(shared, positions):
    """For vertical lines: the crossings counted from its detections, and its truth's changes of side."""
    folder = shared / "data/mot15/PETS09-S2L1"
    detections, truth = (np.loadtxt(folder / name, delimiter=",") for name in ("det/det.txt", "gt/gt.txt"))
    tracker = Tracker(fps=FPS, box_format="xywh")
    analytics = Analytics([Line(str(x), (x, 0, x, 1)) for x in positions])
    for frame in range(1, FRAMES + 1):
        analytics.update(tracker.update(detections[detections[:, 0] == frame, 2:7]), frame / FPS, SIZE)
    analytics.update(tracker.finish(), FRAMES / FPS, SIZE)
    truth = truth[np.lexsort((truth[:, 0], truth[:, 1]))]
    sides = (truth[:, 2] + truth[:, 4] / 2)[:, None] > np.multiply(positions, SIZE[0])
    changes = (sides[1:] != sides[:-1])[truth[1:, 1] == truth[:-1, 1]].sum(axis=0)
    return [total.total() for total in analytics.totals().values()], changes.tolist()
