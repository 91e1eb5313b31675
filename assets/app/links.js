// The list of links, and the form above it that makes one.

import { base, get, latestOnly, may, search, send } from "./api.js";
import { BULK_ACTIONS } from "./bulk.js";
import { control, fill, find, h, icon, keepFocus, onClick, settled, valuesOf } from "./dom.js";
import { counted } from "./format.js";
import { onSubmit } from "./forms.js";
import { linkForm } from "./link-form.js";
import { linkRow } from "./link-row.js";
import { showQr } from "./qr.js";
import { offerTags, restore } from "./scope.js";
import { copyButton, emptyState, smallButton, toast } from "./ui.js";

const [filters, list, all] = [find("#filters", HTMLFormElement), find("#links"), find("#select-all", HTMLInputElement)];
const signal = latestOnly();
/** @type {Map<string, Link>} */
const shown = new Map();
/** @type {string | null} */
let cursor = null;

const boxes = () => [...list.querySelectorAll("input")];
const selected = () => boxes().flatMap((box) => (box.checked && shown.get(box.value)) || []);

function showSelection() {
  const count = selected().length;
  all.checked = count > 0 && count === shown.size;
  all.indeterminate = count > 0 && !all.checked;
  find("#bulk-actions").hidden = !count;
  fill(find("#tally"), count ? `${count} selected` : `${cursor ? "First " : ""}${counted(shown.size, "link")}`);
}

function nothingFound() {
  if (Object.keys(valuesOf(filters)).some((name) => name !== "sort")) {
    const clear = smallButton("Clear the search", () => {
      filters.reset();
      load();
    });
    return emptyState(
      "search",
      "No links match",
      "Search looks at the beginnings of words in codes, targets, titles and tags.",
      clear,
    );
  }
  if (!may("create")) return emptyState("links", "No links yet", "When an editor makes one, it appears here.");
  const bring = h("a", { href: `${base}/app/transfer` }, "import your links");
  return emptyState(
    "links",
    "No links yet",
    "Paste a URL above to make the first, or ",
    bring,
    " from another shortener.",
  );
}

function showFrame() {
  find("#more").hidden = !cursor;
  find("#bulk").hidden = !shown.size;
  fill(find("#empty"), !shown.size && !cursor && nothingFound());
  showSelection();
}

/** @param {Link} link */
function row(link) {
  shown.set(link.id, link);
  return linkRow(link, () => {
    changed(link.id, null);
    toast("Link deleted");
  });
}

/** @type {import("./bulk.js").Changed} */
function changed(id, now) {
  if (!shown.delete(id)) return;
  const old = find(`[data-id="${id}"]`);
  const at = [...list.children].indexOf(old);
  old.replaceWith(...(now ? [row(now)] : []));
  showFrame();
  keepFocus(() => boxes()[at] ?? boxes().at(-1) ?? control(filters, "q"));
}

/** @param {string | null} after */
async function load(after = null) {
  const query = valuesOf(filters);
  history.replaceState(null, "", location.pathname + search(query));
  /** @type {Page<Link>} */
  const page = await get("/links", { ...query, cursor: after }, signal());
  if (!after) {
    shown.clear();
    fill(list);
  }
  list.append(...page.items.filter((link) => !shown.has(link.id)).map(row));
  cursor = page.nextCursor;
  showFrame();
}

/** @param {HTMLFormElement} form */
function compose(form) {
  const [editor, unfolder] = [linkForm(form), find("#unfold")];
  /** @param {boolean} open */
  function unfold(open) {
    unfolder.ariaExpanded = String(open);
    find("#options").hidden = !open;
  }
  unfolder.addEventListener("click", () => unfold(unfolder.ariaExpanded !== "true"));
  find("#options").addEventListener("reveal", () => unfold(true));
  onSubmit(form, async () => {
    fill(find("#made"));
    /** @type {Link} */
    const link = await send("POST", "/links", editor.changes());
    const copy = copyButton(link.shortUrl);
    const qr = h("button", { click: () => showQr([link]) }, icon("qr"), "QR code");
    fill(
      find("#made"),
      h(
        "div",
        { class: "made" },
        icon("check"),
        h("a", { href: link.shortUrl, target: "_blank" }, link.shortUrl),
        copy,
        qr,
      ),
    );
    editor.reset();
    unfold(false);
    copy.focus();
    filters.reset();
    await Promise.all([load(), link.tags.length && offerTags()]);
  });
}

if (may("create")) compose(find("#link-form", HTMLFormElement));
restore(filters);
filters.addEventListener("input", settled(load));
filters.addEventListener("submit", (event) => event.preventDefault());
list.addEventListener("change", showSelection);
all.addEventListener("change", () => {
  for (const box of boxes()) box.checked = all.checked;
  showSelection();
});
onClick("#more", () => load(cursor));
for (const [name, act] of Object.entries(BULK_ACTIONS))
  onClick(`[data-bulk="${name}"]`, () => act(selected(), changed));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || document.activeElement?.matches("input:not([type=checkbox]), select, dialog *")) return;
  event.preventDefault();
  control(filters, "q").focus();
});
// Also when the browser brings the page back from its history, after an edit elsewhere.
addEventListener("pageshow", ({ persisted }) => persisted && load());
load();
offerTags();
