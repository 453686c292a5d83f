"""The page in a real browser, on an hour-long recording."""

import re

import pytest
from console_harness import ask, expect_streamed_answer_with_evidence
from playwright.sync_api import expect

from frameblend_ros.service.overview import MAX_WAYPOINTS


@pytest.fixture
def page(page, console):
    page.goto(console)
    return page


@pytest.fixture
def ready(page):
    expect(page.locator("#phase")).to_have_text("Ready")
    return page


def evidence_seconds(card):
    clocks = (text.split(":") for text in card.locator("time").all_text_contents())
    return [sum(int(n) * 60**i for i, n in enumerate(reversed(clock))) for clock in clocks]


def test_the_whole_hour_is_read_and_drawn_with_few_elements(ready):
    expect(ready.locator("#now")).to_have_text("1:00:00")
    expect(ready.locator("#latest")).to_be_visible()
    ready.locator("[data-part=memory] summary").click()
    values = ready.locator("[data-part=memory] dl")
    expect(values).to_contain_text(re.compile("frames1801.*frames_dropped0"))
    assert 400 < ready.locator(".route").evaluate("line => line.points.length") <= MAX_WAYPOINTS + 1
    assert ready.locator("#track *, #plot *").count() < 100


def test_an_answer_streams_shows_its_evidence_and_outlives_a_reload(ready):
    text = expect_streamed_answer_with_evidence(ready).locator(".text").text_content()
    ready.reload()
    assert ready.locator("article .text").first.text_content() == text


def test_html_in_a_question_stays_text(ready):
    card = ask(ready, '<img src=x onerror="document.title=1"><b>bold</b> &amp;')
    assert card.locator(".question *").count() == 0
    assert ready.title() == "FrameBlend console"


def test_dragging_on_the_timeline_limits_the_question(ready):
    box = ready.locator("#track").bounding_box()
    ready.mouse.move(box["x"] + box["width"] / 2, box["y"] + 35)
    ready.mouse.down()
    ready.mouse.move(box["x"] + box["width"] / 4, box["y"] + 35)
    ready.mouse.up()
    card = ask(ready, "What was there then?")
    times = evidence_seconds(card)
    assert times and all(890 < t < 1810 for t in times)
    expect(card).to_contain_text("Searched only")


def test_the_keyboard_alone_sets_a_span_asks_and_stops(ready):
    for key in ("Tab", "Tab", "PageUp", "Tab", "PageDown", "/"):
        ready.keyboard.press(key)
    expect(ready.locator("#span")).to_have_text("Asking about 6:00 to 54:00")
    ready.keyboard.type("One?\nTwo?\nThree?\n")  # they queue, so the last is surely unfinished
    card = ready.locator("article", has_text="Three?")
    expect(card).to_be_visible()
    ready.keyboard.press("Escape")
    expect(card).to_have_attribute("data-status", "cancelled")
    expect(ready.locator("#stop")).to_be_hidden()


def test_a_refused_question_stays_in_the_box_with_the_reason(ready):
    ready.get_by_label("Question").fill(question := "x" * 8001)
    ready.keyboard.press("Enter")
    expect(ready.get_by_role("alert")).to_contain_text("the limit is 8000")
    expect(ready.get_by_label("Question")).to_have_value(question)


def test_it_fits_a_tablet_either_way_up(ready):
    ask(ready, "W" * 300)
    for width, height in ((768, 1024), (1024, 768)):
        ready.set_viewport_size({"width": width, "height": height})
        assert ready.evaluate("document.documentElement.scrollWidth") == width
        for part in ("#question", "#track", "#latest", "#plot"):
            expect(ready.locator(part)).to_be_in_viewport(ratio=0.99)


def test_a_saved_mission_opens_with_its_latest_frame(ready, saved_console):
    ready.goto(saved_console)
    expect(ready.locator("#phase")).to_have_text("Ready")
    expect(ready.locator("#latest")).to_be_visible()
    assert evidence_seconds(ask(ready, "What did you see?"))
