import numpy as np
import pytest
from PIL import Image

from tests.video.clips import cut_short, number_in, picture
from tracker import InputError, open_video, track_video
from tracker.video import cv2, images

RAMP = np.linspace(0, 1, 48 * 64).reshape(48, 64)
BRIGHTNESS = [0.05, 0.2, 0.85, 0.4]  # The first alone would suggest fewer bits.


def save(folder, pages, form):
    if form == "stack":
        cv2.imwritemulti(str(folder / "stack.tif"), pages)
        return folder / "stack.tif"
    for index, page in enumerate(pages):
        cv2.imwrite(str(folder / f"{index}.{form}"), page)
    return folder


@pytest.mark.parametrize("form", ["stack", "tif", "png"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_all_frames_get_the_scale_of_the_camera_s_depth(form, channels, bits, tmp_path):
    pages = [np.dstack([RAMP * each * (2**bits - 1)] * channels).astype(np.uint16) for each in BRIGHTNESS]
    for frame, brightness in zip(open_video(save(tmp_path, pages, form)), BRIGHTNESS, strict=True):
        assert frame.image.dtype == np.uint8
        np.testing.assert_allclose(frame.image, np.dstack([RAMP * brightness * 255] * 3), atol=1.01)


@pytest.mark.parametrize("white", [1, 4095])
def test_floats_may_be_negative_or_missing(white, tmp_path):
    page = np.float32([[-white, np.nan, 0.2 * white, white]] * 4)
    assert next(iter(open_video(save(tmp_path, [page] * 2, "stack")))).image[0, :, 0].tolist() == [
        0,
        0,
        51,
        255,
    ]


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA"])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_every_kind_of_image_is_read_as_in_colour(mode, suffix, tmp_path):
    Image.fromarray(picture(0)).convert(mode).save(file := tmp_path / f"0.{suffix}")
    np.testing.assert_array_equal(next(iter(open_video(tmp_path))).image, cv2.imread(str(file)))


def test_a_stack_is_a_video(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "_CHUNK_BYTES", 7 * picture(0).nbytes)
    stack = save(tmp_path, [*map(picture, range(20))], "stack")
    found = [(frame.index, number_in(frame.image), frame.time) for frame in open_video(stack, fps=4)]
    assert found == [(n, n, n / 4) for n in range(20)]
    with pytest.raises(InputError, match="holds 20 frames; give that file by itself"):
        open_video(tmp_path)


def test_a_stack_that_is_cut_short_says_so(tmp_path, caplog):
    cut_short(stack := save(tmp_path, [*map(picture, range(9))], "stack"))
    assert [number_in(frame.image) for frame in open_video(stack)] == [0, 1, 2, 3]
    assert "cut short" in caplog.text


def test_a_stack_whose_chain_of_pages_is_broken_says_so(tmp_path, caplog):
    pages = [Image.fromarray(picture(number)) for number in range(6)]
    pages[0].save(stack := tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    assert (len(list(open_video(stack))), caplog.text) == (6, "")
    with Image.open(stack) as tiff:
        tiff.seek(2)
        pointer = tiff.tag_v2.offset + 2 + 12 * len(tiff.tag_v2)  # after the count of tags, and the tags
    with stack.open("r+b") as file:
        file.seek(pointer)
        file.write(bytes(4))
    assert [number_in(frame.image) for frame in open_video(stack)] == [0, 1, 2]
    assert "is damaged" in caplog.text


def test_pages_that_imagej_declares_are_not_lost_in_silence(tmp_path, caplog):
    Image.fromarray(picture(0)).save(tmp_path / "cut.tif", description="ImageJ=1.54f\nimages=40\n")
    assert len(list(open_video(tmp_path / "cut.tif"))) == 1
    assert "39 of its 40 frames" in caplog.text


def test_a_thumbnail_is_no_frame(tmp_path):
    cv2.imwritemulti(str(tmp_path / "photo.tif"), [picture(0), picture(0)[::8, ::8]])
    assert [frame.size for frame in open_video(tmp_path)] == [(160, 96)]


def test_frames_keep_the_first_size(tmp_path, caplog):
    pages = [picture(0), cv2.resize(picture(1), (320, 200)), cv2.resize(picture(2), (80, 60))]
    video = open_video(save(tmp_path, pages, "png"))
    assert [(frame.size, number_in(frame.image)) for frame in video] == [((160, 96), n) for n in range(3)]
    assert video.changes_size
    assert caplog.text.count("changes from") == caplog.text.count("160x96 to 320x200 at frame 2") == 1


@pytest.mark.parametrize("form", ["png", "jpg", "bmp"])
def test_detections_are_scaled_with_their_images(form, tmp_path):
    save(tmp_path, [cv2.resize(picture(0), None, fx=zoom, fy=2 * zoom) for zoom in (1, 1, 8, 0.5)], form)
    rows = [f"{n},-1,{40 * z},{60 * z},{20 * z},{80 * z},0.9" for n, z in enumerate((1, 1, 8, 0.5), 1)]
    (tmp_path / "det.txt").write_text("\n".join(rows))
    track_video(tmp_path, detections=tmp_path / "det.txt", tracks=tmp_path / "tracks.txt")
    tracks = np.loadtxt(tmp_path / "tracks.txt", delimiter=",")
    assert tracks[-3:, :6].tolist() == [[frame, 1, 40, 60, 20, 80] for frame in (2, 3, 4)]


def test_a_photo_s_size_is_that_of_the_upright_picture(tmp_path):
    exif = Image.Exif()
    exif[274] = 6  # Turn it clockwise.
    Image.fromarray(picture(0)).save(tmp_path / "0.jpg", exif=exif)
    assert images.image_size(tmp_path / "0.jpg") == next(iter(open_video(tmp_path))).size == (96, 160)
