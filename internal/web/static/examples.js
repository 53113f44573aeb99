// A recipe's counts and examples, and one example as the model gets it.

import { resolutionOf } from "./axis.js";
import { Chart, showing } from "./chart.js";
import { bar, card, facts, h, pager, step, table, tag } from "./dom.js";
import { counted, instant, number, percent, stretch, words } from "./format.js";
import { get, parameters, url } from "./server.js";

const SHOWN_CLASSES = 200;

const reasons = (counts) => Object.entries(counts ?? {}).map(([reason, n]) => `${words(reason)}: ${number(n)}`).join(", ");

/** Where an example's future starts: a date if its record has a clock. */
function originOf({ future, timed, zero, zoneless }) {
  if (future === null) return null;
  if (!timed || zero === null) return stretch({ timed, from: future, to: future });
  return instant(zero + future, resolutionOf(zero + future)) + (zoneless ? "" : " UTC");
}

const eventOf = ({ event }) => event && event.name + (event.value && `: ${event.value}`);

export async function examplesPage({ signal, site }) {
  const { split, class: chosenClass, page } = parameters(), chosen = { split, class: chosenClass };
  const [counts, list] = await Promise.all([get("/api/counts", {}, signal), get("/api/examples", { ...chosen, page }, signal)]);
  const some = (has) => list.examples.some(has);
  const columns = [
    { name: "Example", cell: (e) => h("a.opens", { href: url(`/examples/${e.index}`, chosen) }, number(e.index)) },
    !site.dataset && { name: "Dataset", cell: (e) => e.dataset },
    { name: "Record", cell: (e) => e.record_name },
    !split && some((e) => e.split) && { name: "Split", cell: (e) => tag(e.split) },
    some((e) => e.channel) && { name: "Channel", cell: (e) => e.channel },
    { name: "Covers", cell: stretch },
    some(eventOf) && { name: "Event", cell: eventOf },
    some(originOf) && { name: "Forecast origin", cell: originOf },
    { name: "Start", isNumber: true, cell: (e) => number(e.start) },
    { name: "Length", isNumber: true, cell: (e) => number(e.length) },
    some((e) => e.label !== null) && { name: "Label", cell: (e) => e.label },
  ];
  const remove = (text, name) => h("a.button", { href: url("/examples", { ...chosen, [name]: null }), title: "Remove this filter" }, `${text} ×`);
  return {
    title: "Examples",
    content: [
      h("div.title", h("h1", "Examples"), h("span.muted", site.recipe)),
      counts.datasets.map((dataset) => countsCard(dataset, counts.classes, !site.dataset)),
      card(null,
        h("div.tools", h("div.total.steps", h("strong", counted(list.total, "example")), split && remove(`split ${split}`, "split"),
          chosenClass && remove(`class ${counts.classes[chosenClass]}`, "class")), pager(list, (other) => url("/examples", { ...chosen, page: other }))),
        table(columns.filter(Boolean), list.examples)),
    ],
  };
}

/** A column for each split, and a row for each class. */
function countsCard({ dataset, records, channels, skipped, splits }, known, isMix) {
  const classes = splits.some((split) => split.classes) ? known : []; // A fit has classes even for data without labels.
  const cell = (split, count, chosenClass) => {
    const href = url("/examples", { split: splits.length > 1 ? split.name : null, class: chosenClass });
    const total = chosenClass === undefined ? splits.reduce((sum, { examples }) => sum + examples, 0) : split.examples;
    const share = total ? count / total : 0;
    return h("span.share", count ? h("a.count", { href }, number(count)) : h("span.count.none", "0"), bar(share), h("span.muted", percent(share)));
  };
  const rows = [
    { name: h("strong", "all"), cell: (split) => cell(split, split.examples) },
    ...classes.slice(0, SHOWN_CLASSES).map((name, i) => ({ name, cell: (split) => cell(split, split.classes[i], i) })),
    splits.some((split) => reasons(split.dropped)) && { name: h("span.muted", "dropped"), cell: (split) => h("span.muted", reasons(split.dropped)) },
  ];
  const columns = [{ name: classes.length ? "Class" : "", cell: (row) => row.name }, ...splits.map((split) => ({ name: tag(split.name), cell: (row) => row.cell(split) }))];
  const notes = [`${counted(records, "record")}, ${counted(channels.length, "channel")}`, reasons(skipped) && `skipped ${reasons(skipped)}`,
    classes.length > SHOWN_CLASSES && `the first ${SHOWN_CLASSES} of ${number(classes.length)} classes`];
  return h("section.card.counts", h("div.tools", h("h2.total", isMix ? dataset : "Counts"), h("span.muted", notes.filter(Boolean).join("; "))),
    table(columns, rows.filter(Boolean)));
}

export async function examplePage({ signal, site }, index) {
  const { split, class: chosenClass } = parameters(), chosen = { split, class: chosenClass }, path = `/api/examples/${index}`;
  const example = await get(path, chosen, signal);
  const source = { path, query: { split }, isExample: true, signal };
  const neighbour = (other) => other !== null && url(`/examples/${other}`, chosen);
  const place = example.place > 0 && `${number(example.place)} of ${number(example.total)}${example.class_name ? ` in class ${example.class_name}` : ""}`;
  const origin = `record ${example.record_name}, ${stretch(example)}`;
  return {
    title: `Example ${index}`,
    content: [
      h("div.title",
        h("h1", h("a", { href: url("/examples", { ...chosen, page: example.page > 1 ? example.page : null }) }, "Examples"), number(example.index)),
        example.split !== "" && tag(example.split),
        h("div.steps", step("Previous", neighbour(example.previous), "p"), place && h("span.muted", place), step("Next", neighbour(example.next), "n"))),
      h("div.inline", facts([
        ["label", example.label === null ? null : h("strong", example.label || "none")], ["dataset", site.dataset ? null : example.dataset],
        ["from", site.dataset ? h("a", { href: url(`/records/${example.record_id}`, showing(example)) }, origin) : origin],
        ...example.others.map(({ name, value }) => ["and", site.dataset ? h("a", { href: url(`/records/${value}`) }, `record ${name}`) : `record ${name}`]),
        ["event", eventOf(example)], ["forecast origin", originOf(example)], ...example.static.map(({ name, value }) => [`${name} (static)`, value]),
        ["pack", example.packed ? "batches join this example with others" : null],
      ])),
      example.charts.map((chart, i) => new Chart(chart, i, source).element),
      card("Keys", facts(example.keys.map(({ name, value }) => [name, value]))),
    ],
  };
}
