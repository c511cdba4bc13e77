"""Whatever stands in a site file, an edit or a search is either taken or refused in one line."""

import copy
import json
import random
from contextlib import contextmanager

import pytest
import yaml
from starlette.testclient import TestClient

from tests.watch.conftest import camera
from tests.watch.test_measures import MEASURES
from tracker.config import validate
from tracker.errors import InputError
from tracker.watch.building import build_cameras
from tracker.watch.layouts import SiteLayouts
from tracker.watch.layouts.shapes import Layout
from tracker.watch.service import Service
from tracker.watch.site import load_site, parse_site
from tracker.watch.store.database import claim_store
from tracker.watch.web import make_app

ROUNDS = 100
JUNK = [
    None,
    True,
    0,
    -1,
    0.5,
    1e308,
    10**30,
    "",
    " ",
    "a",
    "é\n",
    "\0",
    "1,2",
    [],
    [0],
    [[]],
    ["a"],
    {},
    {1: 2},
]
JUNK += [[[0.5, 0.5]] * 4, {"a": {}}]
WORDS = ["", "a", "-1", "1e999", "nan,1", "0001-01-01", "9999-12-31", "9999-12-31T23:00", "9999 months ago"]
WORDS += ["2030-01-01T00:00+23:59", "1971-01-01", "9999 weeks ago", "today", "all", "week", "outages", "\0"]


def places(node):
    for key in node.keys() if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutations(content):
    choose = random.Random(0).choice
    for _ in range(ROUNDS):
        changed = copy.deepcopy(content)
        node, key = choose(list(places(changed)))
        node[key] = choose(JUNK)
        yield changed


@contextmanager
def refusing_in_one_line():
    try:
        yield
    except InputError as error:
        assert "\n" not in str(error)


@pytest.fixture
def content(clip):
    more = {"ignore": [[0, 0, 0.3, 0.1]], "blind_after": {"dark": 5}, "min_size": 0.01, "blur": ["walker"]}
    return {
        "cameras": {"a": camera(clip, **MEASURES, **more, blur_region=[[0.8, 0, 1, 0.3]], timeout=5)},
        "store": "events.db",
        "clips": {"events": ["crossed"], "names": ["door"], "before": 1},
        "retention": {"days": 1},
        "publish": {"jsonl": {"path": "events.jsonl", "events": ["crossed"]}, "page_url": "http://localhost"},
        "web": {"host": "127.0.0.1", "port": 0},
    }


@pytest.fixture
def service(content, tmp_path):
    """Its cameras do not run."""
    (path := tmp_path / "site.yaml").write_text(yaml.safe_dump(content))
    service = Service(load_site(path), path)
    with claim_store(service.site.store):
        yield service


def test_a_site_file(content, tmp_path):
    for changed in mutations(content):
        with refusing_in_one_line():
            build_cameras(parse_site(changed, tmp_path / "site.yaml").cameras)


def test_an_edit_leaves_a_site_that_starts(service):
    layouts = SiteLayouts(service.path, reload=lambda: None)
    original, opened = service.path.read_bytes(), layouts.read("a")
    for changed in mutations(json.loads(json.dumps(opened["layout"]))):
        with refusing_in_one_line():
            layouts.save("a", validate(Layout, changed), opened["version"])
        if service.path.read_bytes() != original:
            build_cameras(load_site(service.path).cameras)
            service.path.write_bytes(original)


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("events", "type camera name class since until before limit"),
        ("counts", "of camera name since until"),
        ("counts.csv", "of by camera since until"),
    ],
)
def test_a_search(service, path, keys):
    chance = random.Random(0)
    with TestClient(make_app(service)) as client:
        for _ in range(ROUNDS):
            query = {key: chance.choice(WORDS) for key in chance.sample(keys.split(), chance.randint(1, 2))}
            assert client.get(f"/api/{path}", params=query).status_code in (200, 400)
