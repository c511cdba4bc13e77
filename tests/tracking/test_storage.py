"""Saving, loading, pickling and copying a tracker."""

import copy
import io
import json
import pickle
import subprocess
import sys
import zipfile
from base64 import b64decode, b64encode
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.format import descr_to_dtype

from tests.tracking.scenes import busy_street, tables
from tracker import Detections, InputError, Tracker

ROOT = Path(__file__).parents[2]


def saved(tracker):
    file = io.BytesIO()
    tracker.save(file)
    return file.getvalue()


def zipped(document):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("tracker.json", json.dumps(document))
    return file


@pytest.fixture
def busy():
    tracker = Tracker()
    tables(tracker, busy_street()[:50])
    return tracker


@pytest.fixture
def document(busy):
    return json.loads(zipfile.ZipFile(io.BytesIO(saved(busy))).read("tracker.json"))


def test_resuming_in_a_new_process_equals_an_unbroken_run(tmp_path):
    scene, tracker = busy_street(1000, 150), Tracker(fps=25, lost_seconds=2)
    tables(tracker, scene[:500])
    tracker.save(tmp_path / "state")
    code = (
        "import json, sys; from tracker import Tracker; from tests.tracking.scenes import *;"
        "print(json.dumps(tables(Tracker.load(sys.argv[1]), busy_street(1000, 150)[500:])))"
    )
    resumed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "state"], cwd=ROOT)
    assert json.loads(resumed) == tables(tracker, scene[500:])


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_copy_goes_on_alike_and_apart(busy, clone):
    rest = busy_street()[50:]
    assert tables(clone(busy), rest) == tables(busy, rest)


def test_newer_format_asks_for_an_upgrade(document):
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        Tracker.load(zipped(document | {"version": 99}))


def test_damaged_file_is_refused_or_unharmed(busy):
    whole, random, refused = saved(busy), np.random.default_rng(0), 0
    rest = busy_street()[50:53]
    expected = tables(busy, rest)
    for attempt in range(300):
        damaged = bytearray(whole[: random.integers(len(whole))] if attempt % 3 == 0 else whole)
        for place in random.integers(-130, 60 if attempt % 2 else len(whole), 2) if attempt % 3 else ():
            damaged[place] = random.integers(256)
        try:
            assert tables(Tracker.load(io.BytesIO(damaged)), rest) == expected
        except InputError:
            refused += 1
    assert refused > 200


def test_no_value_in_a_sound_file_crashes_the_tracker(document):
    odd = [-1, 0, 2**62, -(2**63), 1e308, -1e308, 1e-320, np.nan]
    frames, loaded = busy_street()[50:53], 0
    for part in ("scene", "noise_model", "cues", "borders", "entries", "tracks", "filters", "amodal"):
        records = np.frombuffer(b64decode(document[part]["base64"]), descr_to_dtype(document[part]["dtype"]))
        for field, value in product(records.dtype.names, odd):
            changed = records.copy()
            with np.errstate(invalid="ignore"):
                changed[field] = np.array(value).astype(changed.dtype[field])
            encoded = document[part] | {"base64": b64encode(changed.tobytes()).decode()}
            with suppress(InputError):
                tracker = Tracker.load(zipped(document | {part: encoded}))
                loaded += 1
                tables(tracker, frames)
                assert len(tracker.lost) + len(tracker.predict()) < 200
    assert loaded > 100


@pytest.mark.parametrize("kind", ["xyxy", "cxcywha", "xy"])
def test_no_structure_in_a_sound_file_crashes_the_tracker(kind):
    rng, tracker = np.random.default_rng(0), Tracker()
    points = rng.uniform(0, 500, (5, 2))
    extras = {"embeddings": rng.random((5, 8)), "keypoints": rng.uniform(0, 500, (5, 3, 2))}
    found = {
        "xyxy": Detections.from_columns(np.hstack([points, points + 30]), **extras),
        "cxcywha": Detections.from_rotated(np.hstack([points, np.tile([30, 10, 1], (5, 1))]), **extras),
        "xy": Detections.from_points(points, **extras),
    }[kind]
    for _ in range(5):
        tracker.update(found)
    document, refused = json.loads(zipfile.ZipFile(io.BytesIO(saved(tracker))).read("tracker.json")), 0
    odd = [None, -1, 2, 2**70, 1.5, True, "xy", [], {}, [[1]], document["tracks"], document["looks"]]
    for name, part in document.items():
        changes = [*odd]
        if isinstance(part, dict) and "base64" in part:
            changes += [part | {"base64": text} for text in ("", "?", 3, 2 * part["base64"])]
            changes += [part | {"dtype": dtype} for dtype in ("O", "<U1", "V0", "<c8", [["id", "O"]], 7)]
        for change in changes:
            try:
                Tracker.load(zipped(document | {name: change})).update(found)
            except InputError:
                refused += 1
    assert refused > 250
