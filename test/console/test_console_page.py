"""The page in a real browser, on an hour-long recording."""

import re
from itertools import pairwise

import pytest
from console_harness import DECODED_WIDTHS, ask, expect_streamed_answer_with_evidence
from playwright.sync_api import expect

from frameblend_ros.service.overview import MAX_WAYPOINTS

# Found and measured in one step, unlike with `evaluate_all`, since each redraw replaces the pins.
PIN_BOXES = """[...document.querySelectorAll("#marks .pin")]
  .map((pin) => pin.getBoundingClientRect().toJSON())"""


@pytest.fixture
def page(page, console):
    page.goto(console)
    return page


@pytest.fixture
def ready(page):
    expect(page.locator("#phase")).to_have_text("Ready")
    return page


def evidence_seconds(card):
    return card.locator("time").evaluate_all("all => all.map(time => +time.dataset.t)")


def test_the_whole_hour_is_read_and_drawn_with_few_elements(ready):
    expect(ready.locator("#now")).to_have_text("09:00:00")
    expect(ready.locator("#latest")).to_be_visible()
    ready.locator("[data-part=memory] summary").click()
    values = ready.locator("[data-part=memory] dl")
    expect(values).to_contain_text(
        re.compile(r"frames1801.*time per frame\d+ ms.*host[\d.]+ MiB.*frames dropped0")
    )
    assert 400 < ready.locator(".route").get_attribute("d").count("L") <= MAX_WAYPOINTS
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
    ask(ready, "And then?")
    expect(ready.locator("article.brief .understood").first).to_have_text(
        re.compile("Only 08:1.* to 08:3")
    )


def test_the_keyboard_alone_sets_a_span_asks_and_stops(ready):
    ready.locator("#since").focus()
    for key in ("PageUp", "Tab", "PageDown", "/"):
        ready.keyboard.press(key)
    expect(ready.locator("#span")).to_have_text("Asking about 08:06:00 to 08:54:00")
    ready.keyboard.type("One?\nTwo?\nThree?\n")  # they queue, so the last is surely unfinished
    card = ready.locator("article", has_text="Three?")
    expect(card).not_to_have_class(re.compile("brief"))
    ready.keyboard.press("Escape")
    expect(card).to_have_attribute("data-status", "cancelled")
    expect(ready.locator("#stop")).to_be_hidden()


def test_a_refused_question_stays_in_the_box_with_the_reason(ready):
    ready.locator("#question").fill(question := "x" * 8001)
    ready.keyboard.press("Enter")
    expect(ready.get_by_role("alert")).to_contain_text("the limit is 8000")
    expect(ready.locator("#question")).to_have_value(question)


@pytest.mark.parametrize("width, height", [(1280, 800), (768, 1024), (1024, 768), (360, 740)])
def test_it_fits_each_screen_and_no_pins_overlap(ready, width, height):
    ready.set_viewport_size({"width": width, "height": height})
    ask(ready, "W" * 300)
    assert ready.evaluate("document.documentElement.scrollWidth") == width
    for part in ("#question", "#find", "#track", "#in"):
        expect(ready.locator(part)).to_be_in_viewport(ratio=0.99)
    boxes = sorted(ready.evaluate(PIN_BOXES), key=lambda box: box["x"])
    assert boxes and all(a["x"] + a["width"] <= b["x"] for a, b in pairwise(boxes))
    ready.locator("article .evidence button").first.click()
    for part in ("#large img", "#after"):
        expect(ready.locator(part)).to_be_in_viewport(ratio=0.99)


def test_scrolling_by_touch_over_the_timeline_keeps_the_span(ready):
    ready.set_viewport_size({"width": 360, "height": 600})
    ready.locator("#since").press("PageUp")
    box = ready.locator("#track").bounding_box()
    touch = ready.context.new_cdp_session(ready)
    for kind, up in (("touchStart", 0), ("touchMove", 30), ("touchMove", 90), ("touchEnd", 90)):
        points = [{"x": box["x"] + 150, "y": box["y"] + 35 - up}] * (kind != "touchEnd")
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    ready.wait_for_function("() => scrollY > 0")
    expect(ready.locator("#span")).to_have_text("Asking about 08:06:00 to the end")
    expect(ready.locator("#viewer")).to_be_hidden()


def test_the_timeline_previews_zooms_and_opens_frames_that_step(ready):
    box = ready.locator("#track").bounding_box()
    ready.mouse.move(box["x"] + box["width"] * 0.51, box["y"] + 35)
    expect(ready.locator("#preview")).to_contain_text("08:30:")
    ready.mouse.wheel(0, -3000)
    expect(ready.locator("#ticks span").first).to_have_text(re.compile(r"08:30:\d\d"))
    ready.mouse.down()
    ready.mouse.up()
    expect(ready.locator("#caption")).to_contain_text(re.compile("08:30:.*/image.*from "))
    ready.keyboard.press("ArrowRight")
    expect(ready.locator("#caption")).to_contain_text("08:32:00")
    assert ready.locator("#large img").evaluate_all(DECODED_WIDTHS) == [64]


def test_another_pages_question_leaves_this_view_alone(ready, console):
    ask(ready, "Mine?")
    other = ready.context.new_page()
    other.goto(console)
    ask(other, "Theirs?")
    expect(ready.locator("article", has_text="Theirs?")).to_have_class(re.compile("brief"))
    expect(ready.locator("article:not(.brief) .question")).to_have_text("Mine?")


def test_forgetting_is_neither_offered_nor_done_unless_it_is_allowed(ready, console):
    ready.locator("#since").press("PageUp")
    expect(ready.locator("#forget")).to_be_hidden()
    assert "allow_forget" in ready.request.post(f"{console}forget", data={"since": 5}).text()


def test_a_saved_mission_opens_with_its_latest_frame(ready, saved_console):
    ready.goto(saved_console)
    expect(ready.locator("#phase")).to_have_text("Ready")
    expect(ready.locator("#latest")).to_be_visible()
    assert evidence_seconds(ask(ready, "What did you see?"))
