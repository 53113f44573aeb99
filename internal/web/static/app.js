// Finds the page for an address, and handles links, keys and the theme.

import { fill, h, problem } from "./dom.js";
import { examplePage, examplesPage } from "./examples.js";
import { overviewPage } from "./overview.js";
import { recordPage, recordsPage } from "./records.js";
import { connect, get, parameters, url, withToken } from "./server.js";

const main = document.querySelector("main"), root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let site, current;

/** The page's address without the token, spelled the same however it was reached. */
const address = () => url(location.pathname, Object.fromEntries(Object.entries({ ...parameters(), token: null }).sort()));

// The tab remembers how far each page was scrolled, and the last address of each list with its search.
const kept = JSON.parse(sessionStorage.getItem("timeloom-places")) ?? { scrolls: {}, lists: {} };
const isList = () => ["/records", "/examples"].includes(location.pathname);
history.scrollRestoration = "manual";

function keepPlace() {
  if (main.getAttribute("aria-busy") === "true") return;
  kept.scrolls[address()] = scrollY;
  if (isList()) kept.lists[location.pathname] = address();
}

function pageFor(path) {
  const [, section, id, ...rest] = path.split("/");
  const pages = { records: id ? recordPage : recordsPage, examples: id ? examplePage : examplesPage };
  if (path === "/") return overviewPage;
  if (Object.hasOwn(pages, section) && id !== "" && !rest.length) return (context) => pages[section](context, id);
  return ({ signal }) => get(`/api${path}`, {}, signal); // The server says why there is none.
}

async function render(scroll = kept.scrolls[address()]) {
  current?.abort();
  const { signal } = (current = new AbortController());
  main.setAttribute("aria-busy", true);
  try {
    site ??= await connect(signal);
    history.replaceState(null, "", withToken(!site.dataset && location.pathname === "/" ? "/examples" : location.href));
    renderHeader(`/${location.pathname.split("/")[1]}`);
    const { title, content } = await pageFor(location.pathname)({ signal, site });
    if (signal.aborted) return;
    document.title = `${title} · ${site.dataset ?? site.recipe}`;
    fill(main, content);
  } catch (error) {
    if (signal.aborted) return;
    fill(main, problem(error.message, error.status === 404 && h("a", { href: "/" }, "Go to the first page")));
  }
  const target = location.hash && document.getElementById(location.hash.slice(1));
  if (target) target.scrollIntoView();
  else scrollTo(0, scroll ?? 0);
  main.setAttribute("aria-busy", false);
}

function renderHeader(section) {
  const tab = (name, path, key) => h("a", {
    href: (path !== location.pathname && kept.lists[path]) || path, "data-keys": key, "aria-current": path === section ? "page" : null,
  }, name);
  document.querySelector(".brand").href = withToken("/");
  document.getElementById("dataset").textContent = site.dataset ?? site.recipe;
  fill(document.querySelector("nav"), site.dataset && [tab("Overview", "/", "o"), tab("Records", "/records", "r")],
    site.recipe !== "" && tab("Examples", "/examples", "e"));
}

document.addEventListener("click", (event) => {
  const isOnRow = !event.target.closest("a") && !String(getSelection());
  const link = isOnRow ? event.target.closest("tr")?.querySelector("a.opens") : event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  keepPlace();
  const left = location.pathname;
  history.pushState(null, "", link.href);
  const returnsToList = isList() && left !== location.pathname;
  render(returnsToList ? kept.scrolls[address()] : 0);
});
addEventListener("scroll", keepPlace, { passive: true });
addEventListener("pagehide", () => {
  keepPlace();
  sessionStorage.setItem("timeloom-places", JSON.stringify(kept));
});

function moveInList(by) {
  const links = [...main.querySelectorAll("a.opens")];
  const at = links.indexOf(document.activeElement);
  (at < 0 ? links.find((link) => link.getBoundingClientRect().top >= 0) : links[at + by])?.focus();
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
    const name = event.shiftKey && key.startsWith("Arrow") ? `Shift+${key}` : key;
    const within = (scope) => [...(scope?.querySelectorAll("[data-keys]") ?? [])].find(({ dataset }) => dataset.keys.split(" ").includes(name));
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
addEventListener("popstate", () => render());
applyTheme();
