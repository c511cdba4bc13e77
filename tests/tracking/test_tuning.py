"""`tracker tune`."""

import numpy as np
import pytest
import yaml

from tracker import InputError, tune


def write_sequence(folder, noise=0.0, score=0.9):
    """Four walkers for 90 frames."""
    truth = np.array(
        [[f, n, 200 * n + 2 * f, 100, 40, 100, 1] for f in range(1, 91) for n in range(1, 5)], float
    )
    found = truth.copy()
    found[:, 1], found[:, 6] = -1, score
    found[:, 2:6] += np.random.default_rng(0).normal(0, noise, (len(found), 4))
    for name, rows in (("gt", truth), ("det", found)):
        (folder / name).mkdir(parents=True)
        np.savetxt(folder / name / f"{name}.txt", rows, "%g", ",")
    (folder / "seqinfo.ini").write_text("[Sequence]\nframeRate=30\n")
    return folder


def test_tuned_file_mends_a_preset_that_does_not_suit_the_detector(tmp_path, cli):
    clip, settings = write_sequence(tmp_path / "data/clip", noise=1, score=0.6), tmp_path / "settings.yaml"
    tuned = cli("tune", clip.parent, "-o", settings, "--preset", "bytetrack", "--trials", 60)
    assert "Held out: HOTA 0.00 -> 9" in tuned.stdout, tuned.stderr
    tracks = tmp_path / "tracks.txt"
    assert (
        cli("run", "--detections", clip / "det/det.txt", "--config", settings, "--tracks", tracks).returncode
        == 0
    )
    assert set(np.loadtxt(tracks, delimiter=",")[:, 1]) == {1, 2, 3, 4}


@pytest.mark.parametrize("offline", [False, True])
def test_noisy_boxes_gain_on_frames_that_were_held_out(tmp_path, offline):
    tuning = tune(write_sequence(tmp_path, noise=4), trials=60, offline=offline)
    assert tuning.gain > 0 and "weights" in tuning.settings
    assert (tuning.tuned_part[0].truth_boxes, tuning.held_out[0].truth_boxes) == (240, 120)


def test_without_a_gain_the_preset_is_kept(tmp_path):
    tune(write_sequence(tmp_path / "clip"), tmp_path / "out.yaml", trials=5, preset="iou")
    assert yaml.safe_load((tmp_path / "out.yaml").read_text()) == {"preset": "iou"}


def test_output_never_replaces_an_input(tmp_path):
    with pytest.raises(InputError, match="also an input"):
        tune(write_sequence(tmp_path), tmp_path / "gt/gt.txt")
