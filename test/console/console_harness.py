"""Starts the console as a user does, and works its page."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

PATIENCE = 90  # seconds; only a failing test waits this long
expect.set_options(timeout=PATIENCE * 1000)

DECODED_WIDTHS = "all => Promise.all(all.map(img => img.decode().then(() => img.naturalWidth)))"
# Notes each text that an answer shows before it is done.
WATCH_STREAMING = """() => {
  window.streamed = new Set();
  new MutationObserver(() => {
    const text = document.querySelector("[data-status=answering] .text")?.textContent;
    if (text) streamed.add(text);
  }).observe(document.getElementById("answers"), { childList: true, subtree: true });
}"""


@contextmanager
def running(*arguments, **variables):
    """Run a `frameblend` command, yield the address that it prints, and end it with Ctrl-C."""
    command = [sys.executable, "-m", "frameblend_ros.cli", *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | variables
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            found = next(filter(None, (re.search(r"http://\S+", line) for line in process.stderr)))
            yield found[0]
            process.send_signal(signal.SIGINT)
            log = process.communicate(timeout=PATIENCE)[1]
            assert process.returncode == 130 and "Traceback" not in log, log
        finally:
            process.kill()


def ask(page, question, status="ok"):
    """Type a question, and return its card once it has that status."""
    page.get_by_label("Question", exact=True).fill(question)
    with page.expect_response("**/ask", timeout=PATIENCE * 1000) as reply:
        page.keyboard.press("Enter")
    card = page.locator("article").first
    expect(card).to_have_attribute("data-id", reply.value.text())  # an older one may read the same
    expect(card.locator(".question")).to_have_text(question)
    expect(card).to_have_attribute("data-status", status)
    return card


def expect_streamed_answer_with_evidence(page):
    page.evaluate(WATCH_STREAMING)
    card = ask(page, "What did you see?")
    text = card.locator(".text").text_content()
    parts = page.evaluate("[...streamed]")
    assert any(part != text and text.startswith(part) for part in parts), (parts, text)
    widths = card.locator(".evidence img").evaluate_all(DECODED_WIDTHS)
    assert widths and all(widths)
    for part in ("#marks .pin", "#plot .marker"):
        expect(page.locator(f"{part}[data-rank='1']")).to_have_count(1)
    expect(card.locator(".stages li")).to_have_count(5)
    return card
