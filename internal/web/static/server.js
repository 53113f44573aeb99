// Addresses, the token, and requests to the server.

const TOKEN_KEY = "timeloom-token";

// A tab keeps the token that it started with. After a restart it is refused, and never mixes two datasets.
let token = new URLSearchParams(location.search).get("token") ?? localStorage.getItem(TOKEN_KEY);

/** Returns a path with the parameters that have a value. A list repeats its name. */
export function url(path, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value != null && value !== "") query.append(name, value);
  }
  return String(query) ? `${path}?${query}` : path;
}

/** Adds the token to a page's address, so that a copy of it works in any browser. */
export function withToken(address) {
  const { pathname, searchParams, hash } = new URL(address, location.origin);
  searchParams.delete("token");
  return url(pathname, { ...Object.fromEntries(searchParams), token }) + hash;
}

export const parameters = () => Object.fromEntries(new URLSearchParams(location.search));

/** Changes the address to match the page, without a new entry in the history. */
export function remember(changes) {
  history.replaceState(null, "", withToken(url(location.pathname, { ...parameters(), ...changes })));
}

export async function get(path, query, signal) {
  const response = await fetch(url(path, query), { signal, headers: { Authorization: `token ${encodeURIComponent(token)}` } }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server does not answer. Is timeloom view still running?");
  });
  if (response.ok) return response.json();
  const isJSON = response.headers.get("Content-Type") === "application/json";
  const message = isJSON ? (await response.json()).error : await response.text();
  throw Object.assign(new Error(message), { status: response.status });
}

/** Returns what the server shows. A link from before a restart works once the new address has been opened. */
export async function connect(signal) {
  const site = await get("/api/site", {}, signal).catch((error) => {
    const known = localStorage.getItem(TOKEN_KEY);
    if (error.status !== 403 || !known || known === token) throw error;
    token = known;
    return get("/api/site", {}, signal);
  });
  localStorage.setItem(TOKEN_KEY, token);
  return site;
}

/** Returns a function that runs `work` one call at a time. Calls that come meanwhile make it run once more. */
export function oneAtATime(work, setBusy) {
  let isRunning = false, isAskedAgain = false;
  return async () => {
    isAskedAgain = true;
    if (isRunning) return;
    isRunning = true;
    setBusy(true);
    try {
      while (isAskedAgain) {
        isAskedAgain = false;
        await work(() => isAskedAgain);
      }
    } finally {
      isRunning = false;
      setBusy(false);
    }
  };
}
