// One question's card: the verdict, the text as it comes, the evidence and where the time went.

import { boxed, byId, count, html, setText, whereabouts } from "./dom.js";
import { clock, clockOf, duration } from "./time.js";
import { openFrame } from "./viewer.js";

const WIDEST_FRAME_PIXELS = 320;
const VERDICTS = { seen: "✓ Seen", not_seen: "✕ Not seen", unsure: "? Not sure" };

export const newCard = () => byId("answer").content.firstElementChild.cloneNode(true);

// The frames that an answer or a search rests on, best or newest first.
export const framesOf = (answer) =>
  (answer?.sightings?.map(({ evidence }) => evidence) ?? answer?.evidence ?? []).map((seen, i) => ({ ...seen, rank: i + 1 }));

export function drawCard(card, answer) {
  const part = (selector) => card.querySelector(selector);
  const pictured = framesOf(answer).filter(({ image }) => image);
  card.dataset.id = answer.id;
  card.dataset.status = answer.done ? answer.status : "answering";
  card.dataset.verdict = answer.verdict ?? "";
  card.ariaBusy = !answer.done;
  setText(part(".verdict"), VERDICTS[answer.verdict] ?? "");
  setText(part(".question"), answer.question);
  setText(part(".understood"), [answer.understood && `Read as ${answer.understood}`, limit(answer.span)].filter(Boolean).join(". "));
  setText(part(".text"), answer.sightings ? tally(answer, pictured.length) : answer.text.trim());
  setText(part(".message"), answer.message);
  part(".evidence").replaceChildren(...pictured.map(figure));
  part(".evidence").style.maxWidth = `${pictured.length * WIDEST_FRAME_PIXELS}px`;
  const timed = answer.done && answer.status === "ok" && !answer.sightings;
  part("footer").replaceChildren(...(timed ? footer(answer) : []));
}

const limit = ([since, until]) => (since || until ? `Only ${clock(since)} to ${until ? clock(until) : "the end"}` : "");

function tally({ verdict, sightings }, pictured) {
  if (verdict !== "seen") return sightings.length ? "These are only the closest matches." : "";
  const some = pictured < sightings.length ? ` The newest ${pictured} are shown, and all are on the timeline.` : "";
  return `${count(sightings.length, "sighting")}, last at ${clock(sightings[0].end)}.${some}`;
}

function figure(seen) {
  const open = html("button", { type: "button" }, boxed(seen.image, seen, `Open the frame at ${clockOf(seen)}`));
  open.addEventListener("click", () => openFrame(seen));
  return html("li", { "data-rank": seen.rank }, open,
    html("b", { class: "pin" }, seen.rank),
    html("p", {}, html("time", { "data-t": seen.t }, clockOf(seen)), html("span", {}, whereabouts(seen))));
}

function footer({ latency, coverage: { start, end, gaps } }) {
  const stages = Object.entries({
    Queue: latency.queue_ms,
    Search: latency.retrieve_ms,
    Recompute: latency.recompute_ms,
    "First token": Math.max(0, latency.ttft_ms - latency.retrieve_ms - latency.recompute_ms),
    Decode: Math.max(0, latency.total_ms - latency.ttft_ms),
  });
  const holes = gaps.length ? `, with ${count(gaps.length, "gap")}` : "";
  return [
    html("p", {},
      html("span", {}, `Searched ${clock(start)} to ${clock(end)}${holes}`),
      html("span", {}, `Answered in ${duration((latency.queue_ms + latency.total_ms) / 1000)}`)),
    html("div", { class: "bar" }, ...stages.map(([, ms]) => html("i", { style: { flexGrow: ms } }))),
    html("ul", { class: "stages", "aria-label": "Latency" },
      ...stages.map(([name, ms]) => html("li", {}, `${name} `, html("b", {}, duration(ms / 1000))))),
  ];
}
