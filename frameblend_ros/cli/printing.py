"""Prints an answer for a person, or as one line of JSON."""

import json
import re
import sys
from collections.abc import Callable
from datetime import datetime

from frameblend_ros.questions.phrasing import clock, place, roughly
from frameblend_ros.records import Alert, Answer, Evidence, Finding, Status, Verdict

_SHOWN_EVIDENCE = 3
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_answer(answer: Answer, as_json: bool) -> None:
    text = json.dumps(answer.to_json()) if as_json else printable("\n".join(_lines(answer)) + "\n")
    print(text, flush=True)


def print_finding(finding: Finding, as_json: bool) -> None:
    lines = [f"{finding.thing}: {_verdict(finding)}"]
    if finding.status != Status.OK:
        lines = [f"{finding.thing}: no answer ({finding.status.name})"]
    lines += [f"   note     {finding.message}"] if finding.message else []
    lines += [
        f"   {clock(s.start)} to {clock(s.end)}, {s.confidence:.0%}, best {_frame(s.evidence)}"
        for s in finding.sightings
    ]
    print(
        json.dumps(finding.to_json()) if as_json else printable("\n".join(lines) + "\n"), flush=True
    )


def print_alert(alert: Alert, as_json: bool) -> None:
    fields = alert.to_json()
    seen = _frame(alert.sighting.evidence)
    line = f"{clock(fields['t'])}  {alert.thing}: {fields['event']}; seen {seen}"
    print(json.dumps(fields) if as_json else printable(line), flush=True)


def print_as_it_comes(question: str, ask: Callable[[Callable[[str], None]], Answer]) -> Answer:
    """Print as `print_answer` does, but each word as soon as `ask` passes it on."""
    started = False

    def show(delta: str) -> None:
        nonlocal started
        if started or delta.strip():
            print(printable(delta if started else f"A: {delta.lstrip()}"), end="", flush=True)
            started = True

    print(printable(f"Q: {question}"), flush=True)
    answer = ask(show)
    if started:
        print()
    print(printable("\n".join(_details(answer)) + "\n"), flush=True)
    return answer


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, or cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def _lines(answer: Answer) -> list[str]:
    text = [f"A: {answer.text.strip()}"] if answer.status == Status.OK else []
    return [f"Q: {answer.question}", *text, *_details(answer)]


def _details(answer: Answer) -> list[str]:
    if answer.status != Status.OK:
        return [f"No answer ({answer.status.name}): {answer.message}"]
    lines = [f"   note     {answer.message}"] if answer.message else []
    lines += [f"   read as  {answer.understood}"] if answer.understood else []
    lines += [f"   verdict  {_verdict(answer)}"] if answer.verdict else []
    label = "closest" if answer.verdict is Verdict.UNSURE else "seen"
    lines += [f"   {label:9}{_frame(seen)}" for seen in answer.evidence[:_SHOWN_EVIDENCE]]
    covered = answer.coverage
    latency = answer.latency
    gaps = ", ".join(f"{clock(start)} to {clock(end)}" for start, end in covered.gaps)
    return [
        *lines,
        f"   covers   {clock(covered.start)} to {clock(covered.end)}"
        + (f", except {gaps}" if gaps else "")
        + f"; frames sampled: {answer.frames}",
        f"   latency  first token {latency.ttft_ms:.0f} ms, total {latency.total_ms:.0f} ms",
    ]


def _verdict(result: Answer | Finding) -> str:
    return f"{result.verdict.name.lower().replace('_', ' ')} (confidence {result.confidence:.2f})"


def _frame(seen: Evidence) -> str:
    where = f"from {place(seen.pose)}" if seen.pose else "no pose"
    where += f", at {roughly(seen.position)}" if seen.position else ""
    where += f", {seen.place}" if seen.place else ""
    box = ", box " + " ".join(f"{edge:.2f}" for edge in seen.box) if seen.box else ""
    wall = datetime.fromtimestamp(seen.wall_ns // 10**9)
    when = f"{wall:%Y-%m-%d %H:%M:%S}" if seen.wall_ns else clock(seen.t)
    return f"at {when} ({seen.t:.1f} s), {where}; id {seen.id}{box}" + (
        f"; {seen.camera}" if seen.camera else ""
    )
