// One link's page: its heading, and the tab that is shown.

import { base, context, send } from "./api.js";
import { fill, find, h, onClick } from "./dom.js";
import { readable, when } from "./format.js";
import { onSubmit } from "./forms.js";
import { showHistory } from "./history.js";
import { linkForm } from "./link-form.js";
import { BARRED, askToDelete, markOf, pageOf, signsOf, statusOf, tagsOf, targetOf } from "./link-row.js";
import { showQr } from "./qr.js";
import { offerTags } from "./scope.js";
import { showStats } from "./stats.js";
import { showTrial } from "./trial.js";
import { copy, leave } from "./ui.js";

const link = /** @type {Link} */ (context.link);

fill(
  find("#about"),
  markOf(link),
  h(
    "div",
    { class: "names" },
    h(
      "div",
      {},
      h("h1", {}, h("a", { href: link.shortUrl, target: "_blank" }, readable(link.shortUrl))),
      statusOf(link),
    ),
    h("div", {}, targetOf(link)),
    link.barred && h("p", { class: "hint bad" }, BARRED),
    h(
      "div",
      { class: "wrap" },
      link.title && h("span", { class: "caption" }, link.title),
      h("span", {}, "Created ", when(link.createdAt)),
      signsOf(link),
      tagsOf(link),
    ),
  ),
);
onClick("#copy", () => copy(link.shortUrl));
onClick("#qr", () => showQr([link]));
onClick("#delete", () => askToDelete(link, () => leave(`${base}/app`, "Link deleted")));

/** @param {HTMLFormElement} form */
function edit(form) {
  const editor = linkForm(form, link);
  onSubmit(form, async () => {
    await send("PATCH", `/links/${link.id}`, editor.changes());
    leave(pageOf(link), "Changes saved");
  });
  return offerTags();
}

if (document.querySelector("#link-form")) edit(find("#link-form", HTMLFormElement));
else if (document.querySelector("#trial")) showTrial(link);
else if (document.querySelector("#history")) showHistory(link);
else showStats(link);
