// Requests to the console's server. A refusal is shown on the page, and comes back as null.

import { byId, setText } from "./dom.js";

export const OFFLINE = "Lost contact with frameblend console. This page reconnects by itself.";

export async function post(command, body) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" } };
  const [ok, text] = await fetch(command, { ...request, body: JSON.stringify(body) })
    .then(async (response) => [response.ok, await response.text()])
    .catch(() => [false, OFFLINE]);
  setText(byId("refusal"), ok ? "" : text);
  return ok ? text : null;
}

// Takes { t } for the nearest frame, or { id, step } for a neighbour. Null: there is none.
export const fetchFrame = (query) =>
  fetch(`frame?${new URLSearchParams(query)}`).then((reply) => (reply.ok ? reply.json() : null)).catch(() => null);
