"""Deliveries from a real store to mosquitto and to an HTTP server."""

import json
import re
import signal
import socket
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from email.utils import formatdate
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from tests.services import Broker, wait_for
from tests.watch.conftest import camera
from tests.watch.receivers import subscriber, webhook
from tracker import InputError
from tracker.analytics import Event
from tracker.config import validate
from tracker.watch.publish.deliveries import make_deliveries
from tracker.watch.publish.receiver import DeliveryError
from tracker.watch.publish.settings import Webhook
from tracker.watch.publish.webhook import WebhookPoster
from tracker.watch.site import Site
from tracker.watch.store.database import Store, claim_store
from tracker.watch.store.writer import StoreWriter


def make_site(folder, **settings):
    return validate(Site, {"cameras": {"a": {"source": "0"}}, **settings}, folder / "site.yaml")


class Outbox(ExitStack):
    """A store with one delivery, and no cameras."""

    def __init__(self, folder, **publish):
        super().__init__()
        site = make_site(folder, publish={"jsonl": None, **publish})
        self.enter_context(claim_store(site.store))
        self.enter_context(writer := StoreWriter(site.store, site.retention))
        self.writer, self.store = writer, self.enter_context(Store(site.store))
        [self.delivery] = make_deliveries(site, writer, list, "http://127.0.0.1/")
        writer.call(lambda store: store.set_receivers([self.delivery.receiver.name]))
        self.enter_context(self.delivery)

    def add(self, *types):
        events = [(Event(type, time.time(), "a", 1, 0, "door", "in"), None) for type in types]
        self.writer.call(lambda store: store.add(events))
        self.delivery.wake.set()

    def wait_for(self, **wanted):
        wait_for(lambda: wanted.items() <= self.delivery.status(self.store).items())


def ids(messages):
    return [json.loads(payload)["id"] for topic, payload in messages if topic.count("/") == 2]


def test_an_event_that_the_acl_denies_is_owed_until_it_is_allowed(tmp_path):
    broker = Broker(tmp_path)
    broker.allow("tracker/available", "tracker/a/started")
    with broker, subscriber(broker) as messages, Outbox(tmp_path, mqtt={"url": broker.url}) as outbox:
        outbox.add("started", *["crossed"] * 30)
        assert "denies tracker/a/crossed (Not authorized)" in wait_for(lambda: outbox.delivery.problem)
        outbox.wait_for(backlog=30)
        broker.allow("#")
        outbox.wait_for(backlog=0, problem=None)
        wait_for(lambda: ids(messages) == list(range(1, 32)))


def test_a_broker_that_denies_discovery_is_named_and_still_gets_the_events(tmp_path, clip, watch):
    broker = Broker(tmp_path)
    broker.allow("tracker/#")
    with broker, subscriber(broker) as messages:
        site = watch({"a": camera(clip)}, publish={"mqtt": {"url": broker.url, "home_assistant": True}})
        site.wait_to_log("denies homeassistant/")
        wait_for(lambda: "tracker/a/crossed" in dict(messages))
        assert site.get("healthz").json()["receivers"]["mqtt"] is False


def test_two_sites_of_one_host_and_topic_keep_their_connections(tmp_path, monkeypatch):
    with Broker(tmp_path) as broker, subscriber(broker) as messages:
        with Outbox(tmp_path / "one", mqtt={"url": broker.url}) as one:
            with Outbox(tmp_path / "two", mqtt={"url": broker.url}) as two:
                for outbox in one, two, one, two:
                    outbox.add("crossed")
                    outbox.wait_for(backlog=0)
                wait_for(lambda: ids(messages) == [1, 1, 2, 2])
                assert [said for topic, said in messages if topic == "tracker/available"] == ["online"] * 2
            # As the will of an earlier run would be, the other's farewell is overruled.
            wait_for(lambda: messages[-1][1] == "offline")
            monkeypatch.setattr("tracker.watch.publish.broker.REPEAT_SECONDS", 0)
            one.delivery.wake.set()
            wait_for(lambda: messages[-1][1] == "online")
        wait_for(lambda: messages[-1][1] == "offline")


