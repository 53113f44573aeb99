// Elements. A string always becomes a text node, so a dataset's text is never markup.

import { number } from "./format.js";
import { withToken } from "./server.js";

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** Makes an element, as in h("a.button", {href, onclick}, "text"). Attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, name === "href" ? withToken(value) : value);
  }
  element.append(...present(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

export const problem = (message, ...remedy) => h("p.problem", { role: "alert" }, message, remedy);

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

/** Lists pairs of a name and a value, less those without a value. */
export const facts = (pairs) =>
  h("dl.facts", pairs.filter(([, value]) => value != null).map(([name, value]) => h("div", h("dt", { title: name }, name), h("dd", value))));

/** Takes columns of the form {name, cell: row => content, isNumber}. */
export function table(columns, rows) {
  const kind = (column) => (column.isNumber ? ".number" : "");
  return h("div.scroll", h("table",
    h("thead", h("tr", columns.map((column) => h(`th${kind(column)}`, { scope: "col" }, column.name)))),
    h("tbody", rows.map((row) => h("tr", columns.map((column) => h(`td${kind(column)}`, column.cell(row)))))),
  ));
}

/** A link that looks like a button, and is disabled without an address. */
export const step = (text, href, keys) =>
  href ? h("a.button", { href, "data-keys": keys }, text) : h("span.button", { "aria-disabled": "true" }, text);

export function pager({ page, pages }, addressOf, hasKeys = true) {
  const to = (text, other, keys) => step(text, other >= 1 && other <= pages && other !== page && addressOf(other), hasKeys ? keys : null);
  return pages > 1 && h("div.steps", to("First", 1), to("Previous", page - 1, "p"),
    h("span.muted", `Page ${number(page)} of ${number(pages)}`), to("Next", page + 1, "n"), to("Last", pages));
}

/** A bar that fills a share of its slot. */
export const bar = (share) => h("span.bar", h("span", { style: { width: share > 0 ? `max(2px, ${100 * share}%)` : "0" } }));

export const tag = (text) => h("span.tag", { "data-name": text }, text);
