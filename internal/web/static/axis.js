// Ticks and labels for a chart's axis: steps, time since the record's zero, or the calendar.

import { DAY, HOUR, MINUTE, SECOND, YEAR, calendar, counted, duration, elapsed, fraction, instant, number } from "./format.js";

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

function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.max(0, Math.floor(to / step) - first + 1) }, (_, i) => (first + i) * step + 0);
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
