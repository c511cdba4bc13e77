import os
import random
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest

from tests.damage import damage
from tests.video.clips import (
    H264,
    cut_short,
    ffmpeg,
    frame_times,
    make_clip,
    number_in,
    picture,
    tag_rotation,
    zero_the_middle,
)
from tracker.errors import InputError
from tracker.video import cv2
from tracker.video.frame_index import PYAV_VERSION
from tracker.video.reader import open_video

INTERLACED = "-flags +ildct+ilme -vf setfield=tff"
AV1 = "-c:v libaom-av1 -usage realtime -cpu-used 8 -pix_fmt yuv420p -g 15 -crf 20 -b:v 0"
KINDS = {
    "a.mp4": f"{H264} -movflags +faststart",
    "a.mkv": H264,
    "a.ts": H264,
    "h264.avi": H264,
    "mpeg4.avi": "-c:v mpeg4 -q:v 4 -g 15",
    "mjpeg.avi": "-c:v mjpeg -q:v 4",
    "a.mpg": "-c:v mpeg2video -q:v 4 -g 15",
    "a.h264": H264,
    "interlaced.mp4": f"{H264} {INTERLACED} -movflags +faststart",
    "interlaced.avi": f"-c:v mpeg4 -q:v 4 -g 15 {INTERLACED}",
    "av1.mkv": AV1,
}


@pytest.mark.parametrize("name", KINDS)
def test_frames_keep_their_numbers_and_times_through_damage(tmp_path, name, caplog):
    path = make_clip(tmp_path / name, 150, KINDS[name])
    frames = list(video := open_video(path))
    assert [frame.index for frame in frames] == [number_in(frame.image) for frame in frames] == [*range(150)]
    assert [frame.time for frame in frames] == pytest.approx(np.arange(150) / 30, abs=1e-3)
    assert (video.fps, video.frame_count, video.lost_frames, caplog.text) == (30, 150, 0, "")
    if name == "a.h264":
        return  # A raw stream has no clock by which to miss a frame.
    zero_the_middle(path)
    frames = list(video := open_video(path))
    assert 10 < video.lost_frames == 150 - len(frames) < 35
    assert f"{video.lost_frames} of its 150 frames" in caplog.text
    if name.endswith(".avi") and PYAV_VERSION < 17:
        return  # Only an AVI's index says where the frames were lost.
    assert [(frame.index, number_in(frame.image)) for frame in frames[-45:]] == [
        (n, n) for n in range(105, 150)
    ]
    assert frames[-1].time == pytest.approx(149 / 30, abs=1e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "mpeg4.avi"])
def test_a_file_cut_short_gives_what_it_has_and_reports_the_rest(tmp_path, name, caplog):
    cut_short(path := make_clip(tmp_path / name, 150, KINDS[name]))
    frames = list(video := open_video(path))
    assert 65 < len(frames) == frames[-1].index + 1 == 150 - video.lost_frames
    assert "cut short" in caplog.text


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_pause_in_a_sound_file_is_no_damage(tmp_path, suffix):
    options = f"-vf setpts=PTS+gte(N\\,30)*20 -fps_mode passthrough {H264}"
    path = make_clip(tmp_path / f"pause{suffix}", options=options)
    frames, times = list(video := open_video(path)), frame_times(path)
    assert [frame.index for frame in frames] == [*range(60)]
    assert [frame.time for frame in frames] == pytest.approx(times - times[0], abs=1e-3)
    assert (video.lost_frames, frames[30].time) == (0, pytest.approx(50 / 30, abs=1e-3))


