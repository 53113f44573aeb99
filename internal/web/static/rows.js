// The rows of a chart. Each has an element, draws itself for a view, and says what lies at a place.
//
// A view is {from, to, width, ticks, bands, showsRaw, isLoaded}, where width counts the pixels from `from` to `to`.
// Until it is loaded, rows stretch the traces of an earlier view.

import { categoryScale, resolutionOf, valueScale } from "./axis.js";
import { h } from "./dom.js";
import { number, rate, rounded } from "./format.js";

/** The pixels left and right of the plots. style.css has them too. */
export const GUTTER = 64, MARGIN = 16;
const ROW_HEIGHT = 17, TEXT_HEIGHT = 58, COLOURS = 10, FONT = "11px system-ui, sans-serif";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const pixelOf = (view, place) => Math.min(Math.max(((place - view.from) / (view.to - view.from)) * view.width, -2), view.width + 2);

function rowColour(track, row) {
  const bySplit = ["splits", "origins"].includes(track.kind), split = bySplit ? ["train", "validation", "test"].indexOf(track.rows[row]) : -1;
  return colour(`class-${(split >= 0 ? split : bySplit ? row + 3 : row) % COLOURS}`);
}

/** Adds a rectangle for each mark to one path, so that overlaps get no darker. */
function fillMarks(context, view, marks, top, height) {
  context.beginPath();
  for (const mark of marks) {
    const left = pixelOf(view, mark.from), width = pixelOf(view, mark.to) - left;
    context.rect(left, top, width > 8 ? width - 0.5 : Math.max(width, 1.25), height);
  }
  context.fill();
}

function writeTexts(context, view, marks, middle) {
  context.font = FONT;
  context.textBaseline = "middle";
  context.fillStyle = colour("text");
  marks.forEach((mark, i) => {
    const left = Math.max(pixelOf(view, mark.from), 0) + 5;
    const room = Math.min(i + 1 < marks.length ? pixelOf(view, marks[i + 1].from) : Infinity, view.width) - left - 3;
    if (room < 8) return;
    let text = mark.text.slice(0, room / 4);
    while (text && context.measureText(text === mark.text ? text : `${text}…`).width > room) text = text.slice(0, -1);
    if (text === mark.text || text.length > 2) context.fillText(text === mark.text ? text : `${text}…`, left, middle);
  });
}

function blankCanvas(canvas, view, height) {
  [canvas.width, canvas.height] = [view.width * devicePixelRatio, height * devicePixelRatio];
  Object.assign(canvas.style, { width: `${view.width}px`, height: `${height}px` });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.fillStyle = colour("grid");
  for (const { at } of view.ticks) context.fillRect(Math.round(pixelOf(view, at)), 0, 1, height);
  return context;
}

function marksAt(view, marks, place) {
  const near = (3 * (view.to - view.from)) / view.width;
  return marks.filter((mark) => (mark.to - mark.from > near ? mark.from <= place && place < mark.to : Math.abs(mark.from - place) <= near));
}

const describe = (marks) => marks.map((mark) => (mark.text || "marker") + (mark.count > 1 ? ` and ${number(mark.count - 1)} more` : "")).join(", ");

/** The events of one name, with a row for each value if there are few. */
export class TrackRow {
  marks = [];

  constructor(track, onChoose) {
    this.track = track;
    this.height = ROW_HEIGHT * Math.max(track.rows.length, 1);
    this.canvas = h("canvas", { role: "img", "aria-label": `${number(track.count)} of ${track.name}` });
    this.readout = h("output");
    this.button = h("button.name", { type: "button", title: `Show ${track.name} behind the channels`, onclick: onChoose }, track.name);
    const notes = [!["splits", "labels"].includes(track.kind) && `${number(track.count)} ${track.count === 1 ? track.kind.slice(0, -1) : track.kind}`,
      track.signals && `on ${track.signals.join(", ")}`, track.outside && `(${number(track.outside)} outside the signals)`];
    this.element = h("div.row.track",
      h("div.heading", this.button, h("span.muted", notes.filter(Boolean).join(" ")), this.readout),
      h("div.values", track.rows.map((text) => h("div", { title: text }, h("span", text)))), this.canvas);
  }

  draw(view) {
    const { track, marks } = this, context = blankCanvas(this.canvas, view, this.height);
    this.button.setAttribute("aria-pressed", view.bands === this);
    marks.forEach((row, i) => {
      context.fillStyle = rowColour(track, i);
      context.globalAlpha = track.rows.length || !track.intervals ? 0.9 : 0.35;
      fillMarks(context, view, row, i * ROW_HEIGHT + 2, ROW_HEIGHT - 4);
      context.globalAlpha = 1;
      if (!track.rows.length) writeTexts(context, view, row, ROW_HEIGHT / 2 + 1);
    });
  }

