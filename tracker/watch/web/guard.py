"""Who may see the page, and who may change anything through it."""

import binascii
import secrets
from base64 import b64decode
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tracker.watch.site import Web, is_loopback

MAY_CHANGE = "may_change"  # The key by which routes know it from a request's scope.
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="tracker", charset="UTF-8"'}


class Guard:
    """Asks for a token if there is one. Otherwise it answers only to loopback names, since any web site
    can point a name of its own at 127.0.0.1."""

    def __init__(self, app: ASGIApp, web: Web) -> None:
        self._app, self._web = app, web

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        why_not_change = self._why_not_change(headers)
        refusal = self._refusal_to_show(headers)
        if not refusal and why_not_change and scope["method"] not in ("GET", "HEAD"):
            refusal = PlainTextResponse(why_not_change, 403)
        await (refusal or self._app)({**scope, MAY_CHANGE: not why_not_change}, receive, send)

    def _refusal_to_show(self, headers: Headers) -> Response | None:
        if self._web.token:
            if not (_offers(headers, self._web.token) or _offers(headers, self._web.view_token)):
                cure = "Give the token as the password, or as a Bearer token.\n"
                return PlainTextResponse(cure, 401, _CHALLENGE)
        elif not _names_loopback(f"//{headers.get('host', '')}"):
            return PlainTextResponse(
                "Use localhost or 127.0.0.1, or set a token to allow other names.\n", 403
            )
        return None

    def _why_not_change(self, headers: Headers) -> str | None:
        if _is_from_elsewhere(headers):
            return "Changes are taken only from this page itself.\n"
        if self._web.token:
            return None if _offers(headers, self._web.token) else "This token is only for looking.\n"
        if "origin" in headers and not _names_loopback(headers["origin"]):  # A proxy has passed it on.
            return "Changes from other machines need a token; set `web.token`.\n"
        return None


def _is_from_elsewhere(headers: Headers) -> bool:
    """A browser sends a token that it knows for any site, but also says which site is asking."""
    if relation := headers.get("sec-fetch-site"):  # This one is right behind a proxy too.
        return relation != "same-origin"
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _offers(headers: Headers, token: SecretStr | None) -> bool:
    scheme, _, value = headers.get("authorization", "").encode("latin-1").partition(b" ")
    try:
        offered = b64decode(value).partition(b":")[2] if scheme.lower() == b"basic" else value
    except binascii.Error:
        return False
    return token is not None and secrets.compare_digest(offered, token.get_secret_value().encode())


def _names_loopback(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False