def test_a_clip_trimmed_without_encoding_starts_at_its_first_shown_frame(clip, tmp_path):
    ffmpeg("-ss", 0.7, "-i", clip, "-c", "copy", tmp_path / "trimmed.mp4")
    frames = list(video := open_video(tmp_path / "trimmed.mp4"))
    assert [(frame.index, number_in(frame.image)) for frame in frames] == [(n, n + 21) for n in range(39)]
    assert (video.lost_frames, frames[0].time) == (0, 0)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_frames_stand_as_ffmpeg_shows_them(tmp_path, degrees):
    tag_rotation(path := make_clip(tmp_path / "turned.mp4", 3), degrees)
    ffmpeg("-i", path, "-frames:v", 1, tmp_path / "shown.png")
    shown, video = cv2.imread(str(tmp_path / "shown.png")), open_video(path)
    assert cv2.PSNR(shown, next(iter(video)).image) > 35
    assert (video.height, video.width) == shown.shape[:2] == np.rot90(picture(0), degrees // 90).shape[:2]


def test_a_broadcast_may_turn_interlaced(tmp_path):
    parts = [make_clip(tmp_path / "part.ts", 30, f"{H264} {how}").read_bytes() for how in ("", INTERLACED)]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    assert [number_in(frame.image) for frame in open_video(tmp_path / "both.ts")] == 2 * [*range(30)]


@pytest.mark.parametrize("tags", ["-colorspace ycgco", "-colorspace bt2020c -color_primaries bt2020"])
def test_a_rare_matrix_is_no_obstacle(tmp_path, tags):
    clip = make_clip(tmp_path / "rare.mp4", 3, f"{H264} {tags}")
    assert [number_in(frame.image) for frame in open_video(clip)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("hdr.mp4", "-c:v libx264 -pix_fmt yuv420p10le -color_trc smpte2084 -color_primaries bt2020"),
        ("a.jpg", ""),
        ("a.png", ""),
        ("a.tif", ""),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_any_damage_gives_frames_of_one_size_or_a_refusal(tmp_path, name, options):
    path = make_clip(tmp_path / name, 3 if options else 1, f"-vf scale=32:16 {options}")
    content, chance, read = path.read_bytes(), random.Random(0), 0
    for _ in range(40):
        path.write_bytes(damage(content, chance))
        with suppress(InputError):
            for frame in (video := open_video(path if options else tmp_path)):
                assert frame.image.shape == (video.height, video.width, 3)
                read += 1
    assert read or name == "a.png"  # Its checksums catch nearly all.


def test_tags_need_not_be_unicode(clip, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", "-metadata", os.fsdecode(b"title=caf\xe9"), tmp_path / "tagged.mkv")
    assert len(list(open_video(tmp_path / "tagged.mkv"))) == 60


def test_time_runs_on_through_joined_recordings(tmp_path):
    path = make_clip(tmp_path / "joined.ts", 30)
    path.write_bytes(path.read_bytes() * 2)
    assert [frame.time for frame in open_video(path)] == pytest.approx(np.arange(60) / 30)


@pytest.mark.parametrize(
    "name", ["cam-12:30.mp4", "übung 映像.mp4", "100%d.mp4", os.fsdecode(b"caf\xe9.mp4")]
)
def test_awkward_names(clip, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(clip.read_bytes())
    assert len(list(open_video(name))) == 60


def test_fps_replaces_the_timing(clip):
    assert [frame.time for frame in open_video(clip, fps=5)][:3] == [0, 0.2, 0.4]


def test_a_folder_is_read_in_natural_order_past_a_broken_image(tmp_path, caplog):
    (images := tmp_path / "img1").mkdir()
    for index in range(12):
        cv2.imwrite(str(images / f"shot{index}.{'PNG' if index % 2 else 'jpg'}"), picture(index))
    (images / "shot4.jpg").write_bytes(b"broken")
    (images / "._shot1.jpg").write_bytes(b"left by macOS")
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=4\n")
    for folder in (tmp_path, images):
        found = [(frame.index, number_in(frame.image), frame.time) for frame in open_video(folder)]
        assert found == [(n, n, n / 4) for n in range(12) if n != 4]
    assert "1 of its 12 frames" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "does not exist"),
        ("empty.mp4", b"", "is empty"),
        ("noise.mp4", bytes(range(256)) * 40, "not a video"),
        ("det.txt", b"1,-1,10,10,20,40,0.9\n" * 500, "holds no video"),
        (".", None, "holds no images"),
    ],
)
def test_what_is_no_video_is_refused(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_video(tmp_path / name)


def test_sound_alone_and_an_unfinished_recording_are_refused(clip, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.2", tmp_path / "sound.mp4")
    with pytest.raises(InputError, match="holds no video"):
        open_video(tmp_path / "sound.mp4")
    (tmp_path / "unfinished.mp4").write_bytes(clip.read_bytes()[:20_000])
    with pytest.raises(InputError, match="unfinished"):
        open_video(tmp_path / "unfinished.mp4")


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    data = bytearray(cv2.imencode(".png", picture(0))[1])
    data[16:24] = struct.pack(">II", 12_000, 12_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    for source in (tmp_path, tmp_path / "huge.png"):
        with pytest.raises(InputError, match="12000x12000, over the limit"):
            open_video(source)
