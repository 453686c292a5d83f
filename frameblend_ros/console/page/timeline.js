// The mission from left to right, one answer's frames on it, and the span to ask about.

import { framesOf } from "./answer.js";
import { byId, html, percent, setText } from "./dom.js";
import { fetchFrame } from "./server.js";
import { clock, clockOf, dateAt, day, elapsed, stretches, timeOfDay } from "./time.js";
import { openFrame } from "./viewer.js";

const DAY = 86400;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY];
const TICK_PIXELS = 76;
const PIN_PIXELS = 26; // closer pins share one
const DRAG_PIXELS = 6; // anything shorter is a click
const NARROWEST_SECONDS = 10;
const PREVIEW_MS = 120;

const [track, since, until, preview] = ["track", "since", "until", "preview"].map(byId);
let whole = { start: 0, end: 1 };
let zoomed = null; // the part that is shown, unless that is the whole
let answer = null;
let span = { since: 0, until: Infinity }; // an open end follows a mission that grows
let drag = null;
let previewTimer = 0;

const view = () => zoomed ?? whole;
const length = () => view().end - view().start;
const share = (t) => Math.min(1, Math.max(0, (t - view().start) / length()));
const inView = (start, end = start) => end >= view().start && start <= view().end;
const between = (start, end) => ({ left: percent(share(start)), right: percent(1 - share(end)) });

export const chosenSpan = () => ({ ...span, until: span.until === Infinity ? 0 : span.until });
export const isLimited = () => span.since > 0 || span.until < Infinity;
export const spanInWords = () => `${clock(Math.max(span.since, whole.start))} to ${span.until < Infinity ? clock(span.until) : "the end"}`;

export function drawTimeline(start, end, shown) {
  whole = { start: Math.floor(start), end: Math.max(Math.floor(start) + 1, Math.ceil(end)) };
  answer = shown;
  draw();
}

export function resetTimeline() {
  zoomed = null;
  choose(-Infinity, Infinity);
}

function draw() {
  const watched = stretches();
  const gaps = watched.slice(1).map(({ start }, i) => [watched[i].end, start]);
  byId("seen").replaceChildren(
    ...bars("watched", watched.map(({ start, end }) => [start, end])), ...bars("gap", gaps));
  byId("ticks").replaceChildren(...ticks());
  const sightings = answer?.sightings?.map(({ start, end }) => [start, end]).reverse() ?? [];
  byId("marks").replaceChildren(...bars("sighting", sightings), ...pins());
  byId("out").disabled = byId("earlier").disabled = byId("later").disabled = !zoomed;
  drawSpan();
}

// Takes spans in order. Those that would touch on the screen are drawn as one.
function bars(kind, spans) {
  const pixel = length() / track.clientWidth;
  const merged = [];
  for (const [start, end] of spans.filter((ends) => inView(...ends))) {
    if (merged.length && start - merged.at(-1)[1] < 2 * pixel) merged.at(-1)[1] = end;
    else merged.push([start, end]);
  }
  return merged.map((ends) => html("i", { class: kind, style: between(...ends) }));
}

// Labels near the ends lean inwards.
const anchor = (t) => (share(t) < 0.05 ? 0 : share(t) > 0.95 ? 1 : 0.5);

function ticks() {
  const least = (length() * TICK_PIXELS) / track.clientWidth;
  const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? DAY * Math.ceil(least / DAY);
  const first = dateAt(view().start);
  const local = first ? first / 1000 - 60 * first.getTimezoneOffset() : view().start;
  const from = view().start + Math.ceil(local / step) * step - local;
  return Array.from({ length: Math.max(0, Math.floor((view().end - from) / step) + 1) }, (_, i) => {
    const t = from + i * step;
    const date = dateAt(t + 0.01);
    const time = date ? timeOfDay(date) : elapsed(t);
    const label = !date ? time : time === "00:00:00" || step >= DAY ? day(date) : time.slice(0, step < 60 ? 8 : 5);
    return html("span", { style: { left: percent(share(t)), translate: percent(-anchor(t)) } }, label);
  });
}

