"""Colour signatures and embeddings in the association."""

import io
import warnings

import numpy as np
import pytest

from tests.tracking.scenes import as_rows, box, busy_street, tables
from tracker import Detections, Frame, InputError, Tracker, open_video, track_sequence
from tracker.evaluation import Scorer
from tracker.formats.sequences import read_sequences
from tracker.tracking.signatures import Signatures

COLOURS = [(40, 40, 200), (200, 90, 30), (60, 180, 60)]


def painted(rows, colours, random):
    image = random.normal(120, 6, (360, 640, 3))
    for (x1, y1, x2, y2), colour in zip(np.array(rows)[:, :4].astype(int), colours, strict=True):
        image[y1:y2, x1:x2] += np.subtract(colour, image[y1:y2, x1:x2].mean(axis=(0, 1)))
    return image.clip(0, 255).astype(np.uint8)


def meeting(hidden=range(26, 36)):
    """Two walk toward each other, are hidden as they meet, and turn back. A third stands by."""
    for frame in range(60):
        way = 4 * min(frame, 61 - frame)
        rows = [box(160 + way), box(400 - way), box(30, 20)]
        yield ([2], rows[2:]) if frame in hidden else ([0, 1, 2], rows)


def ids_by_row(tracks):
    return tracks.ids[np.argsort(tracks.detection_index)].tolist()


@pytest.mark.parametrize("cue", ["image", "grey", "embeddings"])
def test_two_who_turn_back_out_of_sight_keep_their_ids(cue):
    random, with_looks, without = np.random.default_rng(0), Tracker(fps=10), Tracker(fps=10)
    for who, rows in meeting():
        image = painted(rows, np.array(COLOURS)[who], random)
        looks = {
            "image": {"image": image},
            "grey": {"image": image[..., 1]},
            "embeddings": {"embeddings": np.eye(16)[who] + random.normal(0, 0.1, (len(who), 16))},
        }
        kept, swapped = with_looks.update(rows, **looks[cue]), without.update(rows)
    assert ids_by_row(kept) == [1, 2, 3] != ids_by_row(swapped)


@pytest.mark.parametrize("vectors", ["noise", "equal", "zeros"])
def test_vectors_that_tell_nothing_change_nothing(vectors):
    random, scene = np.random.default_rng(1), busy_street()
    rows = as_rows(scene)
    kinds = {"noise": random.normal(size=(len(rows), 64)), "equal": 1.0, "zeros": 0.0}
    embeddings = np.broadcast_to(kinds[vectors], (len(rows), 64))
    np.testing.assert_array_equal(track_sequence(rows, embeddings=embeddings), track_sequence(rows))


@pytest.mark.parametrize("step", [6, 20])
def test_identical_items_on_a_belt_in_uneven_light_lose_nothing(step):
    random, with_looks, without = np.random.default_rng(2), Tracker(fps=10), Tracker(fps=10)
    light = np.linspace(0.5, 1.2, 640)[:, None]
    for frame in range(60):
        items = [item for item in range(40) if 0 <= frame * step - 70 * item < 590]
        rows = [box(frame * step - 70 * item, height=40) for item in items]
        image = (painted(rows, COLOURS[:1] * len(rows), random) * light).clip(0, 255).astype(np.uint8)
        seen = np.array(rows)[random.random(len(rows)) > 0.1]
        assert ids_by_row(with_looks.update(seen, image=image)) == ids_by_row(without.update(seen))


