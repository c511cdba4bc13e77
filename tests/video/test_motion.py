"""The motion detector and the camera motion estimator, on pictures whose truth is known."""

import numpy as np
import pytest

from tracker import Tracker, iou_matrix
from tracker.detectors.filters import BoxFilter, filtered
from tracker.detectors.motion import MotionDetector
from tracker.errors import InputError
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


def noisy(images, seed=0):
    random = np.random.default_rng(seed)
    grain = random.normal(0, 2, (400, 320, 1)).astype(np.float32)
    for image in images:
        yield (image + grain[random.integers(200) :][:180]).clip(0, 255).astype(np.uint8)


def count_ids(images):
    detector, tracker = MotionDetector(FPS), Tracker(fps=FPS)
    for image in images:
        tracker.update(detector(image))
    return tracker.last_id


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


def in_grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


TROUBLES = {
    "none": lambda image, step: image,
    "exposure": lambda image, step: cv2.convertScaleAbs(image, alpha=(1, 1.4, 0.5)[step // 12 % 3]),
    "white balance": lambda image, step: (image * ((1, 1, 1), (1.2, 1, 0.8))[step > 30]).astype(np.uint8),
    "noise": lambda image, step: (
        (image + np.random.default_rng(step).normal(0, 5, image.shape)).clip(0).astype("u1")
    ),
    "dusk": lambda image, step: image // 4,
    "tremor": lambda image, step: shifted(image, *np.random.default_rng(step).normal(0, 1, 2)),
    "wind": lambda image, step: shifted(image, 3 * np.sin(2.1 * step), 2.5 * np.sin(1.3 * step)),
    "dropout": lambda image, step: image * (step != 9),
    "grey": lambda image, step: in_grey(image),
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


def test_someone_who_stands_for_minutes_is_kept_as_the_light_fades_and_leaves_no_ghost():
    steps = [*range(20), *[20] * (180 * FPS), *range(20, 100)]
    fading = np.linspace(1, 0.7, len(steps))
    images = (scene((walker(step), RED)) * light for step, light in zip(steps, fading, strict=True))
    found = detect(noisy(images))
    for index in range(12, len(steps) - 25):
        assert_found(found[index], walker(steps[index]))
    assert not any(map(len, found[-10:]))


def test_a_parked_car_becomes_background_and_its_space_is_no_object():
    steps = [*range(0, 20, 2), *[20] * 1230, *range(20, 100, 2), *[100] * 10]
    detector = MotionDetector(2)
    found = [detector(scene((walker(step), BLUE)))[:, :4] for step in steps]
    assert_found(found[1150], walker(20))
    assert not any(map(len, found[1225:1240] + found[-10:]))
    assert_found(found[1260], walker(steps[1260]))


def test_someone_in_the_first_frame_leaves_no_ghost():
    assert_found(detect(scene((walker(step), RED)) for step in range(20, 50))[-1], walker(49))


def test_a_light_that_comes_on_is_no_object():
    assert not any(map(len, detect(scene(*[((100, 50, 140, 80), 250)] * (step > 10)) for step in range(50))))


def test_someone_whose_clothes_match_the_wall_is_one_object():
    def images():
        for step in range(70):
            x = 5 * min(step, 30) - 40
            head, chest, legs = (x + 12, 20, x + 28, 38), (x, 48, x + 40, 90), (x + 4, 98, x + 36, 165)
            yield scene((head, (90, 120, 210)), (chest, BLUE), (legs, 20))

    assert count_ids(noisy(images())) == 1
    assert_found(detect(images())[-1], (110, 20, 150, 165))


def rain(image, step, random):
    image = in_grey(image) // 2
    for x, y, length in random.integers((0, -10, 12), (320, 180, 36), (8, 3)).tolist():
        cv2.line(image, (x, y), (x - 3, y + length), (170, 170, 170), 1, cv2.LINE_AA)
    return image


def leaves(image, step, random):
    gust = 1 + 4 * np.sin(step / 25) ** 2
    for x, y, phase in np.random.default_rng(5).uniform((150, 5, 0), (260, 45, 1), (90, 3)):
        centre = round(16 * (x + gust * np.sin(0.5 * step + phase))), round(16 * y)
        cv2.circle(image, centre, 16 * 3, (30, 80, 40), cv2.FILLED, cv2.LINE_AA, 4)
    return image


def headlights(image, step, random):
    image[10:45, 120:210], image[15:30, 140:190] = 230, 30  # A parked van.
    y, x = np.ogrid[:180, :320]
    beam = np.exp(-(np.hypot(x - 10 * (step - 30), 1.5 * (y - 40)) ** 2) / 50**2)
    return image * (0.3 + 0.7 * beam[..., None])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("nuisance", [rain, leaves, headlights])
def test_a_nuisance_gets_no_id_and_hides_nobody(nuisance, seed):
    random = np.random.default_rng(seed)
    images = [nuisance(scene((walker(step - 100), RED)), step, random) for step in range(170)]
    assert count_ids(noisy(images[:100], seed)) == 0
    assert count_ids(noisy(images, seed)) == 1


def test_a_lorry_that_fills_the_view_is_one_object():
    lorry = np.full((140, 400, 3), (190, 130, 50), np.uint8)
    cv2.putText(lorry, "REMOVALS", (15, 90), cv2.FONT_HERSHEY_SIMPLEX, 2.2, (250, 250, 250), 6)

    def images():
        for front in range(-300, 900, 14):
            move = np.float32([[1, 0, front - 400], [0, 1, 25]])
            yield cv2.warpAffine(lorry, move, (320, 180), scene(), borderMode=cv2.BORDER_TRANSPARENT)

    assert count_ids(noisy(images())) == 1
    assert_found(detect(images())[47], (0, 25, 320, 165))


@pytest.mark.parametrize("empty_steps", [0, 20])
def test_a_crowd_is_not_a_moving_camera(empty_steps, caplog):
    random, detector, boxes = np.random.default_rng(0), MotionDetector(FPS), []
    starts, speeds = random.uniform((0, 0), (360, 150), (90, 2)), random.uniform(-4, 4, 90)
    clothes = random.integers(0, 255, (90, 6, 3, 3), np.uint8).repeat(7, 1).repeat(6, 2)
    for step in range(-empty_steps, 80):
        image = np.pad(scene(), ((0, 20), (30, 30), (0, 0)))
        for (x, y), speed, cloth in zip(starts, speeds, clothes, strict=True) if step >= 0 else ():
            image[int(y) :, int((x + speed * step) % 360) :][:42, :18] = cloth
        boxes.append(len(detector(image[:180, 30:350])))
    assert not caplog.text
    assert np.count_nonzero(boxes[-60:]) > 50


def test_a_solid_object_is_surer_than_a_faint_or_thin_one():
    detector = MotionDetector(FPS)
    for step in range(30):
        image = scene((walker(step), RED), ((2 * step - 4, 130, 2 * step, 170), RED))
        image[5:45, max(8 * step - 20, 0) : 8 * step] += 28
        found = detector(image)
    faint, solid, thin = found[found[:, 1].argsort(), 4]
    assert solid > 0.8
    assert max(faint, thin) < solid - 0.1


def test_at_three_frames_a_second_a_fast_object_has_a_box_whenever_in_view():
    detector = MotionDetector(3)
    for front in range(-140, 350, 70):
        car = (max(front - 50, 0), 70, front, 100)
        found = detector(scene((car, BLUE)))[:, :4]
        if front > 0:
            assert_found(found, car)


def test_boxes_are_valid_at_the_edges_of_a_shaking_picture():
    random, detector, boxes = np.random.default_rng(0), MotionDetector(FPS), []
    for step in range(200):
        along = 3 * step % 300
        figures = (along, 0, along + 20, 8), (313, along // 2, 320, along // 2 + 30), walker(step % 90)
        image = shifted(scene(*((box, RED) for box in figures)), *random.normal(0, 3, 2))
        boxes.extend(detector(image)[:, :4].reshape(-1, 2, 2))
    low, high = np.swapaxes(boxes, 0, 1)
    assert ((low >= 0) & (low < high) & (high <= (320, 180))).all()


def test_a_change_of_size_starts_afresh():
    images = [scene((walker(step), RED)) for step in range(40)]
    found = detect(images[:5] + [cv2.resize(image, (960, 540)) for image in images])
    assert_found(found[-1], np.multiply(walker(39), 3))


@pytest.mark.parametrize("size", [(1, 1), (900, 2), (3, 900), (33, 47), (180, 320)])
def test_boxes_stay_in_a_picture_of_any_shape(size):
    images = [scene((walker(step), RED)) for step in range(40)]
    images += [cv2.resize(image, size) for image in images] + images
    found = detect(images, strict=False)
    assert (np.vstack(found[40:80]).reshape(-1, 2) <= size).all()
    assert_found(found[-1], walker(39))


def test_a_read_only_view_with_gaps_is_an_image_like_any_other():
    images = [scene((walker(step), RED)) for step in range(20)]
    views = [np.broadcast_to(np.dstack([image, image])[..., :3], image.shape) for image in images]
    assert_found(detect(views)[-1], walker(19))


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


def test_after_forgetting_it_is_like_a_new_detector():
    def boxes(detector, seed):
        scene = np.random.default_rng(seed).integers(60, 120, (24, 32, 3), np.uint8).repeat(8, 0).repeat(8, 1)
        frames = np.tile(scene, (30, 1, 1, 1))
        for index, image in enumerate(frames):
            image[60:110, 5 * index : 5 * index + 30] = 250
        return [detector(image).tolist() for image in frames]

    used = filtered(MotionDetector(), [0], BoxFilter())
    boxes(used, seed=0)
    used.forget()
    found = boxes(used, seed=1)
    assert found[-1] and found == boxes(MotionDetector(), seed=1)
