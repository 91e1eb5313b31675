// A ranked list with a bar behind each row.

import { h } from "./dom.js";
import { number } from "./format.js";
import { dialog } from "./ui.js";

const SHOWN = 6;

/** @typedef {{label: string, clicks: number, note?: string | null, href?: string, choose?: () => void, chosen?: boolean}} Entry */

/** @param {string} title @param {Entry[]} entries @param {number} total */
function rows(title, entries, total) {
  return entries.map(({ label, clicks, note, href, choose, chosen }) => {
    const content = [
      h("span", { class: "label" }, label, note && h("small", {}, ` ${note}`)),
      h("span", { class: "count" }, number(clicks)),
      h("small", { class: "part" }, `${Math.round((100 * clicks) / (total || 1))}%`),
    ];
    const click = () => {
      row.closest("dialog")?.close();
      choose?.();
    };
    const common = { class: "ranked", "data-key": `${title} ${label}`, title: note ?? label };
    /** @type {HTMLElement} */
    const row = choose
      ? h("button", { ...common, type: "button", "aria-pressed": String(chosen), click }, content)
      : h(href ? "a" : "div", { ...common, href }, content);
    row.style.setProperty("--part", `${(100 * clicks) / entries[0].clicks}%`);
    return h("li", {}, row);
  });
}

/** @param {string} title @param {Entry[]} entries largest first @param {number} total */
export function ranking(title, entries, total, wide = false) {
  const click = () => dialog({ title, body: h("ol", { class: "ranking whole" }, rows(title, entries, total)) });
  const more = entries.length > SHOWN && h("button", { class: "small quiet", "data-key": title, click }, "Show more");
  const list = entries.length
    ? h("ol", { class: "ranking" }, rows(title, entries.slice(0, SHOWN), total))
    : h("p", { class: "none" }, "No clicks in this range");
  return h(
    "section",
    { class: wide ? "card flush wide" : "card flush" },
    h("div", { class: "heading" }, h("h2", {}, title), more),
    list,
  );
}
