// The overview: card, channels, lengths, fields, events and tasks.

import { bar, card, facts, fill, h, table, tag } from "./dom.js";
import { bytes, counted, duration, number, percent, rate, words } from "./format.js";
import { get, url } from "./server.js";

const SHOWN_CLASSES = 8, SHOWN_CHANNELS = 24, MOST_ROWS = 1000;

export async function overviewPage({ signal }) {
  const info = await get("/api/overview", {}, signal), { counts } = info;
  const tasks = Object.values(counts.tasks ?? {}).reduce((sum, n) => sum + n, 0);
  const figure = (text, name) => h("div.figure", h("strong", text), h("span.muted", name));
  const list = (title, rows, describe) => rows.length > 0 && card(title, h("div.grid", rows.map(describe)), cutOff(rows));
  return {
    title: "Overview",
    content: [
      h("div.title", h("h1", info.card.name)),
      info.card.description !== info.card.name && h("p.about", info.card.description),
      h("div.figures",
        figure(h("a", { href: "/records" }, number(counts.records)), "records"), figure(number(counts.signals), "signals"),
        figure(number(counts.annotation_occurrences), "fields and events"), figure(number(tasks), "tasks"), figure(bytes(info.bytes), "stored")),
      info.notes?.length > 0 && card("Notes from the import", h("ul.notes", info.notes.map((note) => h("li", note)))),
      h("div.pair", card("Card", cardFacts(info)), lengths(info)),
      channels(info.channels, signal),
      list("Fields", info.fields, fieldSummary),
      list("Events", info.events, (event) => summary(event.name, `${number(event.count)} in ${counted(event.records, "record")}`, event.classes)),
      list("Tasks", info.tasks, (task) => summary(`${words(task.type)} ${task.target_schema ?? ""}`,
        [counted(task.count, "task"), (task.splits ?? []).map(({ value, count }) => [" ", tag(value), ` ${number(count)}`])], task.classes)),
    ],
  };
}

const cutOff = (rows) => rows.length >= MOST_ROWS && h("p.muted", `These are the first ${number(rows.length)}.`);

function cardFacts({ card: about, ...info }) {
  const joined = (parts, by = " ") => parts.filter(Boolean).join(by) || null;
  return facts([
    ["release", `${about.dataset_id}@${about.dataset_version}`], ["location", info.location],
    ["format", `${info.format}, values in ${info.values}`], ["licence", joined([about.license, about.license_url])],
    ["access", joined([info.access, about.access_url])], ["tags", joined([...(about.domains ?? []), ...(about.tags ?? [])], ", ")],
    ["source", about.source_url], ["citation", about.citation], ["origin", info.origin],
    ["parents", joined(Object.values(about.parents ?? {}), ", ")], ["reads from", joined(info.payload_sources, ", ")],
    ...info.annotations.map(({ name, value }) => [name, value]),
  ]);
}

function lengths({ durations, steps }) {
  const histogram = ({ min, median, max, width, counts }, name, text) => {
    if (min === max) return h("div.lengths", facts([[name, `${text(min)} in every record`]]));
    const most = Math.max(...counts);
    const bins = counts.map((count, i) => h("span", { title: `${text(min + i * width)} to ${text(min + (i + 1) * width - 1)}: ${counted(count, "record")}` },
      h("span", { style: { height: count ? `max(2px, ${(100 * count) / most}%)` : "0" } })));
    return h("div.lengths", facts([[name, `${text(median)} at the median`]]),
      h("div.histogram", { role: "img", "aria-label": `Records by ${name}` }, bins), h("div.ends.muted", h("span", text(min)), h("span", text(max))));
  };
  return card("Lengths", durations && histogram(durations, "duration", duration),
    steps ? histogram(steps, "longest signal", (n) => counted(n, "step")) : h("p.muted", "There are no signals."));
}

const isIrregular = ({ rates }) => rates.includes("irregular");
const isMeasured = (channel) => isIrregular(channel) || channel.dtype.startsWith("float");

/** The share of a channel that its charts shade. Gaps in time and NaN are measured later, since that reads the dataset. */
function missingCell(channel, gaps) {
  const share = (missing, note) => [h("span.share.missing", bar(missing), percent(missing)), note && h("div.muted.why", note)];
  const plain = channel.null === null ? h("span.muted", "not recorded") : share(channel.null);
  if (!isMeasured(channel)) return plain;
  const cell = h("span", { "aria-busy": true }, h("span.muted", "measuring…"));
  gaps.then((all) => {
    const found = all.find(({ name, unit, dtype }) => name === channel.name && unit === channel.unit && dtype === channel.dtype);
    const nulls = channel.null === null ? "nulls not recorded" : `${percent(channel.null)} of steps are null`;
    const about = found?.estimated ? "about " : "";
    const causes = found && [
      isIrregular(channel) && `${about}${percent(found.share)} of the time is in gaps`, found.nan > 0 && `${about}${percent(found.nan)} of steps are NaN or infinite`,
    ].filter(Boolean);
    if (!found) fill(cell, h("span.muted", `${nulls}; gaps and NaN not measured`));
    else fill(cell, causes.length ? share(1 - (1 - found.share) * Math.max(1 - channel.null - found.nan, 0), [...causes, nulls].join("; ")) : plain);
    cell.removeAttribute("aria-busy");
  });
  return cell;
}

function channels(rows, signal) {
  const gaps = rows.some(isMeasured) && get("/api/gaps", {}, signal).catch(() => []);
  const columns = [
    { name: "Channel", cell: (c) => h("strong", c.name) },
    { name: "Unit", cell: (c) => c.unit || h("span.muted", "unknown") },
    { name: "Type", cell: (c) => c.dtype },
    { name: "Rate", cell: (c) => c.rates.map(rate).join(", ") },
    { name: "Steps", isNumber: true, cell: (c) => number(c.min_steps) + (c.max_steps > c.min_steps ? ` to ${number(c.max_steps)}` : "") },
    { name: "Records", isNumber: true, cell: (c) => number(c.records) },
    { name: "Missing", cell: (c) => missingCell(c, gaps) },
  ];
  const rest = rows.slice(SHOWN_CHANNELS);
  return rows.length > 0 && card("Channels", table(columns, rows.slice(0, SHOWN_CHANNELS)),
    rest.length > 0 && h("details", h("summary", `${number(rest.length)} more`), table(columns, rest), cutOff(rows)));
}

function fieldSummary({ name, type, records, count, classes }) {
  const allDiffer = classes?.length === count && count > SHOWN_CLASSES;
  const note = `${words(type)}, in ${counted(records, "record")}${allDiffer ? ", all different" : ""}`;
  return summary(name, note, allDiffer ? null : classes, (value) => url("/records", { field: name, value }));
}

function summary(name, note, classes, addressOf) {
  const areNumbers = classes?.every(({ value }) => Number.isFinite(Number(value)));
  const all = areNumbers ? [...classes].sort((a, b) => a.value - b.value) : (classes ?? []);
  const most = Math.max(...all.map(({ count }) => count));
  const bars = (some) => h("div.classes", some.map(({ value, count }) => [
    h(addressOf ? "a" : "span", { href: addressOf?.(value), title: value }, value), bar(count / most), h("span.number", number(count)),
  ]));
  const rest = all.slice(SHOWN_CLASSES);
  return h("div.summary", h("h3", name), h("div.muted", note), bars(all.slice(0, SHOWN_CLASSES)),
    rest.length > 0 && h("details", h("summary", `${number(rest.length)} more`), bars(rest)));
}
