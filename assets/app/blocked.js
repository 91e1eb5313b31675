// The admin's list of target hosts that no link may lead to.

import { send } from "./api.js";
import { control, find, h } from "./dom.js";
import { bare, when } from "./format.js";
import { onSubmit } from "./forms.js";
import { pagedTable } from "./table.js";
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
