"""Verdicts, finding, alerts, the report and forgetting, with the published models."""

import re

import pytest
from console_harness import ask
from playwright.sync_api import expect

pytestmark = pytest.mark.real_model


@pytest.fixture
def page(page, patrol_console):
    page.goto(patrol_console)
    expect(page.locator("#phase")).to_have_text("Ready")
    return page


def find(page, thing):
    page.locator("#question").fill(thing)
    page.locator("#find").click()
    card = page.locator("article").first
    expect(card.locator(".question")).to_have_text(thing)
    return card


def test_the_verdict_comes_first_and_a_follow_up_keeps_its_thing(page):
    expect(ask(page, "Did you see a ladder?").locator("> :first-child")).to_have_text("✕ Not seen")
    card = ask(page, "Where is the cat?")
    expect(card.locator("> :first-child")).to_have_text("✓ Seen")
    expect(card.locator(".text")).to_contain_text("from the porch")
    card.locator(".evidence button").first.press("Enter")
    expect(page.locator("#large .box")).to_be_visible()
    page.keyboard.press("Escape")
    expect(ask(page, "When was that?").locator(".understood")).to_contain_text("cat")


def test_a_thing_is_found_on_the_timeline_and_the_map_and_goes_in_the_report(page):
    expect(find(page, "cup").locator(".text")).to_contain_text("1 sighting")
    expect(page.locator("#marks .sighting")).to_have_count(1)
    expect(page.locator("#plot .area text")).to_have_text(["porch", "lab"])
    with page.expect_download(timeout=0) as download:
        page.locator("#report").click()
    report = download.value.path().read_text()
    assert (
        "cup: seen" in report
        and "person: seen" in report
        and "http" not in report.replace("http-equiv", "")
    )


def test_alerts_are_listed_and_watches_change(page):
    expect(page.locator("#alerts li").last).to_contain_text(re.compile("person appeared.*from lab"))
    page.locator("#watch").fill("open door")
    page.keyboard.press("Enter")
    expect(page.locator("#refusal")).to_contain_text("No more frames will come")
    page.get_by_label("Stop watching for person").click()
    page.reload()
    expect(page.locator("#alerts li").last).to_be_visible()
    expect(page.locator("#watches li")).to_have_count(0)


def test_a_span_is_forgotten_only_after_a_confirmation(page):
    page.locator("#since").fill("3")
    page.locator("#until").fill("7")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.locator("#forget").click()
    expect(find(page, "cup").locator(".verdict")).to_have_text("✓ Seen")
    page.once("dialog", lambda dialog: dialog.accept())
    page.locator("#forget").click()
    expect(page.locator("article")).to_have_count(0)
    expect(page.locator("#seen .gap")).to_have_count(1)
    expect(find(page, "cup").locator(".verdict")).to_contain_text("Not s")
