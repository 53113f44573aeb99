// Ticks and labels: along a chart for steps, time since the record's zero or the calendar, and up a channel for values.

import { DAY, HOUR, MINUTE, SECOND, YEAR, calendar, counted, duration, elapsed, fraction, instant, number, rounded } from "./format.js";

const MONTH = YEAR / 12;
const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((n) => [n * SECOND, n * MINUTE]),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
].sort((a, b) => a - b);

/** The least of 1, 2, 5, 10 and so on that is at least this. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((n) => n * power).find((step) => step >= least);
}

function timeStep(least) {
  return least <= SECOND ? roundStep(least) : (CLOCK_STEPS.find((step) => step >= least) ?? DAY * roundStep(least / DAY));
}

/** Gives none if rounding has made them too many. */
function multiples(step, from, to) {
  const first = Math.ceil(from / step), length = Math.floor(to / step) - first + 1;
  return length <= 100 ? Array.from({ length }, (_, i) => (first + i) * step + 0) : [];
}

function calendarTicks(from, to, least) {
  if (least <= 10 * DAY) {
    const step = timeStep(least);
    return multiples(step, from, to).map((at) => {
      const { day, clock } = calendar(at);
      return { at, text: at % DAY === 0 && step >= MINUTE ? day : step >= MINUTE ? clock.slice(0, 5) : clock + fraction(at, step) };
    });
  }
  const step = [1, 2, 3, 6].find((n) => n * MONTH >= least) ?? 12 * roundStep(least / YEAR);
  const monthOf = (time) => 12 * new Date(time / 1e3).getUTCFullYear() + new Date(time / 1e3).getUTCMonth();
  return multiples(step, monthOf(from), monthOf(to))
    .map((month) => 1e3 * new Date(0).setUTCFullYear(0, month))
    .filter((at) => at >= from)
    .map((at) => ({ at, text: calendar(at).day.slice(0, step < 12 ? -3 : -6) }));
}

/** The resolution that shows all of a time's digits, and no more. */
export const resolutionOf = (time) => [SECOND, 1e3, 1].find((size) => time % size === 0);

/** Returns what names a chart's places. `least` is the least distance between two ticks. */
export function axisOf(chart, clock) {
  if (!chart.timed) {
    return {
      name: "step",
      ticks: (from, to, least) => multiples(roundStep(least), from, to).map((at) => ({ at, text: number(at) })),
      label: (at) => number(Math.round(at)),
      length: (steps) => counted(Math.round(steps), "step"),
    };
  }
  if (!clock) {
    return {
      name: "time from the start",
      ticks(from, to, least) {
        const step = timeStep(least);
        return multiples(step, from, to).map((at) => ({ at, text: elapsed(at, step, chart.to) }));
      },
      label: (at, resolution) => elapsed(at, resolution, chart.to),
      length: duration,
    };
  }
  return {
    name: clock.zoneless ? "time (no zone)" : "time (UTC)",
    ticks: (from, to, least) => calendarTicks(clock.start + from, clock.start + to, least).map(({ at, text }) => ({ at: at - clock.start, text })),
    label: (at, resolution) => instant(clock.start + at, resolution),
    length: duration,
  };
}

// A scale is {share, ticks}, where share maps a value to a height from 0 to 1. uPlot gets these heights, because its own
// axes give up on very large and very small numbers.

export function categoryScale(categories, height) {
  const every = Math.ceil((13 * categories.length) / height);
  const ticks = categories.map((name, value) => ({ value, text: name.length > 10 ? `${name.slice(0, 9)}…` : name }));
  return { share: (value) => (value + 0.5) / categories.length, ticks: ticks.filter(({ value }) => value % every === 0) };
}

export function valueScale({ min, max }, height) {
  const present = (values) => values.filter((value) => value !== null);
  const least = Math.min(...present(min)), most = Math.max(...present(max));
  const half = most / 2 - least / 2; // The whole range may be more than a number holds.
  if (!(half > 0)) return { share: () => 0.5, ticks: least <= most ? [{ value: least, text: rounded(least, 7) }] : [] };

  const share = (value) => 0.07 + (0.86 * (value / 2 - least / 2)) / half;
  const perPixel = half / (0.43 * height), apart = perPixel * Math.min(Math.max(height / 5, 15), 32);
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(apart))).find((size) => size >= apart);
  const round = multiples(step, least - 0.03 * height * perPixel, most + 0.03 * height * perPixel), size = Math.max(-least, most);
  const digits = Math.min(Math.max(Math.ceil(Math.log10(size) - Math.log10(half)) + 2, 2), 17);
  const [unit, suffix] = size >= 1e6 && size < 1e10 && digits < 5 ? [1e6, "M"] : [1, ""];
  const text = (value) => (value ? rounded(value / unit, digits) + suffix : "0");
  return { share, ticks: (round.length > 1 ? round : [least, most]).map((value) => ({ value, text: text(value) })) };
}
