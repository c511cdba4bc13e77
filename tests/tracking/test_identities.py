"""Re-identification, and the stages of a pipeline that go by pixels."""

import io

import numpy as np
import pytest

from tests.tracking.scenes import as_rows, box
from tests.tracking.test_appearance import COLOURS, painted
from tests.tracking.visitors import FPS, Visitors
from tracker import Frame, MotionDetector, Pipeline, Tracker, track_table
from tracker.kernels.engine.identities import CAPACITY


@pytest.mark.parametrize(
    "visitors",
    [
        Visitors(),
        Visitors(noise=2, common=3),
        Visitors(drift=0.5, width=512),
        Visitors(width=16, noise=0.4),
        Visitors(people=1, returning=1),
    ],
)
def test_people_who_return_are_recognised_and_strangers_are_not(visitors):
    returns, recognised, visits, mistaken = sum(visitors.score(seed) for seed in range(4))
    assert recognised >= 0.9 * returns > 0 and mistaken < 0.01 * visits


@pytest.mark.parametrize("visitors", [Visitors(noise=100), Visitors(noise=100, common=1000)])
def test_when_unsure_it_is_a_new_identity(visitors):
    tracker = Tracker(fps=FPS)
    for rows, vectors, _ in visitors.frames(0):
        tracks = tracker.update(rows, embeddings=vectors)
        assert tracks.identities.tolist() == tracks.ids.tolist()
    assert tracker.last_id > 20


def visit(tracker, person, start, x=100, label=0):
    """Ten frames. Returns the last tracks, and the ids that ended."""
    random, ended = np.random.default_rng(int(start)), []
    for frame in range(10):
        vector = np.eye(32)[[person]] + random.normal(0, 0.05, 32)
        tracks = tracker.update([box(x, label=label)], start + frame / 10, embeddings=vector)
        ended += tracks.ended.tolist()
    return tracks, ended


def test_an_id_ends_once_and_its_identity_is_passed_on_through_a_save():
    tracker = Tracker(fps=10)
    visit(tracker, 0, 0)
    assert visit(tracker, 1, 30)[1] == [1]
    tracker = Tracker.load(io.BytesIO(tracker.__getstate__()))
    for track, start in ((3, 60), (4, 90)):
        tracks, ended = visit(tracker, 0, start)
        assert (tracks.ids.tolist(), tracks.identities.tolist(), ended) == ([track], [1], [track - 1])
    assert tracker.predict().identities.tolist() == [1]


@pytest.mark.parametrize("change", [{"start": 700}, {"start": 60, "label": 2}])
def test_nobody_is_recognised_after_identity_seconds_or_in_another_class(change):
    tracker = Tracker(fps=10)
    visit(tracker, 0, 0)
    assert visit(tracker, 0, **change)[0].identities.tolist() == [2]


def test_two_in_view_never_share_an_identity():
    tracker = Tracker(fps=10)
    visit(tracker, 0, 0)
    assert visit(tracker, 0, 1.2, x=900)[0].identities.tolist() == [1]
    both = tracker.update([box(100), box(900)], 2.2, embeddings=np.eye(32)[[0, 0]])
    assert both.identities.tolist() == both.ids.tolist() == [1, 2]


def test_the_memory_keeps_the_latest_when_it_is_full():
    tracker, looks = (
        Tracker(fps=1, lost_seconds=0),
        np.random.default_rng(0).normal(size=(CAPACITY + 200, 64)),
    )
    for start in (*range(0, len(looks), 100), 0, 900):
        rows = [box(100 * place) for place in range(len(looks[start : start + 100]))]
        tracks = tracker.update(rows, embeddings=looks[start : start + 100])
        tracker.finish()
        assert (tracks.identities != tracks.ids).all() == (tracks.ids[0] > len(looks) + 100)


