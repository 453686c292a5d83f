// Everything reaches the page as text or as an attribute, never as HTML.

export const byId = (id) => document.getElementById(id);

function fill(element, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  Object.assign(element.style, style);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Rewriting equal text would clear a selection, and make a screen reader repeat it.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${100 * share}%`;

// A frame with the thing's box on it.
export function boxed(source, { box }, alt) {
  const inset = box && [box[1], 1 - box[2], 1 - box[3], box[0]].map(percent).join(" ");
  return html("span", { class: "picture" },
    html("img", { src: source, alt }), ...(box ? [html("i", { class: "box", style: { inset } })] : []));
}

export function whereabouts({ place, position, pose }) {
  const at = position ?? pose;
  if (!at) return "";
  return place ? `${position ? "in" : "from"} ${place}` : `${position ? "at" : "from"} ${at.x.toFixed(1)}, ${at.y.toFixed(1)}`;
}
