"""The state of the site for the page, health checks and Prometheus, and events that receivers refused."""

from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tracker.watch.publish.delivery import Delivery
from tracker.watch.station import Station
from tracker.watch.web.context import local, open_store, service_of
from tracker.watch.web.guard import MAY_CHANGE
from tracker.watch.web.metrics import SiteCollector


def status(request: Request) -> Response:
    service = service_of(request)
    with open_store(request) as store:
        receivers = [delivery.status(store) for delivery in service.deliveries]
    return JSONResponse(
        {
            "cameras": [_describe(station) for station in service.stations.values()],
            "receivers": receivers,
            "store_problem": service.writer.problem,
            "may_change": request.scope[MAY_CHANGE],
        }
    )


def health(request: Request) -> Response:
    report = service_of(request).health()
    return JSONResponse(report, 503 if report["status"] == "down" else 200)


def metrics(request: Request) -> Response:
    service = service_of(request)
    text = generate_latest(SiteCollector(service.views, service.writer, service.deliveries))
    return Response(text, media_type=CONTENT_TYPE_LATEST)


def set_aside(request: Request) -> Response:
    with open_store(request) as store:
        events = _delivery(request).set_aside(store)
    return JSONResponse([event | {"local": local(event["time"])} for event in events])


def resend(request: Request) -> Response:
    _delivery(request).resend()
    return Response(status_code=204)


def discard(request: Request) -> Response:
    _delivery(request).discard()
    return Response(status_code=204)


def _delivery(request: Request) -> Delivery:
    for delivery in service_of(request).deliveries:
        if delivery.receiver.name == request.path_params["receiver"]:
            return delivery
    raise HTTPException(404, "There is no such receiver.")


def _describe(station: Station) -> dict[str, Any]:
    camera = station.camera
    fps, delay = camera.meter.recent()
    analytics = camera.analytics
    occupancy = analytics.occupancy()
    return {
        "name": camera.name,
        "up": camera.up,
        "state": camera.state,
        "problem": camera.problem,
        "size": camera.size,
        "has_picture": station.view.newest is not None,
        "heat_since": local(camera.heat_since, "%Y-%m-%d %H:%M"),
        "clip_problem": station.recorder and station.recorder.problem,
        "fps": fps,
        "delay": delay,
        "dropped": camera.source.dropped,
        "tracks": camera.track_count,
        "lines": [vars(line) for line in analytics.lines],
        "zones": [vars(zone) | {"occupants": occupancy[zone.name]} for zone in analytics.zones],
        "rooms": [{"name": room.name, "occupants": occupancy[room.name]} for room in analytics.rooms],
        "alarms": list(analytics.raised()),
    }


ROUTES = [
    Route("/healthz", health),
    Route("/metrics", metrics),
    Route("/api/status", status),
    Route("/api/receivers/{receiver}/set-aside", set_aside),
    Route("/api/receivers/{receiver}/resend", resend, methods=["POST"]),
    Route("/api/receivers/{receiver}/discard", discard, methods=["POST"]),
]
