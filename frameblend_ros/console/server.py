"""The web server: one static page, one stream of events, and its commands."""

import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from frameblend_ros.console.access import Access
from frameblend_ros.console.desk import Desk
from frameblend_ros.console.events import Events, frame_json
from frameblend_ros.errors import UserError
from frameblend_ros.records import MAX_WATCHES, Browse, Erasure, Lookup, Question
from frameblend_ros.report.page import render_page
from frameblend_ros.report.shift import gather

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
    app = web.Application(middlewares=[access.guard, _refusals], client_max_size=_MAX_BODY_BYTES)
    app[_DESK] = desk
    app.on_response_prepare.append(_add_headers)
    app.add_routes([web.get("/", _index), web.get("/events", _events, allow_head=False)])
    app.add_routes([web.get("/frame", _frame), web.get(r"/picture/{id:\d{1,18}}", _picture)])
    commands = {"ask": _ask, "stop": _stop, "watch": _watch, "forget": _forget, "report": _report}
    app.add_routes([web.post(f"/{name}", handler) for name, handler in commands.items()])
    app.add_routes([web.static("/page", _PAGE)])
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


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except UserError as error:
        raise web.HTTPBadRequest(text=str(error)) from error


async def _fields(request: web.Request, **kinds: type) -> list[Any]:
    """The body's values of these names. Numbers and lists may be left out."""
    with suppress(
        ValueError, TypeError, LookupError, OverflowError, RecursionError, AttributeError
    ):
        body = await request.json()
        values = [body.get(name, kind()) for name, kind in kinds.items()]
        values = [
            float(v) if kind is float else v for v, kind in zip(values, kinds.values(), strict=True)
        ]
        if all(map(isinstance, values, kinds.values())):
            return values
    raise UserError(f"Send JSON with the fields {', '.join(kinds)}.")


async def _ask(request: web.Request) -> web.Response:
    text, since, until, subject, finds = await _fields(
        request, question=str, since=float, until=float, subject=str, find=bool
    )
    asked = Lookup(text, since, until) if finds else Question(text, since, until, subject=subject)
    return web.Response(status=202, text=request.app[_DESK].submit(asked)[0])


async def _stop(request: web.Request) -> web.Response:
    request.app[_DESK].stop(*await _fields(request, ids=list))
    return web.Response(status=202)


async def _watch(request: web.Request) -> web.Response:
    [things] = await _fields(request, things=list)
    await asyncio.to_thread(request.app[_DESK].source.watch, list(map(str, things)))
    return web.Response()


async def _forget(request: web.Request) -> web.Response:
    source = request.app[_DESK].source
    span = Erasure(*await _fields(request, since=float, until=float)).checked()
    if source.state().value("allow_forget") != "True":
        raise UserError("This memory was started without allow_forget.")
    return web.Response(text=str(await asyncio.to_thread(source.forget, span)))


async def _report(request: web.Request) -> web.Response:
    things, since, until = await _fields(request, things=list, since=float, until=float)
    names = list(map(str, things[:MAX_WATCHES]))
    shift = await asyncio.to_thread(gather, request.app[_DESK].source, names, since, until)
    return web.Response(text=render_page(shift), content_type="text/html")


async def _frame(request: web.Request) -> web.Response:
    try:
        t, key, step = (request.query.get(name, "0") for name in Browse._fields)
        wanted = Browse(float(t), min(abs(int(key)), 2**62), max(-1, min(1, int(step))))
    except ValueError as error:
        raise UserError("t, id and step must be numbers.") from error
    seen = await asyncio.to_thread(request.app[_DESK].source.browse, wanted)
    return web.json_response(frame_json(seen))


async def _picture(request: web.Request) -> web.Response:
    jpeg = await asyncio.to_thread(request.app[_DESK].source.picture, int(request.match_info["id"]))
    return web.Response(body=jpeg, content_type="image/jpeg")
