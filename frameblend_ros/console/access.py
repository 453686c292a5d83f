"""Where the console listens, and whom it answers. It shows camera footage."""

import ipaddress
import secrets
import socket
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from frameblend_ros.errors import UserError

TOKEN_VARIABLE = "FRAMEBLEND_CONSOLE_TOKEN"
MIN_TOKEN_CHARACTERS = 16
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class Access:
    """Takes the port at once, so that a mistake shows before a model loads."""

    def __init__(self, address: str, port: int, token: str) -> None:
        try:
            self._address = ipaddress.ip_address(address)
        except ValueError as error:
            raise UserError(f"--listen takes an IP address, not {address!r}.") from error
        if (token or not self._address.is_loopback) and len(token) < MIN_TOKEN_CHARACTERS:
            raise UserError(
                f"To listen on {address} with a token, set {TOKEN_VARIABLE} to at least "
                f"{MIN_TOKEN_CHARACTERS} characters, such as the output of `openssl rand -hex 16`. "
                "Only loopback may go without one."
            )
        family = socket.AF_INET6 if self._address.version == 6 else socket.AF_INET
        try:
            self.socket = socket.create_server((address, port), family=family)
        except (OSError, OverflowError) as error:
            raise UserError(f"Cannot listen on port {port}: {error}. See --port.") from error
        self.token = token
        self._port = self.socket.getsockname()[1]

    @property
    def url(self) -> str:
        host = f"[{self._address}]" if self._address.version == 6 else str(self._address)
        host = socket.gethostname() if self._address.is_unspecified else host
        return f"http://{host}:{self._port}/" + (f"?token={self._cookie}" if self.token else "")

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site can point its own name at loopback. Off loopback, the token stops that.
        if self._address.is_loopback and not self._is_loopback_host(request):
            raise web.HTTPForbidden(text="The console answers only to this computer's own name.")
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2] != request.host:
            raise web.HTTPForbidden(text="The console answers only its own page.")
        if self.token:
            self._require_token(request)
        return await handler(request)

    def close(self) -> None:
        self.socket.close()

    @property
    def _cookie(self) -> str:
        return quote(self.token, safe="")

    def _is_loopback_host(self, request: web.Request) -> bool:
        try:  # any port will do, since a tunnel may change it
            return request.url.host in (*_LOOPBACK_NAMES, str(self._address))
        except ValueError:
            return False

    def _require_token(self, request: web.Request) -> None:
        name = f"frameblend_{self._port}"  # cookies do not tell ports apart
        given = quote(request.query.get("token", ""), safe="")
        shown = given or request.cookies.get(name, "")
        if not (shown.isascii() and secrets.compare_digest(shown, self._cookie)):
            raise web.HTTPForbidden(text="Open the address that was printed, with its token.")
        if given:  # take it out of the address bar
            redirect = web.HTTPSeeOther("/")
            redirect.set_cookie(name, given, httponly=True, samesite="Lax")
            raise redirect