@contextmanager
def older(broker, answer):
    """The URL of a relay to the broker that meets any version but 3.1.1 with `answer`, and hangs up."""

    def relay(source, target):
        with suppress(OSError):
            while data := source.recv(4096):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Gate(BaseRequestHandler):
        def handle(self):
            if b"MQTT\x04" not in (greeting := self.request.recv(4096)):
                return self.request.sendall(answer)
            with socket.create_connection(("127.0.0.1", broker.port)) as onward:
                onward.sendall(greeting)
                threading.Thread(target=relay, args=(onward, self.request)).start()
                return relay(self.request, onward)

    with ThreadingTCPServer(("127.0.0.1", 0), Gate) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"mqtt://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@pytest.mark.parametrize("answer", [b"\x20\x02\x00\x01", b"\x20\x02\x00\x02", b""])
def test_a_broker_that_speaks_only_3_1_1_gets_every_event(tmp_path, caplog, answer):
    with Broker(tmp_path) as broker, subscriber(broker) as messages, older(broker, answer) as url:
        with Outbox(tmp_path, mqtt={"url": url}) as outbox:
            outbox.add(*["crossed"] * 30)
            wait_for(lambda: ids(messages) == list(range(1, 31)))
        assert [record.message[:33] for record in caplog.records] == ["The MQTT broker speaks only 3.1.1"]


def test_a_broker_s_refusal_to_connect_is_named(tmp_path):
    broker = Broker(tmp_path)
    broker.more_settings = "allow_anonymous false\n"
    with broker, Outbox(tmp_path, mqtt={"url": broker.url}) as outbox:
        outbox.wait_for(problem="the broker refused: Not authorized")


@pytest.mark.parametrize("status", [400, 422])
def test_a_refused_event_is_set_aside_over_a_restart_until_it_is_resent(tmp_path, status):
    with webhook() as hook:
        hook.answer = lambda path, event: (status if event["type"] == "started" else 200, {})
        with Outbox(tmp_path, webhook={"url": hook.url}) as outbox:
            outbox.add("crossed", "started", "crossed", "started", "ended")
            outbox.wait_for(backlog=0, set_aside=2, problem=None)
        assert [event["id"] for event in hook.events] == [1, 3, 5]
        with Outbox(tmp_path, webhook={"url": hook.url}) as outbox:
            refused = [(event["id"], event["reason"]) for event in outbox.delivery.set_aside(outbox.store)]
            assert refused == [(4, f"the server answered {status}"), (2, f"the server answered {status}")]
            hook.answer = lambda path, event: (status if event["id"] == 2 else 200, {})
            outbox.delivery.resend()
            outbox.wait_for(set_aside=1)
            outbox.delivery.discard()
            outbox.wait_for(set_aside=0)
            assert len(outbox.store.events_after(0)) == 5
        assert [event["id"] for _, event, _ in hook.requests] == [1, 2, 3, 4, 5, 2, 4]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("9" * 5000, 3600),
        ("soon", 0),
        ("", 0),
        (lambda: formatdate(time.time() + 90, usegmt=True), 90),
    ],
    ids=["seconds", "huge", "words", "empty", "date"],
)
def test_retry_after_is_read(header, seconds):
    with webhook() as hook, closing(WebhookPoster(Webhook(url=hook.url))) as poster:
        hook.answer = lambda path, event: (429, {"Retry-After": header() if callable(header) else header})
        with pytest.raises(DeliveryError, match="429") as error:
            poster.send([{"id": 1}])
    assert error.value.retry_after == pytest.approx(seconds, abs=5)


