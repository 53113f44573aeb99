// The list of records, and one record with its tasks.

import { Chart, showing } from "./chart.js";
import { card, facts, fill, h, pager, problem, step, table, tag } from "./dom.js";
import { counted, duration, number, startOf, stretch, words } from "./format.js";
import { get, parameters, remember, url } from "./server.js";

const FIELD_COLUMNS = 12, TYPING_PAUSE_MS = 150;

/** What selects the records of the list. A record's page keeps it, to find its neighbours. */
function selection() {
  const { search, field, value } = parameters();
  return { search, field, value };
}

export async function recordsPage({ signal }) {
  const results = h("div.results");
  let latest, timer;
  const load = async () => {
    const asked = (latest = get("/api/records", { ...selection(), page: parameters().page }, signal));
    const content = await asked.then(recordList, (error) => problem(error.message));
    if (asked === latest) fill(results, content);
  };
  const search = h("input.search", {
    type: "search", placeholder: "Search, as in: P02 sex=male age>60", "aria-label": "Search records", value: selection().search, "data-keys": "/",
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(() => signal.aborted || (remember({ search: search.value, page: null }), load()), TYPING_PAUSE_MS);
    },
  });
  await load();
  const { field, value } = selection();
  const filter = field && h("a.button", { href: url("/records", { search: search.value }), title: "Remove this filter" }, `${field} = ${value ?? ""} ×`);
  return { title: "Records", content: [h("div.title", h("h1", "Records"), filter, search), results] };
}

const fieldCell = (field) => (field?.matched ? h("mark", field.value) : field?.value);

function recordList({ records, total, ...paging }) {
  const chosen = selection(), some = (has) => records.some(has);
  if (!total) return card(null, h("p.empty", chosen.search || chosen.field ? "No record matches." : "This dataset has no records."));
  // The fields that the search found come first, so that they are on the screen however many there are.
  const cells = records.flatMap(({ fields }) => fields), found = cells.filter(({ matched }) => matched);
  const names = [...new Set([...found, ...cells].map(({ name }) => name))].slice(0, FIELD_COLUMNS);
  const fieldColumns = names.map((name) => ({ name, cell: (r) => fieldCell(r.fields.find((field) => field.name === name)) }));
  const foundColumns = fieldColumns.splice(0, new Set(found.map(({ name }) => name)).size);
  const columns = [
    { name: "Record", cell: (r) => h("a.opens", { href: url(`/records/${r.id}`, chosen) }, r.name) },
    ...foundColumns,
    some((r) => r.name !== r.id) && { name: "ID", isNumber: true, cell: (r) => h("span.muted", r.id) },
    some((r) => r.splits.length) && { name: "Split", cell: (r) => r.splits.map(tag) },
    some((r) => r.clock) && { name: "Start", cell: (r) => startOf(r.clock) },
    some((r) => r.duration !== null) && { name: "Duration", isNumber: true, cell: (r) => r.duration !== null && duration(r.duration) },
    { name: "Steps", isNumber: true, cell: (r) => number(r.steps) },
    { name: "Signals", isNumber: true, cell: (r) => number(r.signals) },
    ...fieldColumns,
  ];
  return card(null, h("div.tools", h("strong.total", counted(total, "record")), pager(paging, (page) => url("/records", { ...chosen, page }))),
    table(columns.filter(Boolean), records));
}

export async function recordPage({ signal }, id) {
  const chosen = selection(), path = `/api/records/${id}`;
  const record = await get(path, chosen, signal);
  const tasks = record.tasks > 0 && (await get(`${path}/tasks`, { page: parameters().tasks }, signal));
  const source = { path, clock: record.clock, signal };
  const neighbour = (other) => other && url(`/records/${other}`, chosen);
  const fields = [["start", startOf(record.clock)], ...record.fields.map(({ name, value }) => [name, value])];
  return {
    title: `Record ${record.name}`,
    content: [
      h("div.title",
        h("h1", h("a", { href: url("/records", { ...chosen, page: record.page > 1 ? record.page : null }) }, "Records"), record.name),
        record.name !== record.id && h("span.muted", `ID ${record.id}`), record.split !== "" && tag(record.split),
        h("div.steps", step("Previous", neighbour(record.previous), "p"),
          record.place > 0 && h("span.muted", `${number(record.place)} of ${number(record.total)}`), step("Next", neighbour(record.next), "n"))),
      h("div.inline", facts(fields.filter(isBrief))),
      record.charts.map((chart, i) => new Chart(chart, i, source).element),
      !record.charts.length && card(null, h("p.empty", "This record has no signals.")),
      !fields.every(isBrief) && card("More fields", facts(fields.filter((field, i) => !isBrief(field, i)))),
      tasks && taskList(record, tasks),
    ],
  };
}

/** Whether a field fits above the chart. */
const isBrief = ([, value], place) => place <= 12 && (value ?? "").length <= 60;

function taskList(record, { tasks, total, ...paging }) {
  const linkTo = (part) => {
    const chart = record.charts.findIndex(({ timed }) => timed === part.timed);
    return chart < 0 ? stretch(part) : h("a", { href: url(location.pathname, { ...selection(), tasks: parameters().tasks, ...showing(part, chart) }) }, stretch(part));
  };
  const items = (list) => list.map((item) => h("div",
    item.record ? h("a", { href: `/records/${item.record}` }, item.text) : item.text, item.stretch && [item.text && " ", linkTo(item.stretch)]));
  const describe = (task) => h("article.task",
    h("h3", words(task.type), task.name && h("span.muted", task.name), task.split && tag(task.split), h("span.muted", `ID ${task.id}`)),
    facts([
      ["scope", task.scope && linkTo(task.scope)], ["also given", task.inputs.length ? items(task.inputs) : null], ["prompt", task.prompt || null],
      ["answer", task.answers.length ? items(task.answers) : h("span.muted", "none")], ["rationale", task.rationale || null],
      ["left out", task.more ? counted(task.more, "item") : null],
    ]));
  const addressOf = (page) => `${url(location.pathname, { ...selection(), tasks: page })}#tasks`;
  return h("section.card", { id: "tasks" }, h("div.tools", h("h2.total", counted(total, "task")), pager(paging, addressOf, false)), tasks.map(describe));
}
