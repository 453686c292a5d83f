// Follows the server's events, and sends it questions. The server holds all that a reload keeps.

import { drawCard, newCard } from "./answer.js";
import { byId, clock, setText } from "./dom.js";
import { drawHealth } from "./health.js";
import { drawPlot } from "./plot.js";
import { chosenSpan, clearSpan, drawTimeline } from "./timeline.js";

const SILENCE_MS = 5000; // the server sends its state every second
const RETRY_MS = 1000;
const PHASES = {
  offline: ["Console offline", "error"],
  away: ["Node away", "error"],
  loading: ["Not ready", "warn"],
  reading: ["Reading", "busy"],
  read: ["Ready", "ok"],
  live: ["Live", "ok"],
};
const OFFLINE = "Lost contact with frameblend console. This page reconnects by itself.";

const exchanges = new Map(); // by id, oldest first: { card, answer }
let selected = null; // the exchange whose evidence is on the timeline and the plot
let mission = { id: "", seconds: 0, duration: 0 }; // as last known
let path = [];
const asked = []; // the ids of this page's own questions, so that "it" is never another page's thing

const isEarlier = ({ answer }) => answer.frames > 0 && !["", mission.id].includes(answer.mission);

function drawMission() {
  const answer = selected && !isEarlier(selected) ? selected.answer : null;
  for (const exchange of exchanges.values()) {
    exchange.card.classList.toggle("earlier", isEarlier(exchange));
    exchange.card.classList.toggle("brief", exchange !== selected);
    exchange.card.querySelector(".question").ariaPressed = exchange === selected;
  }
  drawTimeline(mission.seconds, mission.duration, answer);
  drawPlot(path, answer);
}

function drawPhase(phase, notice, detail = "") {
  const [label, level] = PHASES[phase];
  document.body.dataset.phase = phase;
  byId("phase").dataset.level = level;
  setText(byId("phase"), label + detail);
  setText(byId("notice"), notice);
  byId("ask").disabled = Boolean(notice);
}

function drawStop() {
  const idle = [...exchanges.values()].every(({ answer }) => answer.done);
  if (idle && document.activeElement === byId("stop")) byId("question").focus();
  byId("stop").hidden = idle;
}

function select(exchange) {
  selected = exchange;
  drawMission();
}

function addExchange(answer) {
  const exchange = { card: newCard(), answer };
  exchanges.set(answer.id, exchange);
  exchange.card.addEventListener("click", () => select(exchange));
  byId("answers").prepend(exchange.card);
  byId("answers").scrollTop = 0;
  selected = exchange;
  return exchange;
}

const handlers = {
  state({ name, phase, notice, duration, health, mission: id }) {
    if (id) {
      if (id !== mission.id) clearSpan();
      mission = { id, duration, seconds: Number(health.memory.values.seconds) };
      setText(byId("now"), clock(mission.seconds));
    }
    const read = Math.min(1, mission.seconds / duration);
    byId("progress").hidden = phase !== "reading";
    if (duration) byId("progress").value = read;
    drawPhase(phase, notice, duration ? ` ${Math.floor(100 * read)}%` : "");
    setText(byId("name"), name);
    drawHealth(health);
    drawMission();
  },
  overview(overview) {
    byId("latest").hidden = !overview.image;
    if (overview.image) byId("latest").src = overview.image;
    path = overview.path;
    drawMission();
  },
  kept(ids) {
    for (const [id, { card }] of exchanges) {
      if (!ids.includes(id) && exchanges.delete(id)) card.remove();
    }
    drawStop();
    if (!selected?.card.isConnected) select(null);
  },
  answer(answer) {
    const exchange = exchanges.get(answer.id) ?? addExchange(answer);
    exchange.answer = answer;
    drawCard(exchange.card, answer);
    drawStop();
    if (answer.done || !answer.text) drawMission();
  },
};

// EventSource alone gives up after a refusal, and does not notice a link that falls silent.
function connect() {
  const events = new EventSource("events");
  let watchdog = setTimeout(retry, SILENCE_MS);
  function retry() {
    clearTimeout(watchdog);
    events.close();
    drawPhase("offline", OFFLINE);
    setTimeout(connect, RETRY_MS);
  }
  events.onerror = retry;
  for (const [name, handle] of Object.entries(handlers)) {
    events.addEventListener(name, ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(retry, SILENCE_MS);
      handle(JSON.parse(data));
    });
  }
}

// Returns the reply's text, or null after a refusal.
async function post(command, body) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" } };
  const [ok, text] = await fetch(command, { ...request, body: JSON.stringify(body) })
    .then(async (response) => [response.ok, await response.text()])
    .catch(() => [false, OFFLINE]);
  setText(byId("refusal"), ok ? "" : text);
  return ok ? text : null;
}

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const box = byId("question");
  const question = box.value;
  box.value = ""; // at once, so that a second Enter does not ask again
  const subject = asked.map((id) => exchanges.get(id)?.answer.thing).findLast(Boolean) ?? "";
  const id = await post("ask", { question, subject, ...chosenSpan() });
  if (id) asked.push(id);
  else box.value ||= question;
});
byId("stop").addEventListener("click", () => post("stop"));
addEventListener("resize", drawMission);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !byId("stop").hidden) post("stop");
  if (event.key === "/" && document.activeElement !== byId("question")) {
    event.preventDefault();
    byId("question").focus();
  }
});
connect();
