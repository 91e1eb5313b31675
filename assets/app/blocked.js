// The admin's list of target hosts that no link may lead to, and the tracing of a reported short URL.

import { get, prefer, send } from "./api.js";
import { banButton } from "./ban.js";
import { control, fill, find, h, keepFocus } from "./dom.js";
import { bare, readable, when, withScheme } from "./format.js";
import { onSubmit } from "./forms.js";
import { pageOf, statusOf, targetOf } from "./link-row.js";
import { pagedTable, person, table } from "./table.js";
import { emptyState, smallButton, toast } from "./ui.js";

/** @type {() => Promise<void>} */
const reload = pagedTable(find("#hosts"), {
  path: "/blocked-hosts",
  headings: ["Host", "Blocked", ""],
  row: (/** @type {{host: string, createdAt: string}} */ { host, createdAt }) => [
    h("strong", {}, host),
    when(createdAt),
    smallButton("Unblock", () => send("DELETE", `/blocked-hosts/${encodeURIComponent(host)}`).then(reload)),
  ],
  empty: emptyState(
    "blocked",
    "Nothing is blocked",
    "When someone abuses your short URLs, block the host that they lead to.",
  ),
});

const form = find("#block", HTMLFormElement);
onSubmit(form, async () => {
  // People paste the whole offending URL.
  const { host } = await send("POST", "/blocked-hosts", {
    host: bare(control(form, "host").value.trim()).split("/")[0],
  });
  form.reset();
  toast(`${host} is blocked`);
  await reload();
});

const [tracer, traced] = [find("#trace", HTMLFormElement), find("#traced")];

/** @param {string} shortUrl */
async function trace(shortUrl) {
  /** @type {{link: Link, workspace: Workspace, creator: User | null}} */
  const { link, workspace, creator } = await get("/admin/link", { shortUrl });
  const open = smallButton("Open link", async () => {
    await prefer({ workspace: workspace.id });
    location.assign(pageOf(link));
  });
  const row = [
    h(
      "div",
      { class: "names" },
      h("div", {}, h("strong", { class: "caption" }, readable(link.shortUrl)), statusOf(link)),
      targetOf(link),
    ),
    workspace.name,
    creator ? person(creator) : "No account",
    [open, creator && banButton(creator, () => trace(shortUrl))],
  ];
  fill(traced, table(["Link", "Workspace", "Creator", ""], [row]));
  keepFocus(() => open);
}
onSubmit(tracer, () => {
  fill(traced);
  return trace(withScheme(control(tracer, "shortUrl").value));
});
