// Numbers and times as text. All times are microseconds.

export const SECOND = 1e6, MINUTE = 60e6, HOUR = 3600e6, DAY = 86400e6, YEAR = 365.2425 * DAY;

export const number = (n) => n.toLocaleString("en-US");
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const two = (n) => String(n).padStart(2, "0");
export const words = (name) => name.replaceAll("_", " ");

export function rounded(value, digits = 6) {
  const size = Math.abs(value);
  if (size >= 1e10 || (size > 0 && size < 1e-4)) return Number(value.toPrecision(digits)).toExponential();
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

export const percent = (share) => `${rounded(100 * share, share < 0.1 ? 2 : 3)}%`;

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 5);
  return `${rounded(n / 1000 ** power, 3)} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

export function duration(time) {
  const units = [[2 * YEAR, YEAR, "years"], [2 * DAY, DAY, "days"], [2 * HOUR, HOUR, "h"], [2 * MINUTE, MINUTE, "min"], [SECOND, SECOND, "s"], [1e3, 1e3, "ms"]];
  const [, size, name] = units.find(([least]) => time >= least) ?? [0, 1, "µs"];
  return `${rounded(time / size, 4)} ${name}`;
}

/** The digits after the seconds that tell apart two times that are so far from each other. */
export function fraction(time, resolution) {
  const digits = Math.min(6, Math.max(0, Math.ceil(6 - Math.log10(resolution) - 1e-9)));
  return digits ? "." + String(Math.floor(((time % SECOND) + SECOND) % SECOND)).padStart(6, "0").slice(0, digits) : "";
}

/** An offset from a record's zero, as 1.25 s, 12:30 or 2:00:00. The record's length picks the form. */
export function elapsed(time, resolution, length) {
  const seconds = Math.floor(time / SECOND), rest = fraction(time, resolution);
  if (length <= 2 * MINUTE) return `${seconds}${rest} s`;
  if (resolution >= DAY) return `${number(Math.floor(time / DAY))} d`;
  const days = length > 2 * DAY ? Math.floor(time / DAY) : 0, hours = Math.floor(seconds / 3600) - 24 * days;
  return `${days ? `${number(days)} d ` : ""}${hours}:${two(Math.floor(seconds / 60) % 60)}:${two(seconds % 60)}${rest}`;
}

/** Splits a Unix time into its date and its time of day, in UTC. */
export function calendar(time) {
  const date = new Date(Math.floor(time / 1e3));
  const [day, clock] = Number.isNaN(date.getTime()) ? ["beyond the calendar", ""] : date.toISOString().split("T");
  return { day, clock: clock.slice(0, 8) };
}

export function instant(time, resolution = SECOND) {
  const { day, clock } = calendar(time);
  return resolution >= DAY ? day : `${day} ${clock}${fraction(time, resolution)}`;
}

export const startOf = (clock) => clock && instant(clock.start, clock.start % SECOND ? 1 : SECOND) + (clock.zoneless ? "" : " UTC");

/** A stretch of a record, in time from its zero or in steps. */
export function stretch({ timed, from, to }) {
  const resolution = [to > 2 * DAY ? DAY : SECOND, SECOND, 1e5, 1e4, 1e3, 1].find((size) => from % size === 0 && to % size === 0);
  const sign = to > 2 * MINUTE ? "+" : ""; // Without it, 12:30:00 would look like a time of day.
  const place = (at) => (timed ? sign + elapsed(at, resolution, to) : number(at));
  return (timed ? "" : to > from ? "steps " : "step ") + (to > from ? `${place(from)} to ${place(to)}` : place(from));
}

/** Spells out a rate such as 250Hz or 1min. */
export function rate(word) {
  const [, size, unit] = word.match(/^([\d.e+-]*\d)([a-zA-Z]+)$/) ?? [];
  return word === "1s" ? "1 Hz" : !unit ? word : `${unit === "Hz" ? "" : "every "}${size} ${unit}`;
}
