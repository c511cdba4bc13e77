"""Colours in and out, against what the ffmpeg program makes of the same files."""

import numpy as np
import pytest

from tests.video.clips import H264, box_in, ffmpeg, make_clip, probe, write_detections
from tracker import Painter, VideoWriter, open_video, track_video
from tracker.analytics import Analytics, Line, Zone
from tracker.analytics.drawing import draw_regions
from tracker.data import Detections, Frame, Tracks
from tracker.video import cv2
from tracker.video.drawing import colour_of
from tracker.video.hdr import KNEE, PEAK_NITS, WHITE_NITS
from tracker.video.yuv import BT601, BT709, YuvImage

LOSSLESS = "-c:v ffv1"
TONE_MAP = f"tonemap=mobius:param={KNEE}:desat=0:peak={PEAK_NITS / WHITE_NITS}"


def chart(width=192):
    """Every hue from left to right, from dark to bright and then to pale."""
    hue, rise = np.meshgrid(np.linspace(0, 179, width), np.linspace(0, 510, 128))
    hsv = np.dstack([hue, (510 - rise).clip(0, 200), rise.clip(0, 255)])
    return cv2.cvtColor(hsv.astype(np.uint8), cv2.COLOR_HSV2BGR)


def encoded(path, image, options):
    size = "{1}x{0}".format(*image.shape)
    ffmpeg(*f"-f rawvideo -pix_fmt bgr24 -s {size} -i - {options}".split(), path, input=image.tobytes())
    return path


def shown(path, size, filters="null"):
    flags = ["-sws_flags", "accurate_rnd+full_chroma_int", "-pix_fmt", "bgr24"]
    pixels = ffmpeg("-i", path, "-vf", filters, *flags, "-f", "rawvideo", "-")
    return np.frombuffer(pixels, np.uint8).reshape(-1, *size, 3)


@pytest.mark.parametrize(
    ("transfer", "nits", "pixel_format", "levels", "width"),
    [
        ("smpte2084", 203, "yuv420p10le", "tv", 192),
        ("smpte2084", 900, "yuv420p10le", "pc", 192),
        ("arib-std-b67", 600, "yuv420p10le", "tv", 192),
        ("arib-std-b67", 300, "yuv444p12le", "tv", 191),
        ("bt2020-10", 100, "yuv422p10le", "tv", 192),
    ],
)
def test_hdr_and_wide_colours_are_mapped_as_ffmpeg_maps_them(
    tmp_path, transfer, nits, pixel_format, levels, width
):
    widen = "format=gbrp,zscale=tin=709:pin=709:t=linear:p=2020,format=gbrpf32le"
    store = f"zscale=t={transfer}:npl={nits}:m=2020_ncl:r={levels}:agamma=0,format={pixel_format}"
    tags = f"-color_primaries bt2020 -color_trc {transfer} -colorspace bt2020nc -color_range {levels}"
    clip = encoded(tmp_path / "wide.mkv", chart(width), f"-vf {widen},{store} {tags} {LOSSLESS}")
    to_light = f"zscale=t=linear:npl={WHITE_NITS}:agamma=0,format=gbrpf32le,zscale=p=709"
    press = "null" if transfer == "bt2020-10" else TONE_MAP
    [expected] = shown(clip, (128, width), f"{to_light},{press},zscale=t=709,format=gbrp")
    [frame] = open_video(clip)
    assert cv2.PSNR(frame.image, expected) > 36


@pytest.mark.parametrize("matrix", ["bt709", "smpte170m"])
@pytest.mark.parametrize(
    ("pixel_format", "levels"), [("yuv420p", "tv"), ("yuv420p", "pc"), ("yuv444p", "tv")]
)
def test_colours_are_read_and_written_by_their_matrix_and_range(tmp_path, matrix, pixel_format, levels):
    convert = f"-vf scale=out_color_matrix={matrix}:out_range={levels} -pix_fmt {pixel_format}"
    tags = f"-colorspace {matrix} -color_range {levels}"
    clip = encoded(tmp_path / "in.mkv", chart(), f"{convert} {tags} {LOSSLESS}")
    [frame] = open_video(clip)
    assert cv2.PSNR(frame.image, chart()) > 37
    track_video(clip, tmp_path / "out.mp4", detector=lambda image: [])
    assert cv2.PSNR(shown(tmp_path / "out.mp4", (128, 192))[0], chart()) > 34


def test_a_video_keeps_its_colours_when_its_frames_change_kind(tmp_path):
    with VideoWriter(tmp_path / "out.mp4", 30) as writer:
        for index, pixels in enumerate([*(YuvImage.from_image(chart(), m) for m in (BT709, BT601)), chart()]):
            writer.write(Frame(index, index / 30, pixels))
    assert min(cv2.PSNR(image, chart()) for image in shown(tmp_path / "out.mp4", (128, 192))) > 33


@pytest.mark.parametrize("codec", [f"{H264} -refs 8", "-c:v mpeg4 -q:v 2 -g 60"])
def test_what_is_drawn_does_not_reach_later_frames_nor_copy_their_key_frames(tmp_path, codec):
    clip, output = make_clip(tmp_path / "in.mkv", options=codec), tmp_path / "out.mp4"
    track_video(clip, output, detections=write_detections(tmp_path / "boxes.csv"), smoothing=0)
    last, (left, top, _, _) = shown(output, (96, 160))[-1], box_in(59)
    assert last[top + 18, left].tolist() == pytest.approx(colour_of(1), abs=40)
    assert np.ptp(last[20:70, : left - 4], axis=2).max() < 25  # Still grey where the box has been.
    assert sum(frame["key_frame"] for frame in probe(output, "frame=key_frame")) == 1


@pytest.mark.parametrize("matrix", [BT601, BT709])
def test_planes_are_drawn_on_as_an_image_is(matrix):
    image = np.full((360, 640, 3), 90, np.uint8)
    planes, mask = YuvImage.from_image(image, matrix), np.zeros((1, 360, 640), bool)
    mask[0, 120:280, 120:180] = True
    found = Detections.from_columns([(101, 100, 200, 301)], masks=mask, keypoints=[[(150, 200, 1)]])
    tracks = Tracks.from_rows([[*found.boxes[0], 7, 0.9, 0, 0]], detections=found)
    analytics = Analytics([Line("a", [(0.6, 0), (0.7, 1)])], [Zone("b", [(0.8, 0.3), (1, 0.3), (0.9, 0.8)])])
    for canvas in (image, planes):
        draw_regions(canvas, analytics)
        Painter({0: "person"}).draw(canvas, tracks, 0)
    expected = YuvImage.from_image(image, matrix)
    assert cv2.PSNR(planes.layers[0], expected.layers[0]) > 40
    assert cv2.PSNR(*(cv2.blur(each.image, (7, 7)) for each in (planes, expected))) > 36
