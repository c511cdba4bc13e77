"""The job of `tracker run VIDEO --detections FILE -o OUT`, done with supervision and `trackers`."""

import sys

import numpy as np
import supervision as sv
from trackers import ByteTrackTracker


def main(video: str, detections_file: str, output: str) -> None:
    table = np.loadtxt(detections_file, delimiter=",")
    info = sv.VideoInfo.from_video_path(video)
    tracker = ByteTrackTracker(frame_rate=info.fps)
    style = {"color_lookup": sv.ColorLookup.TRACK}
    boxes, labels = sv.BoxAnnotator(thickness=3, **style), sv.LabelAnnotator(**style)
    trails = sv.TraceAnnotator(sv.ColorPalette.DEFAULT, sv.Position.BOTTOM_CENTER, 45, thickness=3, **style)
    with sv.VideoSink(output, info) as sink:
        for number, image in enumerate(sv.get_video_frames_generator(video), 1):
            rows = table[table[:, 0] == number]
            found = sv.Detections(sv.xywh_to_xyxy(rows[:, 2:6]), confidence=rows[:, 6])
            tracks = tracker.update(found)
            tracks = tracks[tracks.tracker_id >= 0]
            trails.annotate(image, tracks)
            boxes.annotate(image, tracks)
            labels.annotate(image, tracks, [str(id) for id in tracks.tracker_id])
            sink.write_frame(image)


if __name__ == "__main__":
    main(*sys.argv[1:])
