"""The web server: one static page, one stream of events, and two commands."""

import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from aiohttp import web

from frameblend_ros.console.access import Access
from frameblend_ros.console.desk import Desk
from frameblend_ros.console.events import Events
from frameblend_ros.errors import UserError
from frameblend_ros.records import Question

_PAGE = Path(__file__).resolve().with_name("page")  # colcon may install files as links
_DESK = web.AppKey("desk", Desk)
_TICK_SECONDS = 0.05
_MAX_BODY_BYTES = 128 * 1024  # the longest question, however it is escaped
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@contextmanager
def serving(desk: Desk, access: Access) -> Iterator[None]:
    """Serve on a thread of its own, leaving the caller's for the recording and Ctrl-C."""
    app = web.Application(middlewares=[access.guard], client_max_size=_MAX_BODY_BYTES)
    app[_DESK] = desk
    app.on_response_prepare.append(_add_headers)
    app.add_routes([web.get("/", _index), web.get("/events", _events, allow_head=False)])
    app.add_routes([web.post("/ask", _ask), web.post("/stop", _stop), web.static("/page", _PAGE)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_TICK_SECONDS)
    loop = asyncio.new_event_loop()
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.SockSite(runner, access.socket).start())
    try:
        with ThreadPoolExecutor(1, "server") as thread:
            thread.submit(loop.run_forever)
            try:
                yield
            finally:
                loop.call_soon_threadsafe(loop.stop)
    finally:
        loop.run_until_complete(runner.cleanup())
        loop.close()


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(_PAGE / "index.html")


async def _events(request: web.Request) -> web.StreamResponse:
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    events = Events(request.app[_DESK])
    with suppress(ConnectionError):  # the page has closed
        await stream.prepare(request)
        while True:
            for name, data in events.changes():
                await stream.write(f"event: {name}\ndata: {json.dumps(data)}\n\n".encode())
            await asyncio.sleep(_TICK_SECONDS)
    return stream


async def _ask(request: web.Request) -> web.Response:
    try:
        key, _ = request.app[_DESK].submit(await _question(request))
    except UserError as error:
        raise web.HTTPBadRequest(text=str(error)) from error
    return web.Response(status=202, text=key)


async def _question(request: web.Request) -> Question:
    with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError):
        body = await request.json()
        text = body["question"]
        subject = body.get("subject", "")
        if isinstance(text, str) and isinstance(subject, str):
            bounds = float(body.get("since", 0)), float(body.get("until", 0))
            return Question(text, *bounds, subject=subject)
    raise UserError('Send JSON such as {"question": "Who came by?", "since": 0, "until": 60}.')


async def _stop(request: web.Request) -> web.Response:
    request.app[_DESK].stop()
    return web.Response(status=202)
