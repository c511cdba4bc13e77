"""The stages around the tracker: drawing, camera motion, 4K video and HDR.

Usage: python benchmarks/video.py [DATA_FOLDER]
"""

import subprocess
import sys
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from run import STREET, TRACKER, best_of, run
from timing import against_fastest_peer, duration, measure, print_table

from tracker.data import Tracks
from tracker.video import cv2
from tracker.video.camera_motion import CameraMotionEstimator
from tracker.video.drawing import Painter
from tracker.video.hdr import KNEE, PEAK_NITS, WHITE_NITS
from tracker.video.reader import open_video
from tracker.video.writer import VideoWriter


def drawing(labels: int) -> list[object]:
    import supervision as sv

    image, random = np.zeros((1080, 1920, 3), np.uint8), np.random.default_rng(0)
    starts, speeds = random.uniform((100, 100), (1700, 900), (labels, 2)), random.uniform(-1, 1, (labels, 2))
    ids, painter, clocks = np.arange(1, labels + 1), Painter({0: "person"}), (count(), count())
    style = {"color_lookup": sv.ColorLookup.TRACK}
    annotators = (
        sv.TraceAnnotator(trace_length=45, thickness=2, **style),
        sv.BoxAnnotator(thickness=3, **style),
    )
    labeller = sv.LabelAnnotator(**style)

    def boxes(frame: int) -> np.ndarray:
        corners = starts + 60 * speeds * np.sin(frame / 30)
        return np.hstack([corners, corners + np.array([40, 100])])

    def ours() -> None:
        frame = next(clocks[0])
        rows = np.column_stack([boxes(frame), ids, np.zeros((labels, 3))])
        painter.draw(image, Tracks.from_rows(rows), frame / 30)

    def theirs() -> None:
        found = sv.Detections(boxes(next(clocks[1])), tracker_id=ids)
        for annotator in annotators:
            annotator.annotate(image, found)
        labeller.annotate(image, found, [f"person {id}" for id in ids])

    for _ in range(45):  # Until the trails are full.
        ours(), theirs()
    return [labels, *against_fastest_peer(measure({"tracker": ours, "supervision": theirs}))]


def camera_motion(data: Path) -> list[str]:
    reference = np.loadtxt(data / "data/mot17/MOT17-11/gmc/gmc.txt", delimiter=",")[:, 1:].reshape(-1, 2, 3)
    estimate, motions, seconds = CameraMotionEstimator(), [], []
    for frame in open_video(data / "videos/MOT17-11.mp4"):
        start = perf_counter()
        motions.append(estimate(frame.image))
        seconds.append(perf_counter() - start)
    points = np.array([(x, y, 1) for x in (480, 960, 1440) for y in (270, 540, 810)]).T
    gaps = (np.linalg.norm((reference - ours)[1:] @ points, axis=1) for ours in (motions, np.eye(2, 3)))
    return [duration(float(np.median(seconds))), *(f"{np.median(gap):.2f} px" for gap in gaps)]


def large_and_long(data: Path, scratch: Path) -> Iterator[list[object]]:
    for name, size, frames in (
        ("4K", (3840, 2160), 100),
        ("360p", (640, 360), 300),
        ("360p", (640, 360), 3000),
    ):
        source = open_video(data / "videos/vtest.avi")
        passes = (frame for _ in count() for frame in source)
        with VideoWriter(scratch / "in.mp4", source.fps) as writer:
            for index, frame in enumerate(islice(passes, frames)):
                writer.write(frame._replace(time=index / source.fps, image=cv2.resize(frame.image, size)))
        cost = run([*TRACKER, "run", scratch / "in.mp4", "-o", scratch / "out.mp4"])
        yield [name, frames, duration(cost.seconds), f"{cost.peak_mb:.0f} MB"]


def hdr(scratch: Path) -> Iterator[list[str]]:
    """Ten seconds of the street at 1080p with grain, at 8 Mbit/s. It needs an ffmpeg with zimg and x265."""
    enlarge = "scale=1920:1080,noise=c0s=6:c0f=t,setparams=color_primaries=bt709:color_trc=bt709"
    encodings = {"H.264": f"-vf {enlarge} -c:v libx264 -preset veryfast"}
    for name, transfer in (("HEVC, PQ", "smpte2084"), ("HEVC, HLG", "arib-std-b67")):
        widen = f"zscale=t={transfer}:p=2020:m=2020_ncl:npl=300:agamma=0,format=yuv420p10le"
        tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
        encodings[name] = f"-vf {enlarge},{widen} {tags} -c:v libx265 -preset ultrafast"
    clips = {name: scratch / f"{number}.mp4" for number, name in enumerate(encodings)}
    for name, options in encodings.items():
        ffmpeg("-t", 10, "-i", STREET, *options.split(), "-b:v", "8M", clips[name])
    costs = [
        best_of(3, {name: [*TRACKER, "run", clip, *output] for name, clip in clips.items()})
        for output in (["-o", scratch / "out.mp4"], [])
    ]
    for name, clip in clips.items():
        cpu = [(cost[name].cpu_seconds, cost["H.264"].cpu_seconds) for cost in costs]
        match = "" if name == "H.264" else f"{psnr_against_ffmpeg(clip):.1f} dB"
        yield [name, *(f"{duration(own)}, {own / plain:.1f}x" for own, plain in cpu), match]


def psnr_against_ffmpeg(clip: Path) -> float:
    """Of the first frame."""
    to_light = f"zscale=t=linear:npl={WHITE_NITS}:agamma=0,format=gbrpf32le,zscale=p=709"
    press = f"tonemap=mobius:param={KNEE}:desat=0:peak={PEAK_NITS / WHITE_NITS}"
    picture = clip.with_suffix(".png")
    ffmpeg("-i", clip, "-frames:v", 1, "-vf", f"{to_light},{press},zscale=t=709,format=gbrp", picture)
    return cv2.PSNR(next(iter(open_video(clip))).image, cv2.imread(str(picture)))


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-y", *map(str, arguments)], check=True, capture_output=True)


def main(data: Path, scratch: Path) -> None:
    header = ["Objects", "tracker", "Peer", "Its time", "Speed-up"]
    print_table("Boxes, labels and trails on a 1080p frame", header, map(drawing, (10, 200)))
    header = ["A 1080p frame", "Median gap to BoT-SORT's matrices", "The same for no motion"]
    print_table("Camera motion on MOT17-11.mp4", header, [camera_motion(data)])
    header = ["Size", "Frames", "Whole process", "Peak memory"]
    print_table("`tracker run -o` with the motion detector", header, large_and_long(data, scratch))
    header = ["Clip", "CPU time of `tracker run -o`", "Without `-o`", "PSNR against ffmpeg's tone mapping"]
    print_table("HDR", header, hdr(scratch))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"), Path(folder))