  /** Tints a channel's background. Points that lie too close would hide it. */
  drawBands(context, view, lane, height) {
    const { track, marks } = this;
    if (track.signals && !track.signals.some((name) => lane.name === name || lane.name.startsWith(`${name}[`))) return;
    if (!track.intervals && marks.flat().length > view.width / 8) return;
    context.globalAlpha = track.intervals ? 0.11 : 0.35;
    marks.forEach((row, i) => {
      context.fillStyle = rowColour(track, i);
      fillMarks(context, view, row, 0, height);
    });
    context.globalAlpha = 1;
  }

  point(view, place) {
    this.readout.textContent = place == null ? "" : describe(marksAt(view, this.marks.flat(), place));
  }
}

/** A channel's name, with the value and the time of the sample that the crosshair reads. */
class LaneLabel {
  value = h("output");

  constructor(lane, height) {
    this.detail = h(lane.raw ? "div.muted" : "div.muted.when");
    const notes = [lane.role, lane.raw_shift && `raw moved by ${rounded(-lane.raw_shift, 3)}`, lane.shape && `range of ${lane.shape.join("×")}`,
      lane.unit !== "dimensionless" && lane.unit, lane.rate !== "ordinal" && rate(lane.rate)];
    const given = notes.filter(Boolean), room = Math.floor((height - 5) / ROW_HEIGHT) - 2;
    const lines = given.length < room ? given : [given.join(" · ")];
    this.element = h("div.label", h("div.name", { title: lane.name }, lane.name), lines.map((line) => h("div.muted", { title: line }, line)),
      this.value, lines.length < room && this.detail);
  }

  show(sample, axis) {
    this.value.textContent = this.value.title = sample?.text ?? "";
    if (sample?.at == null) this.detail.textContent = "";
    else if (sample.raw) this.detail.textContent = `raw ${sample.raw}`;
    else this.detail.textContent = (axis.name === "step" ? "step " : "") + axis.label(sample.at, resolutionOf(sample.at));
  }
}

/** A signal of free text: a tick for each step, with its words where there is room. */
export class TextRow {
  marks = [];

  constructor(lane) {
    this.lane = lane;
    this.canvas = h("canvas", { role: "img", "aria-label": lane.name });
    this.label = new LaneLabel(lane, TEXT_HEIGHT);
    this.element = h("div.row.lane.text", this.label.element, this.canvas);
  }

  set trace({ x, min, texts }) {
    this.marks = texts ?? x.filter((_, i) => min[i] !== null).map((at) => ({ from: at, to: at, text: "", count: 1 }));
  }

  draw(view) {
    const context = blankCanvas(this.canvas, view, TEXT_HEIGHT);
    context.fillStyle = colour("line");
    fillMarks(context, view, this.marks, 20, 16);
    writeTexts(context, view, this.marks, 29);
  }

  point(view, sample, axis) {
    this.label.show(sample, axis);
  }
}

/** Lays each column's two values in the order that makes the shorter line. */
function lineOf({ x, min, max }) {
  const places = [], values = [];
  x.forEach((place, i) => {
    const last = values.at(-1) ?? min[i], ends = last - min[i] <= max[i] - last ? [min[i], max[i]] : [max[i], min[i]];
    for (const value of min[i] === max[i] ? [min[i]] : ends) {
      places.push(place);
      values.push(value);
    }
  });
  return [places, values];
}

/** A channel of numbers or categories. */
export class LaneRow {
  constructor(lane, height, horizon) {
    Object.assign(this, { lane, height, horizon });
    this.label = new LaneLabel(lane, height);
    this.dot = h("div.dot", { hidden: "" });
    this.holder = h("div.holder", { role: "img", "aria-label": lane.name, style: { height: `${height}px` } }, this.dot);
    this.trace = { x: [], min: [], max: [], missing: [] };
    this.element = h("div.row.lane", this.label.element, this.holder);
  }

  set trace(trace) {
    this.data = trace;
    this.line = null;
  }

  /** Fits the scale to the trace, and to the raw signal if that is shown too. */
  layOut(showsRaw) {
    const { data, lane, height } = this, moved = (values) => values.map((value) => (value === null ? null : value - (lane.raw_shift ?? 0)));
    const raw = showsRaw && data.raw?.x ? { x: data.raw.x, min: moved(data.raw.min), max: moved(data.raw.max) } : null;
    const all = raw ? { min: [...data.min, ...raw.min], max: [...data.max, ...raw.max] } : data;
    this.scale = lane.categories ? categoryScale(lane.categories, height) : valueScale(all, height);
    const scaled = ([places, ...series]) => [places, ...series.map((values) => values.map((value) => (value === null ? null : this.scale.share(value))))];
    this.line = scaled(lane.shape ? [data.x, data.min, data.max] : lineOf(data));
    this.rawLine = raw && scaled(lineOf(raw));
    this.showsRaw = showsRaw;
  }

