import pytest

from tests.services import browser, display  # noqa: F401
from tests.video.clips import make_clip, write_detections


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clip") / "clip.mp4")


@pytest.fixture(scope="session")
def detections(clip):
    return write_detections(clip.with_name("detections.csv"))
