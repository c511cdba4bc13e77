"""The web server's thread."""

import logging
import socket

import uvicorn
from starlette.types import ASGIApp

from tracker.errors import TrackerError
from tracker.watch.site import Web
from tracker.watch.web.guard import Guard
from tracker.watch.worker import Worker

_HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'"),
    ("Cross-Origin-Resource-Policy", "same-origin"),  # Or any site could show the cameras' pictures.
    ("X-Content-Type-Options", "nosniff"),
]


class WebServer(Worker):
    grace = 3

    def __init__(self, app: ASGIApp, web: Web) -> None:
        super().__init__("The web page")
        family, host = (socket.AF_INET6, f"[{web.host}]") if ":" in web.host else (socket.AF_INET, web.host)
        try:
            self._socket = socket.create_server((web.host, web.port), family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise TrackerError(f"cannot listen on {host}:{web.port}: {cause}; choose another port") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{host}:{self._socket.getsockname()[1]}/"
        config = uvicorn.Config(
            Guard(app, web),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            headers=_HEADERS,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        self._server.run([self._socket])

    def __exit__(self, *exception: object) -> None:
        self._server.should_exit = True
        super().__exit__(*exception)
