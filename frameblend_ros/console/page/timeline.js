// The mission from left to right, one answer's evidence on it, and the span to ask about.

import { byId, clock, html, ranked, setText } from "./dom.js";

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const TICK_PIXELS = 72;
const DRAG_PIXELS = 4; // anything shorter is a click

const [track, since, until] = ["track", "since", "until"].map(byId);
let length = 1; // whole seconds
let span = { since: 0, until: Infinity }; // an open end follows a mission that grows
let dragFrom = null;

const percent = (t) => `${(100 * Math.min(t, length)) / length}%`;
const between = (start, end) => ({ left: percent(start), right: `calc(100% - ${percent(end)})` });

export const chosenSpan = () => ({ ...span, until: span.until === Infinity ? 0 : span.until });

export function drawTimeline(seconds, duration, answer) {
  length = Math.max(1, Math.ceil(Math.max(seconds, duration)));
  byId("seen").style.width = percent(duration ? seconds : Math.ceil(seconds));
  byId("ticks").replaceChildren(...ticks());
  byId("marks").replaceChildren(...(answer ? marks(answer) : []));
  drawSpan();
}

export function clearSpan() {
  choose(0, length);
}

function ticks() {
  const least = (length * TICK_PIXELS) / track.clientWidth;
  const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least);
  return Array.from({ length: Math.floor(length / step) + 1 }, (_, i) =>
    html("span", { style: { left: percent(i * step) } }, clock(i * step)));
}

function marks({ coverage, evidence }) {
  const gaps = coverage.gaps.map((gap) => html("i", { class: "gap", style: between(...gap) }));
  const pins = ranked(evidence).map(({ t, rank }) =>
    html("b", { class: "pin", "data-rank": rank, style: { left: percent(t) } }, rank));
  return [...gaps, ...pins];
}

function drawSpan() {
  const limited = span.since > 0 || span.until < Infinity;
  const end = span.until < Infinity ? clock(span.until) : "the end";
  byId("selection").hidden = byId("whole").hidden = !limited;
  Object.assign(byId("selection").style, between(span.since, span.until));
  setText(byId("span"), `Asking about ${limited ? `${clock(span.since)} to ${end}` : "the whole mission"}`);
  for (const [slider, t] of [[since, span.since], [until, Math.min(span.until, length)]]) {
    Object.assign(slider, { max: length, value: t, ariaValueText: clock(t) });
  }
}

function choose(start, end) {
  const first = Math.max(0, Math.min(Math.floor(start), length - 1));
  const last = Math.max(first + 1, Math.ceil(end));
  span = { since: first, until: last < length ? last : Infinity };
  drawSpan();
}

function timeAt(x) {
  const { left, width } = track.getBoundingClientRect();
  return ((x - left) / width) * length;
}

track.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || event.target.matches("input")) return;
  track.setPointerCapture(event.pointerId);
  dragFrom = event.clientX;
  clearSpan();
});
track.addEventListener("pointermove", ({ clientX }) => {
  if (dragFrom === null || Math.abs(clientX - dragFrom) < DRAG_PIXELS) return;
  choose(timeAt(Math.min(dragFrom, clientX)), timeAt(Math.max(dragFrom, clientX)));
});
track.addEventListener("lostpointercapture", () => (dragFrom = null));
since.addEventListener("input", () => choose(Math.min(since.value, until.value - 1), +until.value));
until.addEventListener("input", () => choose(+since.value, +until.value));
byId("whole").addEventListener("click", () => {
  clearSpan();
  since.focus(); // the button has just hidden itself
});
