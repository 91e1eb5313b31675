// The filters that the list and the statistics share: kept in the address, and offering the workspace's tags.

import { get } from "./api.js";
import { fill, h } from "./dom.js";

/** Sets a form's controls from the page's address. @param {HTMLFormElement} form */
export function restore(form) {
  for (const [name, value] of new URLSearchParams(location.search)) {
    const input = form.elements.namedItem(name);
    if (name === "tag" && input instanceof HTMLSelectElement) input.append(h("option", { value }, value));
    if (input instanceof HTMLInputElement || input instanceof HTMLSelectElement) input.value = value;
  }
}

/** Fills the page's tag filter and its suggestions for tags, whichever it has. */
export async function offerTags() {
  /** @type {Page<string>} */
  const { items } = await get("/tags", { limit: 1000 });
  /** @param {Iterable<string>} tags */
  const options = (tags) => [...tags].map((tag) => h("option", { value: tag }, tag));
  const [filter, suggestions] = [document.querySelector("select[name=tag]"), document.querySelector("#known-tags")];
  if (suggestions) fill(suggestions, options(items));
  if (!(filter instanceof HTMLSelectElement)) return;
  const chosen = filter.value;
  fill(filter, filter.options[0], options(new Set(chosen ? [...items, chosen] : items))).value = chosen;
  filter.hidden = filter.length < 2;
}
