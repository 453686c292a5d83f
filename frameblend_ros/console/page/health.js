// Each part's diagnosis in its own words. Opening one shows its values.

import { byId, html, setText } from "./dom.js";

const panel = byId("health");

// Rows are kept, not remade, so that they stay open and keep the focus.
export function drawHealth(health) {
  const parts = Object.keys(health);
  if (`${parts}` !== `${[...panel.children].map((row) => row.dataset.part)}`) {
    panel.replaceChildren(...parts.map(newRow));
  }
  for (const row of panel.children) drawRow(row, health[row.dataset.part]);
}

function newRow(part) {
  const summary = html("summary", {}, html("b", { class: "lamp" }, part), html("span"));
  return html("details", { "data-part": part }, summary, html("dl"));
}

function drawRow(row, { level, message, values }) {
  const lamp = row.querySelector(".lamp");
  lamp.dataset.level = level;
  lamp.ariaLabel = `${row.dataset.part}, ${level}`;
  setText(row.querySelector("span"), message);
  const list = row.querySelector("dl");
  const texts = Object.entries(values).filter(([, value]) => value).flat();
  if (texts.length !== list.children.length) {
    list.replaceChildren(...texts.map((_, i) => html(i % 2 ? "dd" : "dt")));
  }
  texts.forEach((text, i) => setText(list.children[i], text));
}
