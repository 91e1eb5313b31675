// Tables, and lists that load a page at a time.

import { get, latestOnly } from "./api.js";
import { fill, h, keepFocus } from "./dom.js";
import { avatar } from "./ui.js";

/** @typedef {import("./dom.js").Child} Child */

/** A column without a heading holds buttons. @param {string[]} headings @param {(Child | Child[])[][]} rows */
export function table(headings, rows) {
  const head = headings.map((text) => h("th", { scope: "col" }, text || h("span", { class: "unseen" }, "Actions")));
  /** @param {Child | Child[]} content @param {number} at */
  const cell = (content, at) => h("td", { "data-label": headings[at] }, h("div", {}, content));
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, head)),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", {}, row.map(cell))),
    ),
  );
}

/** @param {string} first @param {string} second */
export const twoLines = (first, second) => h("span", { class: "two" }, h("strong", {}, first), h("small", {}, second));
/** @param {{name: string, email: string}} who */
export const person = ({ name, email }) => [avatar(name), twoLines(name, email)];

/**
 * Shows the list at `path`, and returns a function that loads it again.
 * @template T
 * @param {HTMLElement} place
 * @param {{path: string, query?: () => Query, headings: string[], row: (item: T) => (Child | Child[])[], empty: Node}} options
 */
export function pagedTable(place, { path, query, headings, row, empty }) {
  const signal = latestOnly();
  /** @param {T[]} shown @param {string | null} cursor */
  async function load(shown, cursor) {
    /** @type {Page<T>} */
    const page = await get(path, { ...query?.(), cursor, limit: 100 }, signal());
    const items = [...shown, ...page.items];
    const more = h("button", { class: "quiet more", click: () => load(items, page.nextCursor) }, "Show more");
    const inUse = place.contains(document.activeElement) || document.querySelector("dialog[open]");
    fill(place, items.length ? table(headings, items.map(row)) : empty, page.nextCursor && more);
    if (inUse) keepFocus(() => Object.assign(place, { tabIndex: -1 }));
  }
  const reload = () => load([], null);
  reload();
  return reload;
}
