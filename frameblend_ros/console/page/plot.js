// The map from above, x to the right and y up: the robot's path, named places and one answer's things.

import { framesOf } from "./answer.js";
import { byId, setText, svg } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [320, 190, 24];
const LEAST_METRES = 2; // so that a parked robot's jitter does not fill the plot
const GRID_PIXELS = 28;
const JOINED_SECONDS = 20; // a line between poses further apart would be a way that nobody went
const PIN_PIXELS = 18; // a marker that would cover a better one is only a dot

export function drawPlot({ path: { points, frame_id }, places, floor }, answer) {
  byId("map").hidden = !points.length;
  if (!points.length) return;
  const ours = (at) => at?.frame_id === frame_id;
  const frames = framesOf(answer).filter(({ pose }) => ours(pose));
  const things = [...new Map(frames.filter(({ position }) => position).map(({ position }) => [JSON.stringify(position), position])).values()];
  const areas = places.filter(ours).map(({ name, corners }) => ({ name, corners: corners.map(([x, y]) => ({ x, y })) }));
  const { scale, place } = fit([...points, ...things, ...areas.flatMap(({ corners }) => corners)]);
  const metres = roundUp(GRID_PIXELS / scale);
  const dot = (kind, [cx, cy]) => svg("circle", { class: kind, cx, cy, r: 4.5 });
  setText(byId("grid"), `${metres} m grid`);
  byId("plot").replaceChildren(
    grid(place({ x: 0, y: 0 }), metres * scale),
    ...(ours(floor?.origin) ? [floorPlan(floor, place(floor.origin), scale)] : []),
    ...areas.map(({ name, corners }) => area(name, corners.map(place))),
    route(points, place),
    dot("start", place(points[0])),
    dot("robot", place(points.at(-1))),
    ...markers(frames, place),
    ...things.map((at, i) => thing(things.length > 3 && i ? "" : answer.thing, place(at))),
  );
}

function route(points, place) {
  const joined = (i) => i && points[i].t - points[i - 1].t <= JOINED_SECONDS;
  return svg("path", { class: "route", d: points.map((at, i) => (joined(i) ? `L${place(at)}` : `M${place(at)}h0`)).join("") });
}

const degrees = ({ qx, qy, qz, qw }) => (Math.atan2(2 * (qw * qz + qx * qy), 1 - 2 * (qy ** 2 + qz ** 2)) * 180) / Math.PI;

const floorPlan = ({ image, origin, width, height }, at, scale) =>
  svg("image", { href: image, width, height, preserveAspectRatio: "none", transform: `translate(${at}) scale(${scale} ${-scale}) rotate(${degrees(origin)})` });

function area(name, corners) {
  const [x, y] = [0, 1].map((axis) => Math.min(...corners.map((corner) => corner[axis])));
  return svg("g", { class: "area" }, svg("polygon", { points: corners.join(" ") }), svg("text", { x: x + 3, y: y + 10 }, name));
}

const thing = (name, at) =>
  svg("g", { class: "thing", transform: `translate(${at})` }, svg("path", { d: "M0-6L6 0L0 6L-6 0Z" }), svg("text", { y: 16 }, name));

function markers(frames, place) {
  const numbered = [];
  const dots = new Map();
  for (const seen of frames) {
    const [x, y] = place(seen.pose);
    const covers = numbered.some(([, [u, v]]) => Math.hypot(x - u, y - v) < PIN_PIXELS);
    if (seen.image && !covers) numbered.push([seen, [x, y]]);
    else dots.set(`${Math.round(x / 5)} ${Math.round(y / 5)}`, svg("circle", { class: "glimpse", cx: x, cy: y, r: 2.5 }));
  }
  return [...dots.values(), ...numbered.reverse().map(([seen, at]) => marker(seen, at))];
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

function marker({ rank, pose }, at) {
  return svg("g", { class: "marker", "data-rank": rank, transform: `translate(${at})` },
    svg("path", { d: "M0 0L22-11Q27 0 22 11Z", transform: `rotate(${-degrees(pose)})` }),
    svg("circle", { r: 9 }),
    svg("text", {}, rank));
}
