"""The motion detector and the camera motion estimator, on pictures whose truth is known."""

import numpy as np
import pytest

from tracker import iou_matrix
from tracker.detectors.motion import MotionDetector
from tracker.errors import InputError
from tracker.evaluation import evaluate
from tracker.run.job import track_video
from tracker.video import cv2
from tracker.video.camera_motion import CameraMotionEstimator

FPS = 10
GROUND = cv2.resize(np.random.default_rng(0).integers(110, 170, (45, 200, 3), np.uint8), (1200, 270))
RED, BLUE = (30, 30, 200), (160, 60, 10)


def scene(*figures, left=0):
    image = GROUND[20:200, left : left + 320].copy()
    for (x1, y1, x2, y2), colour in figures:
        image[y1:y2, max(0, x1) : max(0, x2)] = colour
    return image


def walker(step):
    return 4 * step - 20, 60, 4 * step, 110


def detect(images, **options):
    detector = MotionDetector(FPS, **options)
    return [detector(image)[:, :4] for image in images]


def assert_found(found, *truth):
    assert len(found) == len(truth)
    assert iou_matrix(truth, found).max(1).min() > 0.65


def shifted(image, x, y):
    return cv2.warpAffine(
        image, np.float32([[1, 0, x], [0, 1, y]]), (320, 180), borderMode=cv2.BORDER_REPLICATE
    )


def with_shadow(image, step):
    ahead = np.s_[98:110, 4 * step : 4 * step + min(45, 8 * step)]
    image[ahead] = image[ahead] * 0.65
    return image


def behind_a_post(image, step):
    image[:, 150:156] = 40
    return image


TROUBLES = {
    "none": lambda image, step: image,
    "exposure": lambda image, step: cv2.convertScaleAbs(image, alpha=(1, 1.4, 0.5)[step // 12 % 3]),
    "white balance": lambda image, step: (image * ((1, 1, 1), (1.2, 1, 0.8))[step > 30]).astype(np.uint8),
    "noise": lambda image, step: (
        (image + np.random.default_rng(step).normal(0, 5, image.shape)).clip(0).astype("u1")
    ),
    "dusk": lambda image, step: image // 4,
    "tremor": lambda image, step: shifted(image, *np.random.default_rng(step).normal(0, 1, 2)),
    "shadow": with_shadow,
    "post": behind_a_post,
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_one_walker_is_one_box(trouble):
    found = detect(TROUBLES[trouble](scene((walker(step), RED)), step) for step in range(60))
    for step in range(12, 60):
        assert_found(found[step], walker(step))


def test_a_grey_object_is_no_shadow():
    assert_found(detect(scene((walker(step), 85)) for step in range(30))[-1], walker(29))


def test_two_who_pass_each_other_stay_two():
    paths = [(walker(step), (320 - 4 * step, 70, 340 - 4 * step, 120)) for step in range(60)]
    found = detect(scene((one, RED), (other, BLUE)) for one, other in paths)
    for step in range(12, 60):
        assert_found(found[step], *paths[step])


def test_someone_who_stands_still_is_kept():
    assert_found(detect(scene((walker(min(step, 20)), RED)) for step in range(220))[-1], walker(20))


def test_someone_in_the_first_frame_leaves_no_ghost():
    assert_found(detect(scene((walker(step), RED)) for step in range(20, 50))[-1], walker(49))


def test_a_light_that_comes_on_is_no_object():
    assert not any(map(len, detect(scene(*[((100, 50, 140, 80), 250)] * (step > 10)) for step in range(50))))


def test_a_change_of_size_starts_afresh():
    images = [scene((walker(step), RED)) for step in range(40)]
    found = detect(images[:5] + [cv2.resize(image, (960, 540)) for image in images])
    assert_found(found[-1], np.multiply(walker(39), 3))


def test_a_moving_camera_is_refused_or_waited_out(caplog):
    with pytest.raises(InputError, match=r"camera is moving.*--detector"):
        detect(scene(left=5 * step) for step in range(30))
    pan_then_rest = (
        scene((walker(step - 50), RED), left=5 * np.clip(step - 15, 0, 25)) for step in range(80)
    )
    found = detect(pan_then_rest)
    assert not any(map(len, found[22:50]))
    assert_found(found[-1], walker(29))
    assert caplog.text.count("--detector") == 1


@pytest.mark.parametrize(
    ("backdrop", "count", "noise"), [((60, 60), 20, 0), ((0, 0), 20, 0), ((40, 160), 4, 6)]
)
def test_a_scene_without_texture_is_not_taken_for_a_moving_camera(backdrop, count, noise):
    random, images = np.random.default_rng(1), []
    for step in range(30):
        image = np.tile(np.linspace(*backdrop, 400)[:, None], (240, 1, 3))
        for place in range(count):
            left, top = 70 * (place % 5) + 2 * step, 10 + 60 * (place // 5)
            image[top : top + 30, left : left + 14] = 240
        images.append((image + random.normal(0, noise, (240, 400, 1))).clip(0, 255).astype(np.uint8))
    assert len(detect(images)[-1]) == count


def test_real_clips(shared, tmp_path):
    track_video(shared / "videos/vtest.avi", tracks=tmp_path / "t.txt")
    assert evaluate(shared / "data/mot15/PETS09-S2L1/gt/gt.txt", tmp_path / "t.txt").hota > 48
    assert track_video(shared / "videos/car-detection.mp4").tracks == 4
    for name in ("MOT17-11.mp4", "dashcam-solidWhiteRight.mp4"):
        with pytest.raises(InputError, match="camera is moving"):
            track_video(shared / "videos" / name)


def test_camera_motion_is_that_of_the_background():
    before = cv2.resize(GROUND[:, :480], (1920, 1080))
    motion = cv2.getRotationMatrix2D((900, 500), 1, 1.02) + np.array([[0, 0, 25], [0, 0, -10]])
    after = cv2.warpAffine(before, motion, (1920, 1080), borderMode=cv2.BORDER_REFLECT)
    after[300:900, 200:800] = before[300:900, 230:830]  # An object with a course of its own.
    estimate, corners = CameraMotionEstimator(), np.array([[0, 1920, 0], [0, 0, 1080], [1, 1, 1]])
    assert (estimate(before) == np.eye(2, 3)).all()
    assert estimate(after) @ corners == pytest.approx(motion @ corners, abs=1)


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (90, 160)])
def test_a_blank_or_tiny_picture_shows_no_motion(size):
    estimate, detector, image = (
        CameraMotionEstimator(),
        MotionDetector(FPS),
        np.full((*size, 3), 90, np.uint8),
    )
    for _ in range(6):
        assert (estimate(image) == np.eye(2, 3)).all()
        assert detector(image).shape == (0, 6)
