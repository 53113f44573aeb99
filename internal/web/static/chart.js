// Channels and events stacked on one axis, with zoom and pan. The server reduces each view to the plot's width.

import { axisOf } from "./axis.js";
import { Crosshair } from "./crosshair.js";
import { fill, h, problem } from "./dom.js";
import { SECOND, counted, number } from "./format.js";
import { listen } from "./gestures.js";
import { GUTTER, LaneRow, MARGIN, TextRow, TrackRow } from "./rows.js";
import { get, oneAtATime, parameters, remember } from "./server.js";

const LANES_AT_ONCE = 24, TICK_PIXELS = 100, MAX_WIDTH = 4096, PATIENCE_MS = 3000;
const NO_TRACE = { x: [], min: [], max: [], missing: [] };

/** The names of a chart's parameters in the address: from for the first chart, from2 for the second. */
const nameIn = (index, name) => (index ? name + (index + 1) : name);

/** The parameters that show a stretch in a record's chart of its kind, with some room around it. */
export function showing({ timed, from, to }, index = 0) {
  const unit = timed ? SECOND : 1, room = to > from ? Math.ceil((to - from) / 10) : timed ? SECOND : 20;
  return { [nameIn(index, "from")]: Math.max(from - room, 0) / unit, [nameIn(index, "to")]: (to + room) / unit };
}

export class Chart {
  view = { ticks: [], width: 0 };
  lanes = [];

  /** `source` is {path, query, clock, isExample, signal}: where traces and samples come from, and when to stop asking. */
  constructor(chart, index, source) {
    Object.assign(this, { chart, index, source, axis: axisOf(chart, source.clock), unit: chart.timed ? SECOND : 1 });
    this.whole = { from: chart.from, to: Math.max(chart.to, chart.from + 2) };
    this.tracks = chart.tracks.map((track, i) => new TrackRow(track, () => this.chooseBands(i)));
    const given = (name) => parameters()[nameIn(index, name)];
    this.view.bands = this.tracks[given("bands") ?? this.defaultBands()];
    this.view.showsRaw = given("raw") !== "off";
    this.crosshair = new Crosshair(this);
    this.reload = oneAtATime((isOutdated) => this.load(isOutdated), (isBusy) => this.element.setAttribute("aria-busy", isBusy));
    this.build(given("channel") ?? "");
    this.start(given("from"), given("to"));
    this.chooseLanes(Math.max(Math.floor(given("first")) || 0, 0));

    const observer = new ResizeObserver(() => this.over.clientWidth !== this.view.width && this.update());
    observer.observe(this.over);
    source.signal.addEventListener("abort", () => {
      observer.disconnect();
      for (const { row } of this.lanes) row.destroy?.();
    });
  }

  /** Shows the range that the address gives. An end that is left out is the chart's own. */
  start(givenFrom, givenTo) {
    const { whole, unit } = this;
    const from = givenFrom ? givenFrom * unit : whole.from, to = givenTo ? givenTo * unit : whole.to;
    if (from < to && from < whole.to && to > whole.from) {
      this.clamp(from, to);
      return;
    }
    this.clamp();
    const range = `${this.chart.timed ? "seconds" : "steps"} from ${whole.from / unit} to ${whole.to / unit}`;
    this.message.before(h("p.notice", { role: "status" }, `The address asks for a range that is not there, so all is shown. Give ${range}.`));
  }

  /** An example's first track. Of a record, the first with several intervals, else the first with several events. */
  defaultBands() {
    const shown = (track) => track.count - track.outside, { tracks } = this.chart;
    if (this.source.isExample) return 0;
    const first = tracks.findIndex((track) => track.intervals && shown(track) > 1);
    return first >= 0 ? first : tracks.findIndex((track) => shown(track) > 1);
  }