def test_colours_recognise_nobody():
    tracker, rows = Tracker(fps=10), [box(100), box(300)]
    for time in (0, 0.1, 0.2, 30, 30.1):
        tracks = tracker.update(rows, time, image=painted(rows, COLOURS[:2], np.random.default_rng(0)))
    assert tracks.identities.tolist() == [3, 4] and "identities" not in tracks.extras


def test_a_table_has_the_identities_of_update_and_offline_from_the_first_box():
    (scene, vectors, _), tracker = zip(*Visitors(people=6, noise=2).frames(1), strict=True), Tracker(fps=FPS)
    expected = [tracker.update(rows, embeddings=e).identities for rows, e in zip(scene, vectors, strict=True)]
    online, offline = (
        track_table(as_rows(scene), FPS, offline, embeddings=np.vstack(vectors)) for offline in (False, True)
    )
    np.testing.assert_array_equal(online.extras["identities"], np.concatenate(expected))
    pairs = set(zip(offline.ids, offline.extras["identities"], strict=True))
    assert len(pairs) == len(set(offline.ids)) > len(set(offline.extras["identities"])) == 6


def edited_video():
    """At frame 20 the place changes, and the box stays where it was."""
    import cv2

    grounds = np.random.default_rng(0).integers(0, 256, (2, 9, 16, 3), np.uint8)
    return [Frame(index, index / 25, cv2.resize(grounds[index // 20], (640, 360))) for index in range(40)]


@pytest.mark.parametrize("detect_every", [1, 3])
def test_a_cut_ends_all_tracks_online_and_offline(detect_every):
    def pipeline(**settings):
        return Pipeline(lambda _: [box(100)], Tracker(fps=25, **settings), detect_every=detect_every)

    steps = list(pipeline().run(edited_video()))
    assert {step.frame.index: step.tracks.ended.tolist() for step in steps if len(step.tracks.ended)} == {
        20: [1]
    }
    assert steps[20].detections is not None  # Else a blur would miss whoever is in the new shot.
    assert steps[-1].tracks.ids.tolist() == [2]
    offline = pipeline()
    table = offline.refine(map(offline.observe, edited_video())).table
    np.testing.assert_array_equal(table.ids, 1 + (table.frames >= 20))
    assert list(pipeline(appearance=False).run(edited_video()))[-1].tracks.ids.tolist() == [1]


def test_the_motion_detector_takes_no_new_shot_for_an_object():
    steps = Pipeline(MotionDetector(25), Tracker(fps=25)).run(edited_video())
    assert not any(len(step.detections) for step in steps)


def test_an_embedder_runs_on_boxes_that_touch_and_now_and_then_on_one_alone():
    embedded = []

    def embedder(_, boxes):
        embedded.extend(boxes[:, 0])
        return np.cos(boxes[:, :1] * np.arange(8))

    pipeline = Pipeline(lambda _: [box(100), box(120), box(400)], Tracker(fps=25), embedder=embedder)
    for step in pipeline.run(edited_video()[:20]):
        assert step.tracks.extras["identities"].tolist() == [1, 2, 3]
    assert [embedded.count(x) for x in (100, 120, 400)] == [20, 20, 3]


def test_more_tracks_than_the_memory_holds_keep_their_own_identities():
    count, tracker = CAPACITY + 300, Tracker(fps=10)
    looks, rows = np.random.default_rng(0).normal(size=(count, 64)), [box(100 * n) for n in range(count)]
    for _ in range(4):
        tracks = tracker.update(rows, embeddings=looks)
        assert len(tracks) == count and (tracks.identities == tracks.ids).all()


def test_a_track_that_is_forgotten_in_view_keeps_its_own_identity():
    count, tracker = CAPACITY + 1, Tracker(fps=10)
    looks, rows = np.random.default_rng(0).normal(size=(count, 64)), [box(100 * n) for n in range(count)]
    for unreadable in (0, 1):  # The first comes to need the room of the second.
        tracks = tracker.update(rows, embeddings=looks * (np.arange(count) != unreadable)[:, None])
        assert len(tracks) == count and (tracks.identities == tracks.ids).all()
