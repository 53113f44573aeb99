// The crosshair of a chart. A trace holds only each column's range, so the server is asked for the stored values.

import { h } from "./dom.js";
import { GUTTER, MARGIN } from "./rows.js";
import { oneAtATime } from "./server.js";

/** A sample within this many pixels is read even from a gap. */
const SLACK = 6;

export class Crosshair {
  // The mouse holds the crosshair at a pixel. A tap or a key pins it to a place, which moves with the view.
  pixel = null;
  pinned = null;
  line = h("div.cursor", { hidden: "" });
  label = h("div.pointed", { hidden: "" });

  constructor(chart) {
    this.chart = chart;
    this.read = oneAtATime(() => this.readSamples(), (isBusy) => chart.plots.setAttribute("aria-busy", isBusy));
    this.moves = Promise.resolve();
  }

  /** The place under the crosshair, or null if it is not in view. */
  get place() {
    const { view } = this.chart;
    if (this.pixel !== null) return this.chart.placeAt(this.pixel);
    return this.pinned !== null && this.pinned >= view.from && this.pinned <= view.to ? this.pinned : null;
  }

  follow(pixel) {
    this.pixel = pixel;
    this.pinned = null;
    this.draw();
  }

  pin(place) {
    this.pixel = null;
    this.pinned = place;
    this.draw();
  }

  leave() {
    if (this.pixel !== null) this.follow(null);
  }

  draw() {
    const { chart, place, line, label } = this, { view } = chart;
    line.hidden = label.hidden = place === null;
    if (place !== null) {
      const perPixel = (view.to - view.from) / view.width, pixel = (place - view.from) / perPixel;
      label.textContent = chart.axis.label(place, perPixel);
      const half = label.offsetWidth / 2;
      line.style.left = `${pixel}px`;
      label.style.left = `${Math.min(Math.max(pixel, half - GUTTER), view.width + MARGIN - half)}px`;
    }
    for (const row of chart.tracks) row.point(view, place);
    this.read();
  }

  /** A failure reads nothing. The chart's message says why. */
  async samplesAt(place) {
    const { view } = this.chart, slack = Math.round((SLACK * (view.to - view.from)) / view.width);
    return this.chart.ask("samples", { at: Math.round(place), slack }).catch((error) => {
      this.chart.fail(error);
      return [];
    });
  }

  async readSamples() {
    const { chart, place } = this, { lanes } = chart;
    const samples = place === null ? [] : await this.samplesAt(place);
    lanes.forEach(({ row }, i) => row.point(chart.view, samples[i], chart.axis));
  }

  /** Pins the crosshair to the next sample in a direction, or a pixel further if the samples lie closer than that. */
  move(direction) {
    this.moves = this.moves.then(async () => {
      const { chart } = this, { view } = chart;
      chart.plots.setAttribute("aria-busy", true);
      const pixel = Math.floor((view.to - view.from) / view.width);
      const from = this.place === null ? (view.from + view.to) / 2 - direction : this.place + direction * Math.max(pixel - 1, 0);
      const samples = await this.samplesAt(from);
      const places = samples.map((sample) => (direction > 0 ? sample.after : sample.before)).filter((place) => place !== null);
      const place = places.length ? direction * Math.min(...places.map((at) => direction * at)) : this.place;
      if (place !== null && (place < view.from || place > view.to)) chart.pan((place - view.from) / (view.to - view.from) - 0.5);
      this.pin(place);
    });
  }
}