def test_a_change_of_light_costs_no_id():
    random, tracker = np.random.default_rng(3), Tracker(fps=10)
    for frame in range(60):
        rows = [box(100 + 3 * frame), box(400 - frame), box(30, 20)]
        image = painted(rows, COLOURS, random)
        tracks = tracker.update(rows, image=image if frame < 30 else image[..., 0] // 3)
        assert ids_by_row(tracks) == [1, 2, 3]


def test_a_covered_box_spoils_no_memory():
    """One stays half behind the other for two seconds, and its box takes the other's look."""
    random, tracker = np.random.default_rng(4), Tracker(fps=10)
    for frame in range(50):
        behind = frame >= 30
        rows = [box(200), box(212 if behind else 212 + 3 * (30 - frame), score=0.45 if behind else 0.9)]
        vectors = np.eye(16)[[0, 1]] + random.normal(0, 0.15, (2, 16))
        vectors[1] = 0.3 * vectors[1] + 0.7 * vectors[0] if behind else vectors[1]
        assert ids_by_row(tracker.update(rows, embeddings=vectors)) == [1, 2]
    memory = tracker._engine.looks[1]
    assert memory[1] > 3 * memory[0]


def street_with_embeddings():
    """A box's height stands for its object."""
    random, scene = np.random.default_rng(5), busy_street(frames=600, objects=80)[::4]
    sizes = [(rows[:, 3] - rows[:, 1])[:, None] for rows in scene]
    return scene, [
        np.cos(size * np.linspace(0, 0.2, 24)) + random.normal(0, 0.2, (len(size), 24)) for size in sizes
    ]


def test_a_sequence_in_any_order_equals_update_and_any_scale_will_do():
    (scene, vectors), tracker = street_with_embeddings(), Tracker()
    by_frame = [
        np.asarray(tracker.update(rows, embeddings=e)) for rows, e in zip(scene, vectors, strict=True)
    ]
    rows, embeddings = as_rows(scene), np.vstack(vectors)
    order = np.argsort(-rows[:, 0], kind="stable")
    for scale in (1, 2.0**-200, 2.0**200):
        tracks = track_sequence(rows[order], embeddings=scale * embeddings[order])
        np.testing.assert_array_equal(tracks[:, 1:], np.vstack(by_frame))
    assert tracks.tolist() != track_sequence(rows).tolist()


def test_a_saved_tracker_goes_on_with_its_looks():
    (scene, vectors), tracker, file = street_with_embeddings(), Tracker(), io.BytesIO()
    frames = [Detections(rows, {"embeddings": e}) for rows, e in zip(scene, vectors, strict=True)]
    tables(tracker, frames[:100])
    tracker.save(file)
    assert tables(Tracker.load(io.BytesIO(file.getvalue())), frames[100:]) == tables(tracker, frames[100:])


def test_offline_joins_by_looks():
    random, scene = np.random.default_rng(6), list(meeting(hidden=range(23, 39)))
    rows, who = as_rows([rows for _, rows in scene]), np.concatenate([who for who, _ in scene])
    embeddings = np.eye(16)[who] + random.normal(0, 0.1, (len(who), 16))
    tracks = track_sequence(rows, 10, offline=True, embeddings=embeddings, lost_seconds=0.3)
    left = tracks[(tracks[:, 2] > 100) & (tracks[:, 1] < 250)]
    assert len(set(left[:, 5])) == 1 and len(set(tracks[:, 5])) == 3


def test_the_setting_turns_it_off():
    (scene, vectors), tracker = street_with_embeddings(), Tracker(appearance=False)
    frames = [Detections(rows, {"embeddings": e}) for rows, e in zip(scene, vectors, strict=True)]
    assert tables(tracker, frames) == tables(Tracker(), scene)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"embeddings": np.ones(8)}, r"shape \(2, D\)"),
        ({"embeddings": np.ones((3, 8))}, r"shape \(2, D\)"),
        ({"embeddings": [[1, 2], [3]]}, "one length"),
        ({"embeddings": [["a"], ["b"]]}, "must be numbers"),
        ({"embeddings": np.ones((2, 9))}, "9 columns, and earlier ones had 8"),
        ({"embeddings": np.ones((2, 20_000))}, "give 1 to 16,384"),
        ({"timestamp": np.zeros((360, 640, 3), np.uint8)}, "^.{0,80}image=frame"),
        ({"camera_motion": np.zeros((360, 640, 3), np.uint8)}, "^.{0,80}image=frame"),
    ],
)
def test_bad_embeddings_and_misplaced_images_are_refused_and_lose_nothing(given, cause):
    tracker, rows = Tracker(), [box(0), box(100)]
    tracker.update(rows, embeddings=np.eye(2, 8))
    before = tracker.__getstate__()
    with pytest.raises(InputError, match=cause):
        tracker.update(rows, **given)
    assert tracker.__getstate__() == before


@pytest.mark.parametrize("count", [2, 300], ids=["few", "more than there is room for"])
@pytest.mark.parametrize("extra", [{"embeddings": (8,)}, {"keypoints": (5, 2)}], ids=str)
def test_a_refused_frame_does_not_change_what_a_tracker_goes_by(extra, count):
    tracker, random = Tracker(fps=10), np.random.default_rng(0)
    for who, rows in list(meeting())[:10]:
        tracker.update(rows, image=painted(rows, np.array(COLOURS)[who], random))
    before = tracker.__getstate__()
    extras = {name: np.ones((count, *shape)) for name, shape in extra.items()}
    in_percent = Detections.from_columns([[0, 0, 9, 9]] * count, scores=90, **extras)
    with pytest.raises(InputError, match="score 90"):
        tracker.update(in_percent, camera_motion=[[1, 0, 5], [0, 1, 0]])
    assert tracker.__getstate__() == before


@pytest.mark.parametrize("places", [(-900, -800, -700, -600), (-900, -800, 1500, 1600)])
def test_a_lookalike_leaps_further_wherever_the_others_stand(places):
    random, with_looks, without = np.random.default_rng(0), Tracker(), Tracker()
    looks = random.normal(size=(5, 32))
    for x in [*range(0, 600, 15), 680]:
        rows = [[left, 1000 * row, left + 20, 1000 * row + 40, 0.9] for row, left in enumerate((x, *places))]
        kept, lost = with_looks.update(rows, embeddings=random.normal(looks, 0.05)), without.update(rows)
    assert ids_by_row(kept) == [1, 2, 3, 4, 5] != ids_by_row(lost)


