// Mission times in words: as the time of day where that is known.

let watched = []; // stretches { start, end, wall }, in seconds; wall is 0 if unknown

export const setWatched = (stretches) => (watched = stretches);
export const stretches = () => watched;

const two = (number) => String(number).padStart(2, "0");

export function dateAt(t) {
  const near = watched.findLast(({ start }) => start <= t) ?? watched[0];
  return near?.wall ? new Date(1000 * (near.wall + t - near.start)) : null;
}

export function elapsed(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export const day = (date) => date.toLocaleDateString("en-GB", { day: "numeric", month: "short" });
export const timeOfDay = (date) => [date.getHours(), date.getMinutes(), date.getSeconds()].map(two).join(":");

// The day is named if it is not that of the newest frame.
export function clock(t, date = dateAt(t)) {
  if (!date) return elapsed(t);
  const newest = dateAt(watched.at(-1)?.end ?? 0);
  return `${newest?.toDateString() === date.toDateString() ? "" : `${day(date)} `}${timeOfDay(date)}`;
}

export const clockOf = ({ t, time }) => clock(t, time && new Date(time));

export function duration(seconds) {
  if (seconds < 0.9995) return `${(1000 * seconds).toFixed(0)} ms`;
  const [size, unit] = [[86400, "days"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${(seconds / size).toFixed(1)} ${unit}`;
}
