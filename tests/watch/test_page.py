"""Who the web server answers, and what it does for them."""

import socket
from urllib.parse import urlsplit

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.services import wait_for
from tests.watch.conftest import camera
from tests.watch.visitor import NAME

TOKEN, VIEW_TOKEN = "long-enough-to-be-a-token", "another-one-only-for-looking"


def test_only_loopback_names_are_served_and_pictures_are_made_only_for_viewers(clip, watch):
    site = watch({NAME: camera(clip)})
    wait_for(lambda: site.events(type="crossed"))

    def total(name):
        families = text_string_to_metric_families(site.get("metrics").text)
        [sample] = [sample for family in families for sample in family.samples if sample.name == name]
        assert sample.labels["camera"] == NAME
        return sample.value

    assert total("tracker_crossings_total") >= 1 and total("tracker_frames_encoded_total") == 0
    assert site.get("healthz").json()["status"] == "ok"
    for host, status in {"localhost:1": 200, "[::1]": 200, "localhost.example": 403, "[": 403}.items():
        assert site.get("api/status", headers={"Host": host}).status_code == status
    for path in ("api/cameras/1/frame.jpg", f"api/events/{10**30}/still.jpg", "api/counts/year", "site.yaml"):
        assert site.get(path).status_code == 404
    for origin, status in {"https://proxy.example": 403, "http://localhost:1": 204}.items():
        headers = {"Origin": origin, "Sec-Fetch-Site": "same-origin"}
        answer = httpx.delete(site.url + "api/cameras/0/heatmap.jpg", headers=headers, trust_env=False)
        assert answer.status_code == status

    with socket.create_connection(("127.0.0.1", urlsplit(site.url).port)) as viewer:  # It never reads.
        viewer.sendall(b"GET /api/cameras/0/frame.jpg HTTP/1.1\r\nHost: localhost\r\n\r\n" * 500)
        frames = total("tracker_frames_total")
        wait_for(lambda: total("tracker_frames_total") > frames + 10)
        assert 0 < total("tracker_frames_encoded_total") <= total("tracker_frames_total")
        site.stop()


def test_a_token_guards_every_path_and_no_other_site_can_write(clip, watch, tmp_path):
    site = watch({"a": camera(clip)}, web={"port": 0, "token": TOKEN, "view_token": VIEW_TOKEN})
    for path in ("", "healthz", "metrics", "api/events", "api/cameras/0/frame.jpg"):
        assert site.get(path).status_code == 401
    for wrong in ("Bearer wrong", "Basic !", "Basic a", "Bearer é".encode()):
        assert site.get("", headers={"Authorization": wrong}).status_code == 401
    assert site.get("", auth=("anyone", TOKEN)).status_code == 200
    assert site.get("metrics", headers={"Authorization": f"Bearer {TOKEN}", "Host": "nvr.example"}).is_success
    assert TOKEN not in site.log

    path, key, before = "api/cameras/0/layout", ("", TOKEN), (tmp_path / "site.yaml").read_text()
    opened = site.get(path, auth=key).json()
    edit = {"version": opened["version"], "layout": opened["layout"] | {"lines": []}}

    def put(**options):
        return httpx.put(site.url + path, trust_env=False, timeout=30, **options).status_code

    assert put(json=edit) == 401
    assert put(json=edit, auth=("", VIEW_TOKEN)) == 403
    for token, may_change in (TOKEN, True), (VIEW_TOKEN, False):
        assert site.get("api/status", auth=("", token)).json()["may_change"] is may_change
    for header in ({"Origin": "http://localhost:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert put(json=edit, auth=key, headers=header) == 403
    assert put(content="{", auth=key) == put(json=[], auth=key) == 400
    assert (tmp_path / "site.yaml").read_text() == before
    assert put(json=edit, auth=key, headers={"Origin": site.url.rstrip("/")}) == 200
    assert put(json=edit, auth=key) == 409
