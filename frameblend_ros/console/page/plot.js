// The robot's path from above, x to the right and y up, with one answer's evidence on it.

import { byId, ranked, setText, svg } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [320, 190, 24];
const LEAST_METRES = 2; // so that a parked robot's jitter does not fill the plot
const GRID_PIXELS = 28;

export function drawPlot(path, answer) {
  const evidence = ranked(answer?.evidence ?? []).filter((seen) => seen.pose);
  byId("map").hidden = !path.length;
  if (!path.length) return;
  const { scale, place } = fit([...path, ...evidence.map((seen) => seen.pose)]);
  const metres = roundUp(GRID_PIXELS / scale);
  const dot = (kind, [cx, cy]) => svg("circle", { class: kind, cx, cy, r: 4.5 });
  setText(byId("grid"), `${metres} m grid`);
  byId("plot").replaceChildren(
    grid(place({ x: 0, y: 0 }), metres * scale),
    svg("polyline", { class: "route", points: path.map(place).join(" ") }),
    dot("start", place(path[0])),
    dot("robot", place(path.at(-1))),
    ...evidence.map((seen) => marker(seen, place(seen.pose))),
  );
}

function fit(points) {
  const [x, y] = ["x", "y"].map((axis) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { middle: (low + high) / 2, extent: Math.max(high - low, LEAST_METRES) };
  });
  const scale = Math.min((WIDTH - 2 * MARGIN) / x.extent, (HEIGHT - 2 * MARGIN) / y.extent);
  const place = (at) => [WIDTH / 2 + (at.x - x.middle) * scale, HEIGHT / 2 - (at.y - y.middle) * scale];
  return { scale, place };
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 5, 10].map((digit) => digit * power).find((round) => round >= value);
}

// It runs past the top and the bottom, since the panel may be taller than the plot.
function grid([originX, originY], step) {
  let d = "";
  for (let x = originX % step; x < WIDTH; x += step) d += `M${x} ${-HEIGHT}V${2 * HEIGHT}`;
  for (let y = ((originY + HEIGHT) % step) - HEIGHT; y < 2 * HEIGHT; y += step) d += `M0 ${y}H${WIDTH}`;
  return svg("path", { class: "grid", d });
}

function marker({ rank, pose: { qx, qy, qz, qw } }, at) {
  const yaw = Math.atan2(2 * (qw * qz + qx * qy), 1 - 2 * (qy ** 2 + qz ** 2));
  return svg("g", { class: "marker", "data-rank": rank, transform: `translate(${at})` },
    svg("path", { d: "M0 0L22-11Q27 0 22 11Z", transform: `rotate(${(-yaw * 180) / Math.PI})` }),
    svg("circle", { r: 9 }),
    svg("text", {}, rank));
}
