// Channels and events stacked on one axis, with zoom and pan. The server reduces each view to the plot's width.

import { axisOf } from "./axis.js";
import { fill, get, h, parameters, problem, remember } from "./dom.js";
import { SECOND, counted, number } from "./format.js";
import { GUTTER, LaneRow, MARGIN, TextRow, TrackRow } from "./rows.js";

const LANES_AT_ONCE = 24, TICK_PIXELS = 100, MAX_WIDTH = 4096;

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

  /** `source` is {path, query, clock, missing, signal}: where traces come from, and when to stop asking. */
  constructor(chart, index, source) {
    Object.assign(this, { chart, index, source, axis: axisOf(chart, source.clock), unit: chart.timed ? SECOND : 1 });
    this.whole = { from: chart.from, to: Math.max(chart.to, chart.from + 2) };
    this.tracks = chart.tracks.map((track, i) => new TrackRow(track, () => this.chooseBands(i)));
    const given = (name) => parameters()[nameIn(index, name)];
    this.view.bands = this.tracks[given("bands") ?? this.defaultBands()];
    this.build(given("channel") ?? "");
    this.clamp(given("from") * this.unit, given("to") * this.unit);
    this.chooseLanes(Math.max(Math.floor(given("first")) || 0, 0));

    const observer = new ResizeObserver(() => this.over.clientWidth !== this.view.width && this.update());
    observer.observe(this.over);
    source.signal.addEventListener("abort", () => {
      observer.disconnect();
      for (const { row } of this.lanes) row.destroy?.();
    });
  }

  /** The first track with several intervals, else the first with several events. */
  defaultBands() {
    const shown = (track) => track.count - track.outside, { tracks } = this.chart;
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
    for (const name of ["range", "laneSteps", "ticks", "rows", "message", "cursor", "selection", "pointed"]) this[name] = h(`div.${name.toLowerCase()}`);
    this.missingKey = key("missing", this.source.missing);
    this.missingKey.hidden = true;
    this.over = h("div.over", { style: { left: `calc(var(--label) + ${GUTTER}px)`, right: `${MARGIN}px` } }, this.cursor, this.selection);
    this.element = h("section.card.chart", { tabindex: 0, "aria-label": chart.title || "Channels", "aria-busy": true },
      h("div.top",
        h("div.tools", chart.title && h("h2", chart.title), this.range,
          this.missingKey, chart.horizon && key("future", `future, ${counted(chart.to - chart.horizon, "step")}`),
          (chart.lanes.length > 12 || filter) && this.filter, this.laneSteps,
          h("div.steps",
            button("←", "Earlier", "ArrowLeft", () => this.pan(-0.25)), button("→", "Later", "ArrowRight", () => this.pan(0.25)),
            button("−", "Zoom out", "- _", () => this.zoom(2)), button("+", "Zoom in", "+ =", () => this.zoom(0.5)),
            button("All", "Show all", "0", () => this.show()))),
        h("div.row.axis", h("div.label.muted", this.axis.name), this.ticks)),
      this.message, h("div.plots", this.tracks.map((row) => row.element), this.rows, this.over));
    this.listen();
  }

  listen() {
    const { over, view, selection } = this;
    const pixel = (event) => Math.min(Math.max(event.clientX - over.getBoundingClientRect().left, 0), view.width);
    const place = (at) => view.from + (at / view.width) * (view.to - view.from);
    let drag = null;
    const endDrag = () => ([drag, selection.style.width] = [null, 0]);
    over.addEventListener("pointerdown", (event) => {
      if (event.button > 1) return;
      drag = { start: pixel(event), pans: event.shiftKey || event.button === 1 };
      over.setPointerCapture(event.pointerId);
    });
    over.addEventListener("pointermove", (event) => {
      const at = pixel(event);
      if (drag?.pans) {
        this.pan((drag.start - at) / view.width);
        drag.start = at;
      } else if (drag) {
        Object.assign(selection.style, { left: `${Math.min(at, drag.start)}px`, width: `${Math.abs(at - drag.start)}px` });
      }
      this.point(at, place(at));
    });
    over.addEventListener("pointerup", (event) => {
      const ends = drag && [drag.start, pixel(event)].sort((a, b) => a - b);
      if (drag && !drag.pans && ends[1] - ends[0] > 4) this.show(...ends.map(place));
      endDrag();
    });
    over.addEventListener("pointercancel", endDrag);
    over.addEventListener("pointerleave", () => this.point());
    over.addEventListener("dblclick", () => this.show());
    over.addEventListener("wheel", (event) => {
      const sideways = event.shiftKey ? event.deltaX || event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(Math.min(Math.max(event.deltaY, -30), 30) / 100), pixel(event) / view.width);
      else if (sideways) this.pan(sideways / view.width);
      else return;
      event.preventDefault();
    }, { passive: false });
  }

  point(pixel, place) {
    const { view } = this, isOn = pixel !== undefined;
    this.cursor.style.display = this.pointed.style.display = isOn ? "block" : "none";
    if (isOn) {
      this.pointed.textContent = this.axis.label(place, (view.to - view.from) / view.width);
      this.cursor.style.left = `${pixel}px`;
      this.pointed.style.left = `${Math.min(pixel, view.width + MARGIN - this.pointed.offsetWidth / 2)}px`;
    }
    for (const row of this.allRows()) row.point(view, place);
  }

  allRows() {
    return [...this.tracks, ...this.lanes.map(({ row }) => row)];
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
    const height = Math.round(Math.min(Math.max((innerHeight - 240 - this.tracks.reduce((sum, row) => sum + row.height + 32, 0)) / chosen.length, 64), 320));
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

  zoom(factor, anchor = 0.5) {
    const { from, to } = this.view, change = (to - from) * (factor - 1);
    if (to - from > 4 || factor > 1) this.show(from - change * anchor, to + change * (1 - anchor));
  }

  pan(share) {
    const { from, to } = this.view;
    this.show(from + share * (to - from), to + share * (to - from));
  }

  remember(changes) {
    remember(Object.fromEntries(Object.entries(changes).map(([name, value]) => [nameIn(this.index, name), value])));
  }

  /** Redraws what is held at once, and asks for more with one request in flight. */
  async update() {
    this.view.width = this.over.clientWidth;
    if (!this.view.width) return;
    this.draw();
    this.isStale = true;
    if (this.isLoading) return;
    this.element.setAttribute("aria-busy", (this.isLoading = true));
    try {
      while (this.isStale) {
        this.isStale = false;
        await this.load();
      }
      fill(this.message);
    } catch (error) {
      if (!this.source.signal.aborted) fill(this.message, problem(error));
    }
    this.element.setAttribute("aria-busy", (this.isLoading = false));
  }

  async load() {
    const { view, lanes, whole, source } = this, from = Math.floor(view.from), to = Math.ceil(view.to);
    const width = Math.min(Math.round(view.width * devicePixelRatio), MAX_WIDTH);
    const answer = await get(source.path, { ...source.query, chart: this.index, from, to, width, lane: lanes.map(({ index }) => index) }, source.signal);
    lanes.forEach(({ row }, i) => (row.trace = answer.lanes[i]));
    this.tracks.forEach((row, i) => (row.marks = answer.tracks[i]));
    this.missingKey.hidden &&= !lanes.some((_, i) => answer.lanes[i].missing.some(Boolean));
    this.draw();
    const isAll = from <= whole.from && to >= whole.to;
    if (!this.isStale) this.remember({ from: isAll ? null : from / this.unit, to: isAll ? null : to / this.unit, channel: this.filter.value, first: this.first || null });
  }

  draw() {
    const { view, axis } = this, length = view.to - view.from;
    view.ticks = axis.ticks(view.from, view.to, (length * TICK_PIXELS) / view.width);
    const ticks = view.ticks.map(({ at, text }) => ({ text, left: ((at - view.from) / length) * view.width }));
    fill(this.ticks, ticks.filter(({ left, text }) => left + 3.5 * text.length < view.width + MARGIN).map(({ left, text }) => h("span", { style: { left: `${left}px` } }, text)), this.pointed);
    fill(this.range, h("strong", axis.length(length)), h("span.muted", ` from ${axis.label(view.from, length / 100)}`));
    for (const row of this.allRows()) row.draw(view);
  }
}
