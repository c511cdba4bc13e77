"""What the page shows of a blind camera, of events that a receiver has refused, and of a recorded clip."""

import av
import numpy as np

from tests.services import wait_for
from tests.watch.conftest import camera
from tests.watch.receivers import webhook
from tests.watch.visitor import visiting


def test_a_blind_camera_shows_and_refused_events_are_resent_with_their_clips(clip, watch, browser, tmp_path):
    with av.open(str(tmp_path / "dark.mp4"), "w") as file:
        stream = file.add_stream("libx264", 10, width=320, height=240, pix_fmt="yuv420p")
        for _ in range(20):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((240, 320, 3), np.uint8), "bgr24")))
        file.mux(stream.encode(None))
    with webhook() as hook:
        hook.status = 422
        cameras = {"dark": camera(tmp_path / "dark.mp4", blind_after={"dark": 1}), "door": camera(clip)}
        clips = {"events": ["crossed"], "before": 1, "after": 0.5}
        site = watch(cameras, publish={"webhook": {"url": hook.url}}, clips=clips)
        with visiting(browser, site.url, "phone") as page:
            page.get_by_role("article", name="dark").get_by_text("Blind: ").wait_for()
            page.get_by_text("1 blind").wait_for()
            page.locator("#events").get_by_text("Camera blind: its picture is black").wait_for()

            page.get_by_text("now set aside").press("Enter")
            page.get_by_text("422").first.wait_for()
            assert site.metric('receiver_set_aside{receiver="webhook"}') >= 1
            assert site.metric('camera_blind{camera="dark"}') == 1
            hook.status = 200
            page.get_by_role("button", name="Resend").press("Enter")
            wait_for(lambda: 1 in [event["id"] for event in hook.events])

            crossing = wait_for(lambda: [event for event in hook.events if "clip" in event])[0]
            wait_for(lambda: site.get(crossing["clip"].removeprefix(site.url)).is_success)
            page.goto(f"{site.url}#history?type=crossed")
            page.locator(f'#found [data-id="{crossing["id"]}"] summary').tap()
            wait_for(lambda: page.locator("video").evaluate("video => video.currentTime > 0"))
