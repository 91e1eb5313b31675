// What can be done to the selected links.

import { Problem, send } from "./api.js";
import { chips } from "./chips.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { showQr } from "./qr.js";
import { confirmFirst, dialog, toast } from "./ui.js";

const AT_ONCE = 4;

/** @typedef {(id: string, now: Link | null) => void} Changed */

/**
 * A link that is refused does not stop the rest, and the toast says how many were.
 * @param {Link[]} links
 * @param {string} verb
 * @param {Changed} changed
 * @param {(link: Link) => object} [edit] without it they are deleted
 * @param {string} [field] the dialog's, which then shows a refusal in place of the toast
 */
async function applyToEach(links, verb, changed, edit, field) {
  const waiting = [...links];
  /** @type {string[]} */
  const refusals = [];
  async function work() {
    for (let link; (link = waiting.shift());) {
      try {
        changed(link.id, await send(edit ? "PATCH" : "DELETE", `/links/${link.id}`, edit?.(link)));
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        refusals.push(error.message);
      }
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const done = `${counted(links.length - refusals.length, "link")} ${verb}`;
  if (!refusals.length) return toast(done);
  const report = `${done}, ${refusals.length} not: ${refusals[0]}`;
  if (field) throw new Problem(refusals.length === links.length ? refusals[0] : report, field);
  toast(report, true);
}

/** @type {Record<string, (links: Link[], changed: Changed) => unknown>} */
export const BULK_ACTIONS = {
  qr: showQr,
  disable: (links, changed) => applyToEach(links, "disabled", changed, () => ({ disabled: true })),
  enable: (links, changed) => applyToEach(links, "enabled", changed, () => ({ disabled: false })),
  delete(links, changed) {
    const warning = "They will stop working, and their statistics will be erased. This can't be undone.";
    confirmFirst(`Delete ${counted(links.length, "link")}?`, warning, "Delete", () =>
      applyToEach(links, "deleted", changed),
    );
  },
  tag(links, changed) {
    const input = h("input", {
      id: "added-tags",
      name: "tags",
      list: "known-tags",
      autocomplete: "off",
      placeholder: "Separate with commas",
    });
    const body = h("div", { class: "field" }, h("label", { for: input.id }, "Tags to add"), input);
    const added = chips(input);
    async function submit() {
      if (!added.get().length) throw new Problem("Type at least one tag", "tags");
      await applyToEach(
        links,
        "tagged",
        changed,
        (link) => ({ tags: [...new Set([...link.tags, ...added.get()])] }),
        "tags",
      );
    }
    dialog({ title: `Tag ${counted(links.length, "link")}`, body, action: "Add tags", submit });
  },
};