def test_a_receiver_that_asks_for_a_pause_gets_it_even_at_a_stop(tmp_path):
    with webhook() as hook:
        hook.answer = lambda path, event: (503, {"Retry-After": "600"})
        with Outbox(tmp_path, webhook={"url": hook.url}) as outbox:
            pauses, wait = [], outbox.delivery.stopping.wait
            outbox.delivery.stopping.wait = lambda seconds: pauses.append(seconds) or wait(seconds)
            outbox.add("crossed", "crossed")
            wait_for(lambda: 600 in pauses)
        assert (pauses[-1], len(hook.requests)) == (600, 1)


def test_a_delivery_that_hangs_past_its_stop_sends_and_marks_no_more(tmp_path):
    with webhook() as hook, Outbox(tmp_path, webhook={"url": hook.url}) as outbox:
        released = threading.Event()
        hook.answer, outbox.delivery.grace = lambda path, event: (released.wait() and 200, {}), 0
        outbox.add("crossed", "crossed")
        wait_for(lambda: hook.requests)
        outbox.delivery.__exit__()
        released.set()
        outbox.delivery.join()
        outbox.writer.flush()
        assert (len(hook.requests), outbox.store.backlog("webhook")) == (1, 2)


@pytest.mark.parametrize("status", [307, 308])
@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_redirect_within_the_origin_keeps_the_event_and_the_credentials(status, is_absolute):
    with webhook() as hook:
        moved = {"Location": hook.url + "/" if is_absolute else "hook/"}
        hook.answer = lambda path, event: (200, {}) if path == "/hook/" else (status, moved)
        settings = Webhook(url=hook.url.replace("//", "//me:pass@"), headers={"X-Key": "s3cr3t"})
        with closing(WebhookPoster(settings)) as poster:
            poster.send([{"id": 1}])
    assert hook.events == [{"id": 1}]
    assert (hook.headers["X-Key"], hook.headers["Authorization"]) == ("s3cr3t", "Basic bWU6cGFzcw==")


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_no_other_redirect_is_followed_or_counts_as_delivery(status):
    with webhook() as hook, webhook() as other, closing(WebhookPoster(Webhook(url=hook.url))) as poster:
        for target in other.url, hook.url.replace("127.0.0.1", "localhost"), hook.url:
            hook.answer = lambda path, event, target=target: (status, {"Location": target})
            with pytest.raises(DeliveryError, match=f"{status}, a redirect that is not followed"):
                poster.send([{"id": 1}])
    assert not other.requests and not any("localhost" in headers["Host"] for *_, headers in hook.requests)


def test_each_receiver_gets_the_types_that_it_chose(tmp_path):
    with Broker(tmp_path) as broker, subscriber(broker) as messages, webhook() as hook:
        receivers = {
            "mqtt": {"url": broker.url, "events": "crossed"},
            "webhook": {"url": hook.url, "events": ["started", "alarm_raised"]},
            "jsonl": {"path": "events.jsonl", "events": ["alarm_raised"]},
        }
        for name, settings in receivers.items():
            with Outbox(tmp_path / name, **{name: settings}) as outbox:
                outbox.add("started", "crossed", "alarm_raised", *["ended"] * 1200, "crossed", "ended")
                outbox.wait_for(backlog=0)
        wait_for(lambda: ids(messages) == [2, 1204])
    assert [event["id"] for event in hook.events] == [1, 3]
    assert json.loads((tmp_path / "jsonl/events.jsonl").read_text())["id"] == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"publish": {"jsonl": {"events": ["crosed"]}}}, "did you mean 'crossed'"),
        ({"publish": {"page_url": "https://me:s3cr3t@127.0.0.1"}}, "without a password"),
        ({"publish": {"webhook": {"url": "http://127.0.0.1", "headers": {"Key:s3cr3t": ""}}}}, "one word"),
        ({"clips": ["alarm"]}, "unknown type of event"),
        ({"clips": {"cameras": "b"}}, "clips.cameras: unknown name 'b'"),
        ({"clips": {"names": "door"}}, "clips.names: unknown name 'door'"),
        ({"clips": {"after": 600}}, "30"),
    ],
)
def test_a_mistake_is_named(tmp_path, settings, message):
    with pytest.raises(InputError, match=message) as error:
        make_site(tmp_path, **settings)
    assert "s3cr3t" not in str(error.value)


