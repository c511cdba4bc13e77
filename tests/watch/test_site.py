import os
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.conftest import ROOT
from tracker import InputError
from tracker.watch.building import build_cameras
from tracker.watch.site import load_site

CAMERA = "cameras: {a: {source: 'rtsp://me:s3cr3t@127.0.0.1/a', %s}}\n"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "site.yaml").write_bytes(text.encode(encoding))
    return load_site(tmp_path / "site.yaml")


def test_the_example_passes_the_check_which_connects_to_nothing(cli):
    result = cli(
        "watch", ROOT / "configs/site.yaml", "--check", env=os.environ | {"CAMERA_PASSWORD": "s3cr3t"}
    )
    assert result.returncode == 0, result.stderr
    assert "entrance: rtsp://entrance.example:554, 1 line(s)" in result.stdout
    assert "s3cr3t" not in result.stdout and not list((ROOT / "configs").glob("events*"))


@pytest.mark.parametrize("password", ["a@b/c#d?e:f", "100%41", "12/3 é", "${OTHER}", "' }\n- ["])
def test_any_password_survives_the_url(tmp_path, monkeypatch, password):
    monkeypatch.setenv("PASSWORD", password)
    monkeypatch.setenv("HOST", "127.0.0.1:554")
    site = load(tmp_path, "cameras:\n  a:\n    source: rtsp://me:${PASSWORD}@${HOST}/a")
    url = urlsplit(site.cameras["a"].source.get_secret_value())
    assert (unquote(url.password), url.hostname, url.port, url.path) == (password, "127.0.0.1", 554, "/a")


@pytest.mark.parametrize("password", ["a&b=c#d", "1+1 %41", "$OTHER"])
def test_any_password_survives_the_query(tmp_path, monkeypatch, password):
    monkeypatch.setenv("PASSWORD", password)
    site = load(tmp_path, "cameras:\n  a:\n    source: http://127.0.0.1/a?password=${PASSWORD}&user=me")
    query = urlsplit(site.cameras["a"].source.get_secret_value()).query
    assert parse_qs(query) == {"password": [password], "user": ["me"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_with_paths_from_its_own_folder(tmp_path, encoding):
    (tmp_path / "café.mp4").touch()
    site = load(tmp_path, "cameras:\r\n  1:\r\n    source: café.mp4\r\n    zones:\r\nweb:\r\n", encoding)
    assert site.cameras["1"].source.get_secret_value() == str(tmp_path / "café.mp4")
    assert site.store == str(tmp_path / "events.db")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cameras: this key is required"),
        ("cameras: [{source: 0}]", "under its name"),
        (CAMERA % "lines: [[0, 0, 1, 1]]", "under its name"),
        (CAMERA % "zone: {}", "did you mean 'zones'"),
        (CAMERA % "lines: {door: [0, 0, 640, 480]}", "camera 'a': line 'door' has the coordinate 640"),
        (CAMERA % "tracker: {matcher: gredy}", "did you mean 'greedy'"),
        (CAMERA % "tracker: {box_format: xywh}", "only for a detector of your own"),
        (CAMERA % "detections: boxes.csv", "detections is not for a live camera"),
        (CAMERA % "detector: '${UNSET_FOR_SURE}'", "UNSET_FOR_SURE, which is not set"),
        (CAMERA % "lines: [", "line 1"),
        (CAMERA % "" + "web: {host: 192.0.2.1}", "add `token"),
        (CAMERA % "" + "web: {token: s3cr3t}", "at least 16"),
        (CAMERA % "" + "web: {view_token: s3cr3t-and-long-enough}", "add a `token`"),
        (CAMERA % "" + "web: {token: $TRACKER_WEB_TOKEN}", "variable in another form"),
        (CAMERA % "" + "web: {token: '${WEB_TOKEN:-s3cr3t}'}", "variable in another form"),
        ("cameras: {a: {source: 'rtsp://me:$PASSWORD@127.0.0.1'}}", "variable in another form"),
        (CAMERA % "" + "store: postgres://me:s3cr3t@127.0.0.1/a", "not a URL"),
        (CAMERA % "" + "publish: {jsonl: 'https://me:s3cr3t@127.0.0.1'}", "not a URL"),
        (CAMERA % "" + 'store: "data\\01.db"', "null character"),
        (CAMERA % "" + "store: site.yaml", "also an input"),
        (CAMERA % "" + "publish: {mqtt: {url: 'mqtt://me:s3cr3t/@127.0.0.1'}}", "write a URL"),
        (CAMERA % "" + "publish: {mqtt: {url: 'mqtt://127.0.0.1', topic: 'a/#'}}", "topic cannot"),
        (
            CAMERA % "" + 'publish: {webhook: {url: "http://127.0.0.1", headers: {A: "s3cr3t\\nB: c"}}}',
            "one line",
        ),
        ("cameras: {a: {source: 'me:s3cr3t@127.0.0.1'}}", "not a file"),
        ("cameras: {a: {source: rtsp://me:s3cr3t@127.0.0.1, source: 0}}", "twice"),
        ("cameras: {a: {'rtsp://me:s3cr3t@127.0.0.1'}}", "source"),
        ("cameras: {'rtsp://me:s3cr3t@127.0.0.1': {source: 0}}", "source"),
        ("cameras: {a: {source:rtsp://me:s3cr3t@127.0.0.1}}", "source"),
        ("cameras:\n" + "".join(f" c{n}: {{source: 0}}\n" for n in range(257)), "256"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_and_no_password_with_it(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as error:
        build_cameras(load(tmp_path, text).cameras)
    assert "s3cr3t" not in str(error.value) and "\n" not in str(error.value)