  draw(view) {
    this.view = view;
    if (!this.line || this.showsRaw !== view.showsRaw) this.layOut(view.showsRaw);
    const width = GUTTER + view.width + MARGIN;
    this.plot ??= new uPlot({ width, height: this.height, ...this.options() }, this.line, this.holder);
    this.plot.batch(() => {
      if (this.plot.width !== width) this.plot.setSize({ width, height: this.height });
      this.plot.setData(this.line, false);
      this.plot.setScale("x", { min: view.from, max: view.to });
    });
    this.markSample();
  }

  options() {
    const { categories } = this.lane, line = colour("line");
    const isLone = (values, i) => values[i] !== null && (values[i - 1] ?? null) === null && (values[i + 1] ?? null) === null;
    return {
      padding: [0, MARGIN, 0, GUTTER], pxAlign: 0, legend: { show: false }, cursor: { show: false }, select: { show: false },
      scales: { x: { time: false, range: () => [this.view.from, this.view.to] }, y: { range: [0, 1] } },
      axes: [{ show: false }, { show: false }],
      series: [{}, ...this.line.slice(1).map(() => ({
        stroke: line, width: 1.15, paths: categories ? uPlot.paths.stepped({ align: 1 }) : undefined,
        points: {
          size: 3.5, width: 0, fill: line, show: (_, __, first, last) => this.view.isLoaded && last - first < this.view.width / 7,
          filter: ({ data: [, values] }, _, showsAll) => (showsAll ? null : [...values.keys()].filter((i) => isLone(values, i))),
        },
      }))],
      bands: this.lane.shape ? [{ series: [2, 1], fill: colour("selection") }] : [],
      hooks: { drawClear: [(plot) => this.drawBackground(plot)] },
    };
  }

  drawBackground({ ctx: context, bbox }) {
    const { view, height, data: { x, missing } } = this;
    context.save();
    context.translate(bbox.left, bbox.top);
    context.scale(uPlot.pxRatio, uPlot.pxRatio);
    Object.assign(context, { font: FONT, textAlign: "right", textBaseline: "middle" });
    for (const { value, text } of this.scale.ticks) {
      const y = Math.round(height * (1 - this.scale.share(value)));
      context.fillStyle = colour("muted");
      context.fillText(text, -6, Math.min(Math.max(y, 7), height - 6), GUTTER - 8);
      context.fillStyle = colour("grid");
      context.fillRect(0, y, view.width, 1);
    }
    context.beginPath();
    context.rect(0, 0, view.width, height);
    context.clip();
    context.fillStyle = colour("grid");
    for (const { at } of view.ticks) context.fillRect(Math.round(pixelOf(view, at)), 0, 1, height);
    view.bands?.drawBands(context, view, this.lane, height);
    if (this.horizon) {
      context.fillStyle = colour("future");
      fillMarks(context, view, [{ from: this.horizon, to: Infinity }], 0, height);
    }
    const runs = (least) => {
      const found = [];
      x.forEach((from, i) => {
        const to = x[i + 1] ?? 2 * from - (x[i - 1] ?? from);
        if (missing[i] >= least && missing[i - 1] >= least) found.at(-1).to = to;
        else if (missing[i] >= least) found.push({ from, to });
      });
      return found;
    };
    context.fillStyle = colour("gap");
    fillMarks(context, view, runs(1), 0, height);
    context.fillStyle = colour("missing");
    fillMarks(context, view, runs(0.5), height - 3, 3);
    if (this.rawLine) this.drawRaw(context);
    context.restore();
  }

  drawRaw(context) {
    const { view, height, rawLine: [places, shares] } = this;
    context.beginPath();
    places.forEach((place, i) => {
      if (shares[i] === null) return;
      const x = ((place - view.from) / (view.to - view.from)) * view.width, y = height * (1 - shares[i]);
      if (shares[i - 1] == null) context.moveTo(x, y);
      else context.lineTo(x, y);
    });
    context.strokeStyle = colour("raw");
    context.stroke();
  }

  point(view, sample, axis) {
    this.sample = sample;
    this.label.show(sample, axis);
    this.markSample();
  }

  markSample() {
    const { sample, view, dot } = this;
    dot.hidden = sample?.level == null || !this.line?.[0].length || sample.at < view.from || sample.at > view.to;
    if (dot.hidden) return;
    dot.style.left = `${GUTTER + pixelOf(view, sample.at)}px`;
    dot.style.top = `${this.height * (1 - this.scale.share(sample.level))}px`;
  }

  destroy() {
    this.plot?.destroy();
  }
}
