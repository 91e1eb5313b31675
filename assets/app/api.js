// Calls to the API, in the workspace that this page was drawn for.

export const base = document.body.dataset.base ?? "";
/** @type {Context} */
export const context = JSON.parse(document.body.dataset.context ?? "{}");
const workspace = context.me?.workspace?.id;

/** A refusal, in words for the person, with the field that caused it if one did. */
export class Problem extends Error {
  /** @param {string} detail @param {string} [field] */
  constructor(detail, field) {
    super(detail);
    this.field = field;
  }
}

/** @param {Right} right */
export const may = (right) => context.me?.rights.includes(right) ?? false;

/** @param {Query} query */
export function search(query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @param {string} path @param {Query} query */
export const address = (path, query = {}) => `${base}/api/v1${path}${search(query)}`;

/** The sign-in page, set to lead back to this one. */
export const signInPage = () =>
  `${base}/app/login${search({ next: location.pathname.slice(base.length) + location.search })}`;

/** @param {unknown} error @returns {never} */
function cutOff(error) {
  if (error instanceof DOMException && error.name === "AbortError") throw error;
  throw new Problem("The server can't be reached. Check your connection and try again");
}

/** The reply, if it is a success. @param {string} url @param {RequestInit} init */
export async function request(url, init) {
  const headers = { ...(workspace && { "x-workspace": workspace }), ...init.headers };
  const response = await fetch(url, { ...init, headers }).catch(cutOff);
  if (response.ok) return response;
  if (response.status === 401 && context.me) location.assign(signInPage());
  const problem = await response.json().catch(() => ({}));
  throw new Problem(problem.detail ?? `The server answered ${response.status}`, problem.field);
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export async function get(path, query, signal) {
  return (await request(address(path, query), { signal })).json().catch(cutOff);
}

/** @param {string} method @param {string} path @param {unknown} [body] @param {RequestInit} [init] */
export async function send(method, path, body, init) {
  const json = { method, body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  const response = await request(address(path), { ...json, ...init });
  return response.status === 204 ? null : response.json().catch(cutOff);
}

/** Gives signals of which each aborts the one before, so that a slow reply never replaces a newer one. */
export function latestOnly() {
  let last = new AbortController();
  return () => {
    last.abort();
    last = new AbortController();
    return last.signal;
  };
}

/** Keeps a choice in a cookie, for the server to draw later pages by. @param {{workspace?: string, theme?: string}} choice */
export const prefer = (choice) =>
  request(`${base}/app/preferences${search(choice)}`, { method: "POST", keepalive: true });

/** A download or an image can't send the workspace's header, and another tab may have chosen another since. */
export const claimWorkspace = () => prefer({ workspace });

/** @param {string} id */
export async function enterWorkspace(id) {
  await prefer({ workspace: id });
  location.assign(`${base}/app`);
}

/** Saves a file. A URL is streamed to disk by the browser. @param {string | Blob} source */
export async function download(source, name = "") {
  if (typeof source === "string") await claimWorkspace();
  const anchor = document.createElement("a");
  anchor.href = typeof source === "string" ? source : URL.createObjectURL(source);
  anchor.download = name;
  anchor.click();
  if (source instanceof Blob) setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
