"""Whom the console answers. Every server here listens on loopback."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from frameblend_ros.cli.main import main
from frameblend_ros.console.access import TOKEN_VARIABLE

ROUTES = ["GET /", "GET /page/console.js", "GET /events", "POST /stop"]


def status(url, route, body=None, **headers):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(*route.split(), body, headers)
        return connection.getresponse().status


@pytest.mark.parametrize("route", ROUTES)
def test_only_its_own_host_and_origin_are_answered(console, route):
    port = urlsplit(console).port
    assert status(console, route, "{}", Origin=console.rstrip("/")) in (200, 202)
    assert status(console, route, "{}", Host="localhost:9000") in (200, 202)  # through a tunnel
    for host in (f"other.example:{port}", "localhost.other.example", "localhost:port", ""):
        assert status(console, route, Host=host) == 403
    for origin in ("http://other.example", f"http://127.0.0.1:{port + 1}", "null"):
        assert status(console, route, Origin=origin) == 403


@pytest.mark.parametrize(
    "body", ["", "[]", '{"question": 1}', '{"question": " "}', '{"question": "?", "since": NaN}']
)
def test_a_malformed_question_is_refused(console, body):
    assert status(console, "POST /ask", body) == 400


def test_a_huge_question_is_refused(console):
    assert status(console, "POST /ask", json.dumps({"question": "x" * 140_000})) == 413


def test_a_token_guards_every_route_and_leaves_the_address_bar(page, saved_console):
    for route in (*ROUTES, "POST /ask", "GET /?token=wrong"):
        assert status(saved_console, route) == 403
    page.goto(saved_console)
    expect(page.locator("#name")).to_have_text("mission")
    assert "token" not in page.url


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--listen", "192.0.2.1"], TOKEN_VARIABLE),  # refused before any socket is made
        (["--listen", "everywhere"], "IP address"),
        (["--port", "70000"], "--port"),
        (["missing.mp4", "--port", "0"], "missing.mp4"),
        (["missing.mp4", "--node", "other"], "not both"),
        (["--fps", "2"], "fps needs a recording"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(arguments, words, capsys, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    assert main(["console", *arguments]) == 2
    assert words in capsys.readouterr().err


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["console", "--port", str(taken.getsockname()[1])]) == 2
    assert "in use" in capsys.readouterr().err