  build(filter) {
    const { chart } = this;
    const button = (text, label, keys, onclick) => h("button", { type: "button", title: label, "aria-label": label, "data-keys": keys, onclick }, text);
    const key = (kind, text) => h(`span.key.${kind}`, text);
    this.filter = h("input", {
      type: "search", placeholder: "Filter channels", "aria-label": "Filter channels", value: filter, "data-keys": "/",
      oninput: () => this.chooseLanes(0),
    });
    for (const name of ["range", "laneSteps", "ticks", "rows", "message", "selection"]) this[name] = h(`div.${name.toLowerCase()}`);
    this.missingKey = key("missing", this.source.isExample ? "mask is false" : "missing");
    this.missingKey.hidden = true;
    const rawKey = h("button.key.raw", {
      type: "button", title: "Show or hide the signal before filters and augmentation", "aria-pressed": this.view.showsRaw, onclick: () => this.toggleRaw(rawKey),
    }, "raw");
    this.over = h("div.over", { style: { left: `calc(var(--label) + ${GUTTER}px)`, right: `${MARGIN}px` } }, this.crosshair.line, this.selection);
    this.plots = h("div.plots", this.tracks.map((row) => row.element), this.rows, this.over);
    this.element = h("section.card.chart", { tabindex: 0, "aria-label": chart.title || "Channels", "aria-busy": true },
      h("div.top",
        h("div.tools", chart.title && h("h2", chart.title), this.range,
          chart.lanes.some(({ raw }) => raw) && rawKey, this.missingKey, chart.horizon && key("future", `future, ${counted(chart.to - chart.horizon, "step")}`),
          (chart.lanes.length > 12 || filter) && this.filter, this.laneSteps,
          h("div.steps",
            button("‹", "Read the previous sample", ", Shift+ArrowLeft", () => this.crosshair.move(-1)),
            button("›", "Read the next sample", ". Shift+ArrowRight", () => this.crosshair.move(1)),
            button("←", "Earlier", "ArrowLeft", () => this.pan(-0.25)), button("→", "Later", "ArrowRight", () => this.pan(0.25)),
            button("−", "Zoom out", "- _", () => this.zoom(2)), button("+", "Zoom in", "+ =", () => this.zoom(0.5)),
            button("All", "Show all", "0", () => this.show()))),
        this.message, h("div.row.axis", h("div.label.muted", this.axis.name), this.ticks)),
      this.plots);
    listen(this);
  }

  placeAt(pixel) {
    const { view } = this;
    return view.from + (pixel / view.width) * (view.to - view.from);
  }

  toggleRaw(button) {
    this.view.showsRaw = !this.view.showsRaw;
    button.setAttribute("aria-pressed", this.view.showsRaw);
    this.remember({ raw: this.view.showsRaw ? null : "off" });
    this.draw();
  }

  chooseBands(track) {
    this.view.bands = this.view.bands === this.tracks[track] ? undefined : this.tracks[track];
    this.remember({ bands: this.view.bands ? track : "none" });
    this.draw();
  }

  /** Shows the channels whose names hold the filter's text, from the one numbered `first` on. */
  chooseLanes(first) {
    const text = this.filter.value.toLowerCase();
    const matches = [...this.chart.lanes.entries()].filter(([, lane]) => lane.name.toLowerCase().includes(text));
    this.first = first < matches.length ? first : 0;
    const chosen = matches.slice(this.first, this.first + LANES_AT_ONCE), end = this.first + chosen.length;
    const least = chosen.some(([, lane]) => lane.raw) ? 76 : 64; // The raw value takes a line.
    const height = Math.round(Math.min(Math.max((innerHeight - 240 - this.tracks.reduce((sum, row) => sum + row.height + 32, 0)) / chosen.length, least), 320));
    for (const { row } of this.lanes) row.destroy?.();
    this.lanes = chosen.map(([index, lane]) => ({ index, row: lane.is_text ? new TextRow(lane) : new LaneRow(lane, height, this.chart.horizon) }));
    fill(this.rows, this.lanes.map(({ row }) => row.element), !chosen.length && text !== "" && h("p.empty", "No channel has such a name."));
    const turn = (label, to, isPossible) => h("button", { type: "button", disabled: isPossible ? null : "", onclick: () => this.chooseLanes(to) }, label);
    fill(this.laneSteps, matches.length > LANES_AT_ONCE && h("div.steps",
      h("span.muted", `Channels ${this.first + 1} to ${end} of ${number(matches.length)}`),
      turn("Previous", Math.max(this.first - LANES_AT_ONCE, 0), this.first > 0), turn("Next", end, end < matches.length)));
    if (this.view.width) this.update();
  }

  /** Keeps a range inside the chart. What is no range gives all of it. */
  clamp(from, to) {
    const { whole } = this, all = whole.to - whole.from;
    const length = to > from ? Math.min(Math.max(to - from, 4, whole.to * 1e-13), all) : all;
    this.view.from = length === all ? whole.from : Math.min(Math.max(from, whole.from), whole.to - length);
    this.view.to = this.view.from + length;
  }

