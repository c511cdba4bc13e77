"""Made-up sequences with the faults that the metrics count."""

from pathlib import Path

import numpy as np


def write_sequence(folder, name, seed, frames=60, objects=25):
    """Truth with distractors, and a poor result. Returns their folders, folder/truth and folder/results."""
    random = np.random.default_rng(seed)
    frame, who = np.divmod(np.arange(frames * objects), objects)
    start = np.hstack(
        [random.uniform(0, 60 * objects**0.5, (objects, 2)), random.uniform(30, 90, (objects, 2))]
    )
    speed = np.hstack([random.normal(0, 1, (objects, 2)), np.zeros((objects, 2))])
    boxes = start[who] + speed[who] * (frame % 200)[:, None]
    classes = random.choice([1] * 12 + [2, 3, 6, 7, 8, 12], objects)[who]
    classes[who == 0] = 1
    consider = (classes == 1) & (random.random(len(who)) > 0.03)
    truth = np.column_stack([frame + 1, who, boxes, consider, classes, np.ones(len(who))])

    switches = np.cumsum(random.random((frames, objects)) < 0.03, axis=0).ravel()
    swapped = (who + frame // 25) % objects
    noise = random.normal(0, random.uniform(1, 9, objects)[who, None], (len(who), 4))
    found = np.column_stack([frame + 1, swapped + objects * switches, boxes + noise, np.ones(len(who))])
    doubles = found[random.random(len(found)) < 0.1] + [0, 100_000, 3, 2, 1, 0, 0]
    found = np.vstack([found[random.random(len(who)) < random.uniform(0, 1.6, objects)[who]], doubles])

    sequence, results = Path(folder) / "truth" / name, Path(folder) / "results"
    (sequence / "gt").mkdir(parents=True)
    results.mkdir(exist_ok=True)
    (sequence / "seqinfo.ini").write_text(f"[Sequence]\nframeRate=30\nseqLength={frames}\n")
    present = (random.random(len(who)) < 0.9) & (frame % 17 != 5)
    np.savetxt(sequence / "gt/gt.txt", random.permutation(truth[present]), "%.10g", ",")
    np.savetxt(results / f"{name}.txt", found[found[:, 0] % 13 != 7], "%.10g", ",")
    return sequence.parent, results
