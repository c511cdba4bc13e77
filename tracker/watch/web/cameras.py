"""A camera's pictures and its layout. It is found by its number in the site, or by `?camera=NAME`."""

import asyncio
import time

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tracker.analytics.drawing import HEAT_UNITS
from tracker.config import MAX_BYTES, Section, validate
from tracker.watch.layouts.shapes import Layout
from tracker.watch.web.context import NO_STORE, service_of
from tracker.watch.web.view import View

_FRAME_WAIT = 0.2  # Short, as a browser shares six connections among all cameras.


class Edit(Section):
    layout: Layout
    version: str


async def frame(request: Request) -> Response:
    """The next picture after the one named, so each viewer goes at its own pace and nothing queues."""
    view, deadline = _view(request), time.monotonic() + _FRAME_WAIT
    while not view.newest or str(view.newest[0]) == request.query_params.get("after"):
        if time.monotonic() > deadline:
            return Response(status_code=204, headers=NO_STORE)
        await asyncio.sleep(0.01)
    serial, jpeg = await run_in_threadpool(view.plain if "plain" in request.query_params else view.picture)
    return Response(jpeg, media_type="image/jpeg", headers={"X-Serial": str(serial), **NO_STORE})


def heat_map(request: Request) -> Response:
    view = _view(request)
    if not (kinds := [kind for kind in HEAT_UNITS if request.query_params.get("of", kind) == kind]):
        raise HTTPException(404)
    if not view.newest:
        raise HTTPException(503, "The camera has sent no picture yet.")
    return Response(view.heat(kinds), media_type="image/jpeg", headers=NO_STORE)


def clear_heat_map(request: Request) -> Response:
    _view(request).camera.clear_heat()
    return Response(status_code=204)


async def layout(request: Request) -> Response:
    if not (layouts := service_of(request).layouts):
        raise HTTPException(404, "There is no file to keep shapes in.")
    camera = _view(request).camera.name
    if request.method == "PUT":
        edit = await _edit(request)
        await run_in_threadpool(layouts.save, camera, edit.layout, edit.version)
    return JSONResponse(await run_in_threadpool(layouts.read, camera), headers=NO_STORE)


async def _edit(request: Request) -> Edit:
    if not 0 < int(request.headers.get("content-length", 0)) <= MAX_BYTES:
        raise HTTPException(413, f"Send up to {MAX_BYTES >> 20} MB, with its length.")
    try:
        content = await request.json()
    except (ValueError, RecursionError):
        raise HTTPException(400, "Send the layout as JSON.") from None
    return validate(Edit, content)


def _view(request: Request) -> View:
    wanted = request.path_params.get("number", request.query_params.get("camera"))
    for number, view in enumerate(service_of(request).views):
        if wanted in (number, view.camera.name):
            return view
    raise HTTPException(404, "There is no such camera.")


ROUTES = [
    Route(f"{camera}/{name}", answer, methods=methods)
    for camera in ("/api/cameras/{number:int}", "/api/camera")
    for name, answer, methods in (
        ("frame.jpg", frame, ["GET"]),
        ("heatmap.jpg", heat_map, ["GET"]),
        ("heatmap.jpg", clear_heat_map, ["DELETE"]),
        ("layout", layout, ["GET", "PUT"]),
    )
]
