from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.evaluation.references import trackeval_scores
from tests.evaluation.samples import write_sequence
from tracker import InputError
from tracker.evaluation import Scorer, Scores, evaluate
from tracker.formats.sequences import read_sequences
from tracker.formats.tracks import read_tracks, write_tracks
from tracker.formats.truth import read_truth


def assert_agree(ours, theirs):
    assert ours["sequences"].keys() == theirs["sequences"].keys()
    for mine, reference in zip(
        [*ours.pop("sequences").values(), ours], [*theirs.pop("sequences").values(), theirs], strict=True
    ):
        assert {key: mine[key] for key in reference} == pytest.approx(reference, abs=1e-6)


def track(number, frames, x=0):
    return "".join(f"{frame},{number},{x + 20 * frame},0,10,10\n" for frame in frames)


@pytest.fixture
def score(tmp_path):
    def of(truth, result, **options):
        (tmp_path / "truth.txt").write_text(truth)
        (tmp_path / "result.txt").write_text(result)
        return evaluate(tmp_path / "truth.txt", tmp_path / "result.txt", **options)

    return of


@pytest.mark.parametrize(("challenge", "rules"), [("MOT17", "auto"), ("MOT20", "auto"), ("MOT15", "all")])
def test_parity_with_trackeval(tmp_path, challenge, rules):
    for seed, objects in enumerate([1, 3, 25, 90, 4]):
        folders = write_sequence(tmp_path, f"{challenge}-{seed}", seed, objects=objects)
    (folders[1] / f"{challenge}-4.txt").write_text("")
    ours = evaluate(*folders, rules=rules)
    assert ours.id_switches > 20
    assert_agree(ours.as_dict(), trackeval_scores(*folders, challenge))


def test_parity_with_trackeval_on_real_data(shared, tmp_path):
    from tracker import track_sequence

    for sequence in read_sequences(shared / "data/mot17"):
        write_tracks(tmp_path / f"{sequence.name}.txt", track_sequence(sequence.detections, sequence.fps))
    folders = shared / "data/mot17", tmp_path
    assert_agree(evaluate(*folders).as_dict(), trackeval_scores(*folders))


def test_a_track_cut_in_half(score):
    scores = score(track(1, range(1, 11)), track(5, range(1, 6)) + track(10**15, range(6, 11)))
    assert (scores.hota, scores.deta, scores.assa) == pytest.approx((100 * 0.5**0.5, 100, 50))
    assert (scores.mota, scores.idf1, scores.id_switches) == (90, 50, 1)


def test_an_iou_of_exactly_a_half_matches(score):
    scores = score("1,1,0,0,10,10", "1,1,0,0,10,5")
    assert (scores.mota, scores.idf1, scores.deta) == pytest.approx((100, 100, 100 * 10 / 19))


def test_rows_files_and_threads_agree(tmp_path):
    truth, results = write_sequence(tmp_path, "a", 0)
    expected, rows = evaluate(truth, results).as_dict(), read_tracks(results / "a.txt")
    for arguments in (truth, {"a": rows}), (truth / "a", rows.tolist()), (truth / "a/gt/gt.txt", results):
        assert evaluate(*arguments).as_dict() == expected
    scorer = Scorer(read_truth(truth / "a/gt/gt.txt"))
    with ThreadPoolExecutor(4) as threads:
        pooled = sum(threads.map(scorer.score, [np.asfortranarray(rows[::-1])] * 8), Scores())
    assert (pooled.hota, pooled.id_switches) == pytest.approx((expected["HOTA"], 8 * expected["IDSW"]))


def renumbered(text, shift):
    return "".join(f"{int(line.split(',')[0]) + shift},{line.partition(',')[2]}\n" for line in text.split())


@pytest.mark.parametrize("truth_shift", [0, -1])
@pytest.mark.parametrize("result_shift", [0, -1])
def test_either_file_may_count_from_0(score, truth_shift, result_shift):
    whole = track(1, range(1, 11))
    assert score(renumbered(whole, truth_shift), renumbered(whole, result_shift)).hota == 100


def test_the_last_frames_tell_when_frame_0_is_empty_in_one_file(score):
    whole, late = track(1, range(1, 11)), track(1, range(3, 11))
    assert score(renumbered(whole, -1), renumbered(late, -1)).mota == 80
    assert score(renumbered(whole, -1), late).mota == 80
    assert score(renumbered(late, -1), renumbered(whole, -1)).mota == 75


def test_numbering_that_cannot_be_told_is_asked_for(score):
    files = renumbered(track(1, range(1, 11)), -1), renumbered(track(1, range(3, 8)), -1)
    with pytest.raises(InputError, match="--first-frame"):
        score(*files)
    assert score(*files, first_frame=0).mota == 50


def test_last_frames_that_the_boxes_contradict_decide_nothing(score):
    whole = track(1, range(1, 41))
    with pytest.raises(InputError, match="--first-frame"):
        score(renumbered(whole, -1), track(1, range(1, 40)))
    with pytest.raises(InputError, match="--first-frame"):
        score(whole, renumbered(track(1, range(3, 41)), -1))
    late = track(1, range(9, 41))
    with pytest.raises(InputError, match="--first-frame"):
        score(renumbered(late, -1), late)
    assert score(renumbered(late, -1), late, first_frame=1).hota == 100
    assert score(whole, track(1, range(3, 40))).misses == 3


def test_the_flag_also_serves_when_both_count_from_0_and_neither_shows_it(score):
    assert score(track(1, range(5, 41)), track(1, range(5, 41)), first_frame=0).hota == 100


def test_rows_counted_from_1_are_not_scored_a_frame_late(tmp_path):
    (tmp_path / "truth.txt").write_text(track(1, range(1, 11)))
    rows = read_tracks(tmp_path / "truth.txt")
    rows[:, 0] += 1
    with pytest.raises(InputError, match="first_frame"):
        evaluate(tmp_path / "truth.txt", rows)
    assert evaluate(tmp_path / "truth.txt", rows, first_frame=1).hota == 100


@pytest.mark.parametrize(
    ("truth", "result", "message"),
    [
        (track(1, [1, 2]), track(7, [1, 2, 2]), r"result\.txt has id 7 twice in frame 2"),
        (track(1, [1, 1]), track(7, [1]), r"truth\.txt has id 1 twice"),
        (track(1, [1]), track(-1, [1]), "--detections"),
        (track(1, [1]), "frame,x1,y1,x2,y2\n1,1,1,2,2", "no id column"),
        ("", track(1, [1]), "no box to score"),
        ("1,1,0,0,5,5,0", "", "no box to score"),
    ],
)
def test_files_that_cannot_be_scored(score, truth, result, message):
    with pytest.raises(InputError, match=message):
        score(truth, result)


def test_folders_that_do_not_fit(tmp_path):
    for name in "ab":
        truth, results = write_sequence(tmp_path, name, 0, frames=5)
    with pytest.raises(InputError, match="several sequences"):
        evaluate(truth, results / "a.txt")
    with pytest.raises(InputError, match="has no sequence"):
        evaluate(results, truth)
    (results / "b.txt").write_text(track(1, [9]))
    with pytest.raises(InputError, match="reaches frame 9, but b has 5"):
        evaluate(truth, results)
    (results / "b.txt").unlink()
    with pytest.raises(InputError, match="no result for sequence b"):
        evaluate(truth, results)
