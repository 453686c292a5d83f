"""`frameblend report` and `frameblend mcp`."""

import asyncio
import base64
import csv
import sys
from contextlib import closing

import pytest

from frameblend_ros.cli.main import main
from frameblend_ros.records import Evidence, Finding, Position, Sighting, Verdict
from frameblend_ros.report.shift import gather
from frameblend_ros.report.spreadsheet import render_csv
from frameblend_ros.service.local import LocalSource


@pytest.fixture
def mission(make_engine, tiny_model, tmp_path):
    with make_engine(
        seen=5, mission_dir=tmp_path / "mission", region_index=tiny_model("owlvit")
    ) as engine:
        return str(tmp_path / "mission"), engine.picture(3)


def test_users_text_stays_text_in_a_spreadsheet():
    seen = Evidence(4, 0, 1, None, b"", 7, "@cam", position=Position(-1.5, 2, 0, "map"), place="-2")
    findings = [Finding("=1+1", Verdict.SEEN, 0.9, (Sighting(2, 6, 0.8, seen),))]
    data = render_csv([*findings, Finding('tür, "offen"', Verdict.NOT_SEEN)])
    first, second = csv.DictReader(data.decode("utf-8-sig").splitlines())
    assert [first[name] for name in ("thing", "camera", "place", "position_x", "confidence")] == [
        *("'=1+1", "'@cam", "'-2", "-1.5", "0.8")
    ]
    assert (second["thing"], second["verdict"], second["id"]) == ('tür, "offen"', "not_seen", "")


def test_a_report_is_one_file_in_which_a_things_name_stays_text(mission, tmp_path):
    out = tmp_path / "shift.html"
    assert main(["report", mission[0], "<script>box", "--out", str(out)]) == 0
    page = out.read_text()
    assert "&lt;script&gt;box" in page and "<script" not in page and "<polyline" in page
    assert "Watched for 8 seconds, with no gaps" in page


def test_a_short_shift_of_a_long_mission_keeps_its_route(
    make_engine, tiny_settings, tmp_path, monkeypatch
):
    monkeypatch.setattr("frameblend_ros.service.overview.MAX_WAYPOINTS", 4)
    make_engine(seen=40, mission_dir=tmp_path).close()
    settings = tiny_settings.updated({"mission_dir": tmp_path})
    with closing(LocalSource("patrol", None, settings)) as source:
        source.wait_until_ready()
        route = gather(source, [], since=10, until=18).route
    assert [(at.t, at.pose.x) for at in route] == [(t, t) for t in range(10, 19, 2)]


def test_the_sdks_client_lists_the_tools_and_calls_each(mission):
    mcp = pytest.importorskip("mcp")
    folder, jpeg = mission
    arguments = ["-m", "frameblend_ros.cli", "mcp", folder, "--max-tokens", "2"]

    async def session():
        async with mcp.Client(
            mcp.StdioServerParameters(command=sys.executable, args=arguments)
        ) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["ask", "find", "picture", "health"]
            found = (await client.call_tool("find", {"thing": "box"})).structured_content
            assert found["verdict"] in ("seen", "not_seen", "unsure")
            answer = await client.call_tool("ask", {"question": "What do you see now?"})
            assert answer.structured_content["evidence"][0]["pose"]["x"] == 8
            [image] = (await client.call_tool("picture", {"id": 3})).content
            assert (image.mime_type, base64.b64decode(image.data)) == ("image/jpeg", jpeg)
            refusal = await client.call_tool("picture", {"id": 99})
            assert refusal.is_error and "no frame with the id 99" in refusal.content[0].text
            assert (await client.call_tool("health", {})).structured_content["phase"] == "read"

    asyncio.run(session())