// The best frames get their pins first. One that stands for several has a plus.
function pins() {
  const placed = [];
  for (const { t, rank } of framesOf(answer).filter(({ t, image }) => image && inView(t))) {
    const x = share(t) * track.clientWidth;
    const near = placed.find((pin) => Math.abs(pin.x - x) < PIN_PIXELS);
    if (near) near.more = "+";
    else placed.push({ x, rank, more: "" });
  }
  return placed.map(({ x, rank, more }) => html("b", { class: "pin", "data-rank": rank, style: { left: `${x}px` } }, `${rank}${more}`));
}

function drawSpan() {
  byId("selection").hidden = byId("whole").hidden = !isLimited();
  document.body.dataset.limited = isLimited();
  Object.assign(byId("selection").style, between(span.since, span.until));
  setText(byId("span"), `Asking about ${isLimited() ? spanInWords() : "the whole mission"}`);
  for (const [slider, t] of [[since, span.since], [until, Math.min(span.until, whole.end)]]) {
    Object.assign(slider, { min: Math.floor(view().start), max: Math.ceil(view().end), value: t, ariaValueText: clock(t) });
  }
}

function choose(start, end) {
  const first = Math.min(Math.floor(start), whole.end - 1);
  const last = Math.max(first + 1, Math.ceil(end));
  span = { since: first > whole.start ? first : 0, until: last < whole.end ? last : Infinity };
  drawSpan();
}

function show(start, seconds) {
  const first = Math.max(whole.start, Math.min(start, whole.end - seconds));
  zoomed = seconds < whole.end - whole.start ? { start: first, end: first + seconds } : null;
  draw();
}

function zoom(factor, at = isLimited() ? (span.since + Math.min(span.until, whole.end)) / 2 : view().end) {
  const seconds = Math.max(NARROWEST_SECONDS, length() * factor);
  show(at - share(at) * seconds, seconds);
}

function timeAt(x) {
  const { left, width } = track.getBoundingClientRect();
  return view().start + ((x - left) / width) * length();
}

function hidePreview() {
  clearTimeout(previewTimer);
  previewTimer = 0;
  preview.hidden = true;
}

function previewAt(x) {
  clearTimeout(previewTimer);
  const timer = (previewTimer = setTimeout(async () => {
    const t = timeAt(x);
    const frame = await fetchFrame({ t });
    if (timer !== previewTimer) return;
    preview.hidden = !frame;
    if (!frame) return;
    preview.firstElementChild.src = frame.image;
    setText(preview.lastElementChild, clockOf(frame));
    Object.assign(preview.style, { left: percent(share(t)), translate: percent(-share(t)) });
  }, PREVIEW_MS));
}

// Nothing changes until the pointer has moved sideways, since a touch may be the start of a scroll.
track.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || event.target.matches("input")) return;
  track.setPointerCapture(event.pointerId);
  drag = { x: event.clientX, y: event.clientY, before: span, moved: false };
});
track.addEventListener("pointermove", ({ clientX, clientY, pointerType }) => {
  if (pointerType === "mouse") previewAt(clientX);
  if (!drag) return;
  drag.moved ||= Math.abs(clientX - drag.x) > Math.max(DRAG_PIXELS, Math.abs(clientY - drag.y));
  if (drag.moved) choose(timeAt(Math.min(drag.x, clientX)), timeAt(Math.max(drag.x, clientX)));
});
track.addEventListener("pointerup", async ({ clientX }) => {
  const clicked = drag && !drag.moved;
  drag = null;
  const frame = clicked && (await fetchFrame({ t: timeAt(clientX) }));
  if (frame) openFrame(frame);
});
track.addEventListener("pointercancel", () => {
  span = drag?.before ?? span;
  drag = null;
  drawSpan();
});
track.addEventListener("pointerleave", hidePreview);
track.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(view().start + (length() * event.deltaX) / track.clientWidth, length());
  else zoom(2 ** (event.deltaY / 200), timeAt(event.clientX));
}, { passive: false });
since.addEventListener("input", () => choose(Math.min(since.value, span.until - 1), span.until));
until.addEventListener("input", () => choose(span.since, +until.value));
byId("in").addEventListener("click", () => zoom(1 / 4));
byId("out").addEventListener("click", () => zoom(4));
byId("earlier").addEventListener("click", () => show(view().start - length() / 2, length()));
byId("later").addEventListener("click", () => show(view().start + length() / 2, length()));
byId("whole").addEventListener("click", () => {
  choose(-Infinity, Infinity);
  since.focus(); // the button has just hidden itself
});
