// The things that are watched for, and their alerts.

import { byId, html, whereabouts } from "./dom.js";
import { post } from "./server.js";
import { clock } from "./time.js";
import { openFrame } from "./viewer.js";

let things = [];
let changedAt = -Infinity; // the memory's own list lags a change by a second or two
const LAG_MS = 3000;

export const watchedThings = () => things;

export function followWatches(listed) {
  if (performance.now() - changedAt > LAG_MS && listed !== things.join(",")) draw(listed.split(",").filter(Boolean));
}

function draw(wanted) {
  things = wanted;
  byId("watches").replaceChildren(...things.map((thing) => {
    const remove = html("button", { type: "button", "aria-label": `Stop watching for ${thing}` }, `${thing} ×`);
    remove.addEventListener("click", () => change(things.filter((other) => other !== thing)));
    return html("li", {}, remove);
  }));
}

async function change(wanted) {
  if ((await post("watch", { things: wanted })) === null) return false;
  changedAt = performance.now();
  draw(wanted);
  return true;
}

export function drawAlerts(alerts) {
  byId("alerts").replaceChildren(...alerts.toReversed().map(({ thing, event, t, evidence }) => {
    const open = html("button", { type: "button", "data-event": event },
      html("time", {}, clock(t)), html("b", {}, `${thing} ${event === "gone" ? "has gone" : event}`), whereabouts(evidence));
    open.addEventListener("click", () => openFrame(evidence));
    return html("li", {}, open);
  }));
}

byId("watching").addEventListener("submit", async (event) => {
  event.preventDefault();
  const added = byId("watch").value.split(",").map((thing) => thing.trim()).filter(Boolean);
  if (await change([...new Set([...things, ...added])])) byId("watch").value = "";
});