def discovered(broker):
    """What a Home Assistant that starts now would show: states by device and name. And all topics."""
    with subscriber(broker) as messages:
        retained, entities = dict(messages), {}
    for topic, payload in retained.items():
        if topic.startswith("homeassistant/") and payload:
            assert re.fullmatch(r"homeassistant/(binary_)?sensor/[a-zA-Z0-9_-]+/config", topic)
            entity = json.loads(payload)
            assert not re.search("[+#]", entity["state_topic"]) and not any(
                "template" in key for key in entity
            )
            is_available = all(retained.get(each["topic"]) == "online" for each in entity["availability"])
            state = retained.get(entity["state_topic"]) if is_available else "unavailable"
            entities[entity["device"]["name"], entity["name"]] = state
    return entities, retained


def test_home_assistant_finds_a_site_and_loses_what_leaves_it(tmp_path, clip, watch):
    def shows(expected):
        wait_for(lambda: expected.items() <= discovered(broker)[0].items())

    def count_of(name):
        """Entities are announced one after another."""
        return int(wait_for(lambda: discovered(broker)[0].get((odd, name))))

    odd, line = "Hof/#+ é", "{{ 7*7 }}"
    lines = {line: [0.5, 0, 0.5, 1], "{{ 7_7 }}": [0.99, 0, 0.99, 1]}
    measures = {"lines": lines, "rooms": {"shop": line}, "alarms": {"parked": {"zone": "bay", "over": 0}}}
    cameras = {odd: camera(clip, **measures), "dead": camera(clip, loop=False)}
    with Broker(tmp_path) as broker:
        publish = {"mqtt": {"url": broker.url, "home_assistant": True}}
        site = watch(cameras, publish=publish)
        wait_for(lambda: site.events(type="started"), 180)  # It may be compiling.
        shows({(odd, "bay occupancy"): "1", (odd, "parked"): "ON", (odd, "Problem"): "OFF"})
        shows(
            {("dead", "Problem"): "ON", ("dead", "Health"): "down", ("dead", "bay occupancy"): "unavailable"}
        )
        wait_for(lambda: site.events(camera=odd, type="occupancy"))
        broker.stop()  # It keeps nothing.
        broker.start()
        shows({(odd, "Health"): "ok", (odd, f"{line} out"): "0", (odd, "{{ 7_7 }} in"): "0"})
        assert 0 < count_of(f"{line} in") <= len(site.events(camera=odd, type="crossed"))
        assert count_of("shop occupancy") > 0 < count_of("bay visits")
        site.stop()
        assert set(discovered(broker)[0].values()) == {"unavailable"}

        with subscriber(broker) as messages:
            site = watch({odd: camera(clip, lines={line: lines[line]}, zones={})}, publish=publish)
            left = {(odd, name) for name in ("Problem", "Health", f"{line} in", f"{line} out")}
            wait_for(lambda: discovered(broker)[0].keys() == left)
        # Home Assistant would take a drop for a reset, and count all again.
        totals = [int(total) for topic, total in messages if topic.endswith(f"/{line}/in")]
        assert totals and totals == sorted(totals)
        wait_for(lambda: not any("dead" in topic or "bay" in topic for topic in discovered(broker)[1]))

        settings = tmp_path / "site.yaml"
        settings.write_text(settings.read_text().replace("home_assistant: true", "home_assistant: false"))
        site.send_signal(signal.SIGHUP)
        wait_for(lambda: discovered(broker)[1] == {"tracker/available": "online"})
