"""Who may use the page."""

import hmac
import ipaddress
import secrets
from collections.abc import Awaitable, Callable

from aiohttp import web

from ortho_recognition.core.errors import InputError

MIN_TOKEN_LENGTH = 12
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def _as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or ((address := _as_address(host)) is not None and address.is_loopback)


class Access:
    """On loopback, anyone on this machine. Elsewhere, whoever has the token; one is made if none is given."""

    def __init__(self, address: str, token: str | None = None) -> None:
        if token and len(token) < MIN_TOKEN_LENGTH:
            raise InputError(f"ORTHO_TOKEN needs at least {MIN_TOKEN_LENGTH} characters")
        self.token = token or (None if is_loopback(address) else secrets.token_urlsafe(16))

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # A foreign name that resolves to us is how a web site would reach a local server (DNS rebinding). Where there
        # is a token, any name will do, since that site has neither the token nor our cookie.
        if not (host := _host(request)) or (self.token is None and not is_loopback(host)):
            raise web.HTTPForbidden(text="this page is not served under that host name")
        if request.headers.get("Origin", f"http://{request.host}") != f"http://{request.host}":
            raise web.HTTPForbidden(text="requests from other origins are refused")
        # Following a link to the page is the one thing that another site may do.
        if request.path != "/" and request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            raise web.HTTPForbidden(text="requests from other origins are refused")
        if self.token is not None:
            cookie = f"ortho_token_{request.url.port}"
            if self._is_token(request.query.get("token", "")):
                # Into a cookie, and out of the address bar and the history.
                redirect = web.HTTPSeeOther("/")
                redirect.set_cookie(cookie, self.token, httponly=True, samesite="Lax")
                raise redirect
            if not self._is_token(request.cookies.get(cookie, "")):
                raise web.HTTPUnauthorized(text="open the address, with its token, that the robot printed at start")
        return await handler(request)

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), (self.token or "").encode())


def _host(request: web.Request) -> str:
    try:
        return request.url.host or ""
    except ValueError:
        return ""
