// One question's card: the text as it comes, then the evidence and where the time went.

import { byId, clock, html, setText } from "./dom.js";

const WIDEST_FRAME_PIXELS = 280;

export const newCard = () => byId("answer").content.firstElementChild.cloneNode(true);

export function drawCard(card, answer) {
  const part = (selector) => card.querySelector(selector);
  card.dataset.status = answer.done ? answer.status : "answering";
  card.ariaBusy = !answer.done;
  setText(part(".question"), answer.question);
  setText(part(".text"), answer.text.trim());
  setText(part(".message"), answer.message);
  part(".evidence").replaceChildren(...answer.evidence.map(figure));
  part(".evidence").style.maxWidth = `${answer.evidence.length * WIDEST_FRAME_PIXELS}px`;
  part("footer").replaceChildren(...(answer.done && answer.status === "ok" ? footer(answer) : []));
}

function figure({ t, pose, image }, index) {
  const place = pose ? `x ${pose.x.toFixed(1)}, y ${pose.y.toFixed(1)}` : "";
  return html("li", { "data-rank": index + 1 },
    html("img", { src: image, alt: `The frame at ${clock(t)}` }),
    html("b", { class: "pin" }, index + 1),
    html("p", {}, html("time", {}, clock(t)), html("span", {}, place)));
}

function footer({ latency, coverage: { start, end, gaps }, limited }) {
  const stages = Object.entries({
    Queue: latency.queue_ms,
    Retrieve: latency.retrieve_ms,
    Recompute: latency.recompute_ms,
    "First token": Math.max(0, latency.ttft_ms - latency.retrieve_ms - latency.recompute_ms),
    Decode: Math.max(0, latency.total_ms - latency.ttft_ms),
  });
  const holes = gaps.length ? `, with ${count(gaps.length, "gap")}` : "";
  return [
    html("p", {},
      html("span", {}, `Searched ${limited ? "only " : ""}${clock(start)} to ${clock(end)}${holes}`),
      html("span", {}, `${count(latency.tokens, "token")} in ${duration(latency.queue_ms + latency.total_ms)}`)),
    html("div", { class: "bar" }, ...stages.map(([, ms]) => html("i", { style: { flexGrow: ms } }))),
    html("ul", { class: "stages", "aria-label": "Latency" },
      ...stages.map(([name, ms]) => html("li", {}, `${name} `, html("b", {}, duration(ms))))),
  ];
}

const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const duration = (ms) => (ms < 999.5 ? `${ms.toFixed(0)} ms` : `${(ms / 1000).toFixed(1)} s`);
