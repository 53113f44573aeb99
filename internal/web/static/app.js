// Finds the page for an address, and handles links, keys and the theme.

import { fill, get, h, problem } from "./dom.js";
import { examplePage, examplesPage } from "./examples.js";
import { overviewPage } from "./overview.js";
import { recordPage, recordsPage } from "./records.js";

const main = document.querySelector("main"), root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let site, current;

async function render() {
  current?.abort();
  const { signal } = (current = new AbortController());
  main.setAttribute("aria-busy", true);
  try {
    site ??= await get("/api/site", {}, signal);
    if (!site.dataset && location.pathname === "/") history.replaceState(null, "", "/examples");
    const [, section, id] = location.pathname.split("/");
    renderHeader(`/${section}`);
    const page = { "": overviewPage, records: id ? recordPage : recordsPage, examples: id ? examplePage : examplesPage }[section];
    const { title, content } = await page({ signal, site }, id);
    if (signal.aborted) return;
    document.title = `${title} · ${site.dataset ?? site.recipe}`;
    fill(main, content);
  } catch (error) {
    if (signal.aborted) return;
    fill(main, problem(error));
  }
  main.setAttribute("aria-busy", false);
}

function renderHeader(section) {
  const tab = (name, href, key) => h("a", { href, "data-keys": key, "aria-current": href === section ? "page" : null }, name);
  document.getElementById("dataset").textContent = site.dataset ?? site.recipe;
  fill(document.querySelector("nav"), site.dataset && [tab("Overview", "/", "o"), tab("Records", "/records", "r")],
    site.recipe !== "" && tab("Examples", "/examples", "e"));
}

document.addEventListener("click", async (event) => {
  const isOnRow = !event.target.closest("a") && !String(getSelection());
  const link = isOnRow ? event.target.closest("tr")?.querySelector("a.opens") : event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const { href, hash } = link;
  history.pushState(null, "", href);
  await render();
  const target = hash && document.getElementById(hash.slice(1));
  if (target) target.scrollIntoView();
  else scrollTo(0, 0);
});

function moveInList(by) {
  const links = [...main.querySelectorAll("a.opens")];
  links[Math.max(links.indexOf(document.activeElement) + by, 0)]?.focus();
}

// A key does what the element that names it in data-keys does. The chart that has the focus comes first.
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input")) {
    if (key !== "Escape" && key !== "Enter") return;
    target.blur();
    if (key === "Enter") moveInList(1);
  } else if (key === "j" || key === "k") {
    moveInList(key === "j" ? 1 : -1);
  } else {
    const within = (scope) => [...(scope?.querySelectorAll("[data-keys]") ?? [])].find(({ dataset }) => dataset.keys.split(" ").includes(key));
    const control = within(target.closest(".chart")) ?? within(document);
    if (!control) return;
    if (control.matches("input")) control.select();
    else control.click();
  }
  event.preventDefault();
});

function applyTheme() {
  root.dataset.theme = localStorage.getItem("timeloom-theme") ?? (prefersDark.matches ? "dark" : "light");
  render(); // A canvas keeps the colours that it was drawn in.
}

document.getElementById("theme").addEventListener("click", () => {
  const isDark = root.dataset.theme !== "dark";
  if (isDark === prefersDark.matches) localStorage.removeItem("timeloom-theme");
  else localStorage.setItem("timeloom-theme", isDark ? "dark" : "light");
  applyTheme();
});
const help = document.querySelector("dialog");
document.getElementById("help").addEventListener("click", () => (help.open ? help.close() : help.showModal()));
help.addEventListener("click", () => help.close());
prefersDark.addEventListener("change", applyTheme);
addEventListener("popstate", render);
applyTheme();
