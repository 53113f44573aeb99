// A recipe's counts and examples, and one example as the model gets it.

import { Chart, showing } from "./chart.js";
import { bar, card, facts, h, pager, step, table, tag } from "./dom.js";
import { counted, number, percent, stretch, words } from "./format.js";
import { get, parameters, url } from "./server.js";

const SHOWN_CLASSES = 200;

const reasons = (counts) => Object.entries(counts ?? {}).map(([reason, n]) => `${words(reason)}: ${number(n)}`).join(", ");

export async function examplesPage({ signal, site }) {
  const { split, class: chosenClass, page } = parameters(), chosen = { split, class: chosenClass };
  const [counts, list] = await Promise.all([get("/api/counts", {}, signal), get("/api/examples", { ...chosen, page }, signal)]);
  const some = (has) => list.examples.some(has);
  const columns = [
    { name: "Example", cell: (e) => h("a.opens", { href: url(`/examples/${e.index}`, { split }) }, number(e.index)) },
    !site.dataset && { name: "Dataset", cell: (e) => e.dataset },
    { name: "Record", cell: (e) => e.record_name },
    some((e) => e.groups[0].channels) && { name: "Channel", cell: (e) => e.groups[0].channels?.[0] },
    { name: "Covers", cell: stretch },
    { name: "Start", isNumber: true, cell: (e) => number(e.groups[0].start) },
    { name: "Length", isNumber: true, cell: (e) => number(e.groups[0].length) },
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
function countsCard({ dataset, records, channels, skipped, splits }, classes, isMix) {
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
  const { split } = parameters(), path = `/api/examples/${index}`;
  const example = await get(path, { split }, signal);
  const source = { path, query: { split }, missing: "mask is false", signal };
  const neighbour = (other) => other >= 0 && other < example.total && url(`/examples/${other}`, { split });
  const origin = `record ${example.record_name}, ${stretch(example)}`;
  return {
    title: `Example ${index}`,
    content: [
      h("div.title",
        h("h1", h("a", { href: url("/examples", { split, page: example.page > 1 ? example.page : null }) }, "Examples"), number(example.index)),
        split && tag(split), h("span.muted", `of ${number(example.total)}`),
        h("div.steps", step("Previous", neighbour(example.index - 1), "p"), step("Next", neighbour(example.index + 1), "n"))),
      h("div.inline", facts([
        ["label", example.label === null ? null : h("strong", example.label || "none")], ["dataset", site.dataset ? null : example.dataset],
        ["from", site.dataset ? h("a", { href: url(`/records/${example.record_id}`, showing(example)) }, origin) : origin],
        ["pack", example.packed ? "batches join this example with others" : null],
      ])),
      example.charts.map((chart, i) => new Chart(chart, i, source).element),
      card("Keys", facts(example.keys.map(({ name, value }) => [name, value]))),
    ],
  };
}
