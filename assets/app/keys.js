// The workspace's API keys.

import { send } from "./api.js";
import { find, onClick, stamp, valuesOf } from "./dom.js";
import { DAY_MS, when } from "./format.js";
import { pagedTable, twoLines } from "./table.js";
import { badge, confirmFirst, dialog, emptyState, reveal, smallButton, toast } from "./ui.js";

/** @param {Key} key */
function revoke({ id, name }) {
  confirmFirst(`Revoke ${name}?`, "Whatever uses this key stops working at once.", "Revoke", () =>
    send("DELETE", `/keys/${id}`).then(reload),
  );
}

/** @param {string | null} end */
const expiry = (end) => (!end ? "Never" : Date.parse(end) < Date.now() ? badge("Expired", "warn") : when(end));

const reload = pagedTable(find("#keys"), {
  path: "/keys",
  headings: ["Key", "Holder", "Scopes", "Last used", "Expires", ""],
  row: (/** @type {Key} */ key) => [
    twoLines(key.name, key.hint ? `lk_…${key.hint}` : "From another shortener"),
    key.holder ?? "No one",
    key.scopes.map((scope) => badge(scope)),
    key.lastUsedAt ? when(key.lastUsedAt) : "Never",
    expiry(key.expiresAt),
    smallButton("Revoke", () => revoke(key), "risky"),
  ],
  empty: emptyState(
    "keys",
    "No keys yet",
    "A key lets a script, or any client made for Shlink or YOURLS, work with this workspace.",
  ),
});

/** @param {HTMLFormElement} form */
async function submit(form) {
  const { name, days, key } = valuesOf(form);
  const expiresAt = days ? new Date(Date.now() + Number(days) * DAY_MS) : null;
  const made = await send("POST", "/keys", { name, key, expiresAt, scopes: new FormData(form).getAll("scopes") });
  if (key) toast("Key registered");
  else reveal("Your new key", "Copy it now: it is not shown again.", made.key);
  reload();
}

onClick("#new-key", () => dialog({ title: "New API key", body: stamp("key-dialog"), action: "Create key", submit }));