@pytest.mark.parametrize(
    "image", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), "a.jpg", np.uint8([[]])]
)
def test_what_is_no_image_is_refused(image):
    with pytest.raises(InputError, match="image must be bytes"):
        Tracker().update([box(0)], image=image)


def test_rows_that_are_not_finite_are_counted_and_their_boxes_tracked():
    tracker, rows, vectors = Tracker(), [box(0), box(100), box(200)], np.eye(3, 8, dtype=np.float16)
    vectors[1:, 0] = np.nan, np.inf
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(5):
            assert tracker.update(rows, embeddings=vectors).ids.tolist() == [1, 2, 3]
            tracker.update([], embeddings=[])
    assert tracker.invalid_embeddings == 10
    assert [(str(w.message)[:27], w.filename) for w in caught] == [("2 embeddings are not finite", __file__)]
    assert Tracker.load(io.BytesIO(tracker.__getstate__())).invalid_embeddings == 10


def reference_signature(image, boxes, row):
    x1, y1, x2, y2 = boxes[row]
    counts = np.zeros((8, 8, 2, 2))
    for line, y in enumerate((y1 + y2) / 2 + 0.92 * (y2 - y1) * (np.arange(24) - 11.5) / 24):
        for x in (x1 + x2) / 2 + 0.4 * (x2 - x1) * (np.arange(6) - 2.5) / 6:
            if not (0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
                continue
            covers = (boxes[:, :2] <= (x, y)).all(axis=1) & (boxes[:, 2:] > (x, y)).all(axis=1)
            blue, green, red = image[int(y), int(x)].astype(float)
            brightness = (blue + green + red) / 765
            tints = np.clip(
                0.5 + np.array([red - green, (red + green) / 2 - blue]) / 160 / (brightness + 0.15), 0, 1
            )
            levels = np.maximum(1 - abs(np.arange(8) - 6.999 * np.sqrt(brightness)), 0)
            shares = np.einsum("i,j,k", levels, [1 - tints[0], tints[0]], [1 - tints[1], tints[1]])
            counts[line // 3] += shares * (0.2 if covers.sum() > 1 else 1)
    return 60 * np.sqrt(counts.ravel())


def test_signatures_equal_a_slow_reference():
    random = np.random.default_rng(7)
    image, corners = random.integers(0, 256, (90, 120, 3), np.uint8), random.uniform(-30, 110, (20, 2))
    boxes = np.hstack([corners, corners + random.uniform(1, 60, (20, 2))])
    expected = [reference_signature(image, boxes, row) for row in range(len(boxes))]
    np.testing.assert_allclose(Signatures()(image, boxes), expected, atol=0.6)


def test_boxes_that_are_not_in_the_picture_have_no_signature():
    odd = [[np.nan] * 4, [5, 5, 1, 1], [3, 3, 3, 3], [-np.inf, 0, np.inf, 5], [1e9, 0, 2e9, 5], [0, 0, 9, 9]]
    signatures = Signatures()(np.full((9, 9, 3), 99, np.uint8), np.array(odd))
    assert signatures.any(axis=1).tolist() == [False] * 5 + [True]


def test_a_stream_s_planes_give_the_signatures_of_its_image():
    import cv2

    rows = np.array([box(100), box(300)])
    image = painted(rows, COLOURS[:2], np.random.default_rng(8))
    packed = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)

    class Decoded:
        def planes(self):
            return [packed[:360], *packed[360:].reshape(2, 180, 320)], True

    from_planes, from_image = (Signatures()(pixels, rows) for pixels in (Frame(0, 0, Decoded()), image))
    assert np.corrcoef(from_planes.ravel(), from_image.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(("sequence", "least_gain"), [("TUD-Stadtmitte", 3.5), ("kitti-0016", -0.7)])
def test_gains_on_real_footage(shared, sequence, least_gain):
    """Walkers who cross, and parked cars that undetected walkers pass in front of."""
    folder = shared / "data/pixels" / sequence
    (clip,), signatures = read_sequences(folder), Signatures()
    table, scorer = clip.table, Scorer(clip.truth)
    looks = [signatures(f, table.of_frame[table.frames == f.index]) for f in open_video(folder / "video.mp4")]
    table.extras = {"signatures": np.vstack(looks)}
    before, after = (scorer.score(track_sequence(table, clip.fps, appearance=use)) for use in (False, True))
    assert after.as_dict()["HOTA"] - before.as_dict()["HOTA"] > least_gain
