// One keyframe, large, with steps to the frames before and after it.

import { boxed, byId, setText, whereabouts } from "./dom.js";
import { fetchFrame } from "./server.js";
import { clockOf } from "./time.js";

const dialog = byId("viewer");
let opened = null; // the frame that was asked for, which alone has a box
let shown = null;

export function openFrame(frame) {
  opened = frame;
  show(frame);
  if (!dialog.open) dialog.showModal();
}

export const closeViewer = () => dialog.close();

function show(frame, note = "") {
  shown = frame.id === opened.id ? opened : frame;
  const picture = boxed(`picture/${shown.id}`, shown, `The frame at ${clockOf(shown)}`);
  picture.firstChild.addEventListener("load", ({ target }) =>
    byId("large").style.setProperty("--aspect", target.naturalWidth / target.naturalHeight));
  byId("large").replaceChildren(picture);
  const parts = [clockOf(shown), shown.camera, whereabouts(shown), `id ${shown.id}`, note];
  setText(byId("caption"), parts.filter(Boolean).join(" · "));
}

async function move(step) {
  const next = await fetchFrame({ id: shown.id, step });
  if (dialog.open) show(next ?? shown, next ? "" : `nothing ${step > 0 ? "later" : "earlier"}`);
}

byId("before").addEventListener("click", () => move(-1));
byId("after").addEventListener("click", () => move(1));
byId("close").addEventListener("click", closeViewer);
dialog.addEventListener("click", ({ target }) => target === dialog && closeViewer());
dialog.addEventListener("close", () => byId("large").replaceChildren());
dialog.addEventListener("keydown", (event) => {
  event.stopPropagation();
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) move(step);
});
