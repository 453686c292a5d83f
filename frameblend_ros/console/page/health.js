// Each part's diagnosis in its own words. Opening one shows its values.

import { byId, html, setText } from "./dom.js";
import { duration } from "./time.js";

const panel = byId("health");

// Rows are kept, not remade, so that they stay open and keep the focus.
export function drawHealth(health) {
  const parts = Object.keys(health);
  if (`${parts}` !== `${[...panel.children].map((row) => row.dataset.part)}`) {
    panel.replaceChildren(...parts.map(newRow));
  }
  for (const row of panel.children) drawRow(row, health[row.dataset.part]);
}

function withUnit([name, value]) {
  const words = name.replace(/_bytes$|^ms_/, "").replaceAll("_", " ");
  if (name.endsWith("_bytes")) return [words, value < 2 ** 30 ? `${(value / 2 ** 20).toFixed(1)} MiB` : `${(value / 2 ** 30).toFixed(2)} GiB`];
  if (name.startsWith("ms_")) return [`time ${words}`, duration(value / 1000)];
  const label = { seconds: "newest frame at", start: "oldest frame at" }[name];
  return label ? [label, duration(+value)] : [words, value];
}

function newRow(part) {
  const summary = html("summary", {}, html("b", { class: "lamp" }, part.split(" ")[0]), html("span"));
  return html("details", { "data-part": part }, summary, html("dl"));
}

function drawRow(row, { level, message, values }) {
  const lamp = row.querySelector(".lamp");
  lamp.dataset.level = level;
  lamp.ariaLabel = `${row.dataset.part}, ${level}`;
  setText(row.querySelector("span"), message);
  const list = row.querySelector("dl");
  const texts = Object.entries(values).filter(([, value]) => value).flatMap(withUnit);
  if (texts.length !== list.children.length) {
    list.replaceChildren(...texts.map((_, i) => html(i % 2 ? "dd" : "dt")));
  }
  texts.forEach((text, i) => setText(list.children[i], text));
}