  show(from, to) {
    this.clamp(from, to);
    this.update();
  }

  /** The share `anchor` of the width stays in place. The default is where the crosshair is pinned, or the middle. */
  zoom(factor, anchor) {
    const { from, to } = this.view, { pinned, place } = this.crosshair, change = (to - from) * (factor - 1);
    anchor ??= pinned === null || place === null ? 0.5 : (place - from) / (to - from);
    if (to - from > 4 || factor > 1) this.show(from - change * anchor, to + change * (1 - anchor));
  }

  pan(share) {
    const { from, to } = this.view;
    this.show(from + share * (to - from), to + share * (to - from));
  }

  remember(changes) {
    remember(Object.fromEntries(Object.entries(changes).map(([name, value]) => [nameIn(this.index, name), value])));
  }

  /** Redraws what is held at once, and asks for the new view. */
  update() {
    this.view.width = this.over.clientWidth;
    if (!this.view.width) return;
    this.view.isLoaded = false;
    this.draw();
    this.crosshair.draw();
    this.reload();
  }

  ask(what, query) {
    const { source, index, lanes } = this;
    return get(`${source.path}/${what}`, { ...source.query, ...query, chart: index, lane: lanes.map((lane) => lane.index) }, source.signal);
  }

  async load(isOutdated) {
    const { view, lanes, whole } = this, from = Math.floor(view.from), to = Math.ceil(view.to);
    const width = Math.min(Math.round(view.width * devicePixelRatio), MAX_WIDTH);
    const waiting = h("p.notice", { role: "status" }, "Still reading. The first view of a long record takes a while, and so does storage that is slow to answer.");
    const timer = setTimeout(() => fill(this.message, waiting), PATIENCE_MS);
    // What is held belongs to another view, so a failure draws nothing in its place.
    const answer = await this.ask("traces", { from, to, width }).catch((error) => ({ error, lanes: [], tracks: [] }));
    clearTimeout(timer);
    if (this.source.signal.aborted) return;

    lanes.forEach(({ row }, i) => (row.trace = answer.lanes[i]?.x ? answer.lanes[i] : NO_TRACE));
    this.tracks.forEach((row, i) => (row.marks = answer.tracks[i] ?? []));
    this.missingKey.hidden &&= !answer.lanes.some(({ missing }) => missing?.some(Boolean));
    const unread = lanes.map(({ row }, i) => ({ name: row.lane.name, error: answer.lanes[i]?.error })).filter(({ error }) => error);
    const names = unread.length > 3 ? counted(unread.length, "channel") : unread.map(({ name }) => name).join(", ");
    this.fail(answer.error ?? (unread.length > 0 && new Error(`${names} cannot be read. ${unread[0].error}`)));
    view.isLoaded = !isOutdated();
    this.draw();
    for (const row of this.tracks) row.point(view, this.crosshair.place);
    const isAll = from <= whole.from && to >= whole.to;
    if (view.isLoaded) this.remember({ from: isAll ? null : from / this.unit, to: isAll ? null : to / this.unit, channel: this.filter.value, first: this.first || null });
  }

  /** Shows an error, or none, in the part of the chart that stays on the screen. */
  fail(error) {
    const isShown = error && this.message.textContent.startsWith(error.message);
    if (isShown || this.source.signal.aborted) return;
    fill(this.message, error && problem(error.message, h("button", { type: "button", onclick: () => this.update() }, "Try again")));
  }

  draw() {
    const { view, axis } = this, length = view.to - view.from;
    view.ticks = axis.ticks(view.from, view.to, (length * TICK_PIXELS) / view.width);
    const ticks = view.ticks.map(({ at, text }) => ({ text, left: ((at - view.from) / length) * view.width }));
    fill(this.ticks, ticks.filter(({ left, text }) => left - 3.5 * text.length > -GUTTER && left + 3.5 * text.length < view.width + MARGIN).map(({ left, text }) => h("span", { style: { left: `${left}px` } }, text)), this.crosshair.label);
    fill(this.range, h("strong", axis.length(length)), h("span.muted", ` from ${axis.label(view.from, length / 100)}`));
    for (const row of [...this.tracks, ...this.lanes.map((lane) => lane.row)]) row.draw(view);
  }
}
