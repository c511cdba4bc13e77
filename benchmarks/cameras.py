"""`tracker watch` on RTSP cameras of 640x480 at 10 fps with the motion detector, lines, a zone and stills.

    python benchmarks/cameras.py --cameras 8 --minutes 20    # cameras and broker killed and frozen in turn
    python benchmarks/cameras.py --most                      # the most cameras held

It needs Linux, mediamtx, mosquitto and ffmpeg, which run on the same cores. Delay runs from the arrival of a
frame's packet, before decoding, until its events are ready, and is read from the histogram in /metrics.
"""

import argparse
import itertools
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families
from timing import print_table

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
from tests.services import Broker, Process, RtspServer, wait_for  # noqa: E402

FPS, WARM_UP, TRIAL_SECONDS = 10, 4, 10
COLUMNS = [
    "Frames a second",
    "Dropped",
    "Median delay",
    "99th percentile",
    "Memory",
    "Cores used",
    "Cores idle",
]
REGIONS = {
    "lines": {"across": [0.5, 0, 0.5, 1], "along": [0, 0.6, 1, 0.6]},
    "zones": {"square": {"points": [0.3, 0.3, 0.8, 0.3, 0.8, 0.8, 0.3, 0.8], "dwell": 5}},
}


class Site:
    def __init__(self, url, server, broker, publishers, clip):
        self.client = httpx.Client(base_url=url, trust_env=False, timeout=60)
        self.server, self.broker, self.publishers, self.clip = server, broker, publishers, clip

    def read(self):
        """Every metric, summed over the cameras. A bucket of the delay histogram is under its bound."""
        totals = Counter(clock=time.monotonic(), idle=float(Path("/proc/uptime").read_text().split()[1]))
        for family in text_string_to_metric_families(self.client.get("metrics").text):
            for sample in family.samples:
                totals[float(sample.labels["le"]) if "le" in sample.labels else sample.name] += sample.value
        return totals

    def faults(self):
        """Each step causes a fault or mends the last."""
        for number in itertools.cycle(range(len(self.publishers))):
            self.publishers[number].kill()
            self.broker.process.freeze()
            yield
            self.publishers[number] = self.server.publish(f"camera{number}", self.clip)
            self.broker.process.thaw()
            yield
            self.publishers[number - 1].freeze()
            self.broker.stop()
            yield
            self.publishers[number - 1].thaw()
            self.broker.start()
            yield


@contextmanager
def running(cameras, clip):
    with TemporaryDirectory() as name, RtspServer(folder := Path(name)) as server, Broker(folder) as broker:
        publishers = [server.publish(f"camera{number}", clip) for number in range(cameras)]
        password = "".join(f"%{byte:02X}" for byte in server.password.encode())
        settings = {
            "cameras": {
                f"c{n}": {"source": server.url(f"camera{n}", password), **REGIONS} for n in range(cameras)
            },
            "stills": True,
            "publish": {"jsonl": "events.jsonl", "mqtt": {"url": f"mqtt://127.0.0.1:{broker.port}"}},
            "web": {"port": 0},
        }
        (folder / "site.yaml").write_text(yaml.safe_dump(settings))
        log, command = folder / "log", (sys.executable, "-m", "tracker", "watch", folder / "site.yaml")
        with log.open("w") as stderr, Process(*command, stderr=stderr):
            url = wait_for(lambda: re.search(r"http://\S+", log.read_text()), 180)[0]
            site = Site(url, server, broker, publishers, clip)
            wait_for(lambda: time.sleep(0.5) or site.read()["tracker_camera_up"] == cameras)
            time.sleep(WARM_UP)
            yield site


def percentile(before, after, share):
    """The bound of the histogram's bucket that holds it, in seconds."""
    wanted = share * (after["tracker_frames_total"] - before["tracker_frames_total"])
    bounds = sorted(key for key in after if isinstance(key, float))
    return next((bound for bound in bounds if after[bound] - before[bound] >= wanted), bounds[-1])


def rate(before, after, name):
    return (after[name] - before[name]) / (after["clock"] - before["clock"])


def cells(before, after):
    return [
        f"{rate(before, after, 'tracker_frames_total'):.1f}",
        f"{after['tracker_frames_dropped_total'] - before['tracker_frames_dropped_total']:.0f}",
        *(f"≤ {1000 * percentile(before, after, share):.0f} ms" for share in (0.5, 0.99)),
        f"{after['process_resident_memory_bytes'] / 1e6:.0f} MB",
        *(f"{rate(before, after, name):.2f}" for name in ("process_cpu_seconds_total", "idle")),
    ]


def endure(cameras, minutes, clip):
    with running(cameras, clip) as site:
        rounds, faults = max(1, round(minutes)), site.faults()
        first = last = site.read()

        def rows():
            nonlocal last
            for step, _ in enumerate(itertools.islice(faults, 4 * rounds), 1):
                time.sleep(60 * minutes / rounds / 4)
                if rounds == 1 or step % 4 == 0:
                    before, last = last, site.read()
                    yield [f"{step * minutes / rounds / 4:.3g}", *cells(before, last)]
            yield ["all", *cells(first, last)]

        title = f"{cameras} cameras; half of the time, one of them and the broker are killed or frozen"
        print_table(title, ["Minute", *COLUMNS], rows())
        wait_for(
            lambda: (
                (now := site.read())["tracker_camera_up"] == cameras and not now["tracker_receiver_backlog"]
            )
        )
        print(
            f"\nAll cameras came back; all {site.read()['tracker_events_total']:.0f} events were delivered."
        )


def trials(cameras, clip):
    """Double the cameras until they are too many, then halve the difference."""
    held, too_many = 0, None
    while too_many is None or too_many - held > max(1, held // 10):
        with running(cameras, clip) as site:
            before, _, after = site.read(), time.sleep(TRIAL_SECONDS), site.read()
        keeps_up = rate(before, after, "tracker_frames_total") >= 0.98 * FPS * cameras
        holds = keeps_up and percentile(before, after, 0.99) <= 0.1
        held, too_many = (cameras, too_many) if holds else (held, cameras)
        yield [str(cameras), *cells(before, after), "yes" if holds else "no"]
        cameras = 2 * held if too_many is None else (held + too_many) // 2


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--cameras", type=int, default=8)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument(
        "--most", action="store_true", help="find the most held, in short trials from --cameras"
    )
    options = parser.parse_args()
    source = next(filter(Path.exists, (options.data / "videos/vtest.avi", ROOT / "videos/street.mp4")))
    print(f"Footage: {source.name}, as H.264 at 1 Mbit/s.\n")
    with TemporaryDirectory() as folder:
        clip = Path(folder, "clip.mp4")
        coding = f"-t 30 -an -s 640x480 -r {FPS} -c:v libx264 -preset veryfast -b:v 1M -bf 0 -g {2 * FPS}"
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", source, *coding.split(), clip], check=True)
        if options.most:
            title = "Held: 98% of the frames tracked, 99% of those within 100 ms"
            print_table(title, ["Cameras", *COLUMNS, "Held"], trials(options.cameras, clip))
        else:
            endure(options.cameras, options.minutes, clip)


if __name__ == "__main__":
    main()
