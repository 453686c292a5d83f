// Follows the server's events, and sends it questions. The server holds all that a reload keeps.

import { drawCard, newCard } from "./answer.js";
import { byId, html, setText } from "./dom.js";
import { drawHealth } from "./health.js";
import { drawPlot } from "./plot.js";
import { OFFLINE, post } from "./server.js";
import { clock, setWatched } from "./time.js";
import { chosenSpan, drawTimeline, isLimited, resetTimeline, spanInWords } from "./timeline.js";
import { closeViewer } from "./viewer.js";
import { drawAlerts, followWatches, watchedThings } from "./watches.js";

const SILENCE_MS = 5000; // the server sends its state every second
const RETRY_MS = 1000;
const PHASES = {
  offline: ["Console offline", "error"],
  away: ["Node away", "error"],
  loading: ["Not ready", "warn"],
  reading: ["Reading", "busy"],
  read: ["Ready", "ok"],
  live: ["Live", "ok"],
  blind: ["No camera", "error"],
  troubled: ["Live, with a fault", "warn"],
};

const exchanges = new Map(); // by id, oldest first: { card, answer }
let selected = null; // the exchange whose frames are on the timeline and the map
let mission = { id: "", start: 0, seconds: 0, duration: 0 }; // as last known
const ground = { path: { points: [] }, places: [], floor: null };
// The ids of this page's own questions, so that another page's neither takes the view nor means "it".
const asked = JSON.parse(sessionStorage.asked ?? "[]");

const isEarlier = ({ answer }) => answer.done && !["", mission.id].includes(answer.mission);
const ownAnswers = () => asked.map((id) => exchanges.get(id)?.answer).filter(Boolean);
const shownAnswer = () => (selected && !isEarlier(selected) ? selected.answer : null);
const drawTimes = () => drawTimeline(mission.start, Math.max(mission.seconds, mission.duration), shownAnswer());

function drawMission() {
  for (const exchange of exchanges.values()) {
    exchange.card.classList.toggle("earlier", isEarlier(exchange));
    exchange.card.classList.toggle("brief", exchange !== selected);
    exchange.card.querySelector(".question").ariaPressed = exchange === selected;
  }
  drawTimes();
  drawPlot(ground, shownAnswer());
}

// A node that answers may still be blind, or unable to save.
function condition(phase, notice, health) {
  if (phase !== "live") return [phase, notice];
  const cameras = Object.keys(health).filter((part) => part.startsWith("camera")).map((part) => health[part]);
  if (cameras.every(({ level }) => level !== "ok")) return ["blind", `Nothing new is being seen. ${health.camera.message}`];
  const fault = Object.values(health).find(({ level }) => level === "error");
  return fault ? ["troubled", fault.message] : [phase, notice];
}

function drawPhase(phase, notice, detail = "") {
  const [label, level] = PHASES[phase];
  document.body.dataset.phase = phase;
  byId("phase").dataset.level = level;
  setText(byId("phase"), label + detail);
  setText(byId("notice"), notice);
  byId("ask").disabled = byId("find").disabled = ["offline", "away", "loading"].includes(phase);
}

function drawStop() {
  const idle = ownAnswers().every(({ done }) => done);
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
  if (asked.includes(answer.id) || !asked.length) selected = exchange; // a page that only looks on follows
  return exchange;
}

const handlers = {
  state({ name, phase, notice, duration, health, mission: id }) {
    const isNew = id && id !== mission.id;
    if (id) {
      const { start, seconds, watch, allow_forget } = health.memory.values;
      mission = { id, duration, start: +start, seconds: +seconds };
      byId("forget").hidden = allow_forget !== "True";
      followWatches(watch);
      setText(byId("now"), clock(mission.seconds));
    }
    const read = Math.min(1, mission.seconds / duration);
    byId("progress").hidden = phase !== "reading";
    if (duration) byId("progress").value = read;
    drawPhase(...condition(phase, notice, health), duration ? ` ${Math.floor(100 * read)}%` : "");
    setText(byId("name"), name);
    drawHealth(health);
    if (!isNew) return drawTimes();
    resetTimeline();
    closeViewer();
    drawMission();
  },
  thumbnail(image) {
    byId("latest").hidden = !image;
    if (image) byId("latest").src = image;
  },
  watched(stretches) {
    setWatched(stretches);
    setText(byId("now"), clock(mission.seconds));
    drawTimes();
  },
  ...Object.fromEntries(Object.keys(ground).map((part) => [part, (value) => {
    ground[part] = value;
    drawPlot(ground, shownAnswer());
  }])),
  alerts: drawAlerts,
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

const stop = () => post("stop", { ids: asked });

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const box = byId("question");
  const question = box.value;
  box.value = ""; // at once, so that a second Enter does not ask again
  const subject = ownAnswers().map(({ thing }) => thing).findLast(Boolean) ?? "";
  const id = await post("ask", { question, subject, find: event.submitter === byId("find"), ...chosenSpan() });
  if (!id) return void (box.value ||= question);
  asked.push(id);
  sessionStorage.asked = JSON.stringify(asked.slice(-100));
  byId("answers").scrollTop = 0;
  if (exchanges.has(id)) select(exchanges.get(id)); // its event overtook this reply
  drawStop();
});
byId("stop").addEventListener("click", stop);
byId("forget").addEventListener("click", async () => {
  if (!isLimited() || !confirm(`Erase everything seen from ${spanInWords()}? This cannot be undone.`)) return;
  if ((await post("forget", chosenSpan())) !== null) resetTimeline();
});
byId("report").addEventListener("click", async ({ target }) => {
  const sought = ownAnswers().filter(({ sightings }) => sightings).map(({ thing }) => thing);
  target.disabled = true;
  const page = await post("report", { things: [...new Set([...watchedThings(), ...sought])], ...chosenSpan() });
  target.disabled = false;
  if (page === null) return;
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  html("a", { href, download: "shift-report.html" }).click();
  URL.revokeObjectURL(href);
});
addEventListener("resize", drawMission);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !byId("stop").hidden) stop();
  if (event.key === "/" && !document.activeElement.matches("#question, #watch")) {
    event.preventDefault();
    byId("question").focus();
  }
});
connect();
