// Who changed where a link leads, and when.

import { get } from "./api.js";
import { find, h } from "./dom.js";
import { capital, letter, moment, when } from "./format.js";
import { inWords } from "./routing.js";
import { smallButton } from "./ui.js";

/** @type {Record<string, string>} */
const NAMES = {
  url: "Target",
  fallbackUrl: "Fallback",
  variants: "Split",
  maxClicks: "Click limit",
  hasPassword: "Password",
};

/** @param {string} field @param {any} value @returns {string} */
function say(field, value) {
  if (value === null || value.length === 0) return "none";
  if (typeof value === "boolean") return value ? "on" : "off";
  if (field === "rules") return value.map((/** @type {Rule} */ rule) => `If ${inWords(rule)}: ${rule.url}`).join("\n");
  if (field === "variants") {
    return /** @type {Variant[]} */ (value)
      .map(({ url, weight }, at) => `${letter(at)}, weight ${weight}: ${url}`)
      .join("\n");
  }
  return field.endsWith("At") ? moment(value) : [value].flat().join(", ");
}

/** @param {Revision["changes"][0]} change */
function change({ field, from, to }) {
  const name = NAMES[field] ?? capital(field.replace(/[A-Z]/g, (big) => ` ${big.toLowerCase()}`));
  const values =
    from === to ? h("ins", {}, "replaced") : [h("del", {}, say(field, from)), h("ins", {}, say(field, to))];
  return h("div", { class: "change" }, h("span", {}, name), h("div", {}, values));
}

/** @param {Link} link @param {string | null} cursor */
export async function showHistory(link, cursor = null) {
  /** @type {Page<Revision>} */
  const { items, nextCursor } = await get(`/links/${link.id}/history`, { cursor });
  const entries = items.map(({ at, by, changes }) =>
    h("li", {}, h("p", {}, h("strong", {}, by), " edited it ", when(at)), changes.map(change)),
  );
  const older = smallButton("Show older", () => {
    last.remove();
    showHistory(link, nextCursor);
  });
  const last = h(
    "li",
    {},
    nextCursor
      ? older
      : h(
          "p",
          {},
          h("strong", {}, "Created "),
          when(link.createdAt),
          !items.length && !cursor && ", and not edited since",
        ),
  );
  find("#history").append(...entries, last);
}
