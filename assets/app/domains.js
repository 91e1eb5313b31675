// Custom domains: an admin adds and assigns them, and an owner chooses the workspace's default.

import { context, get, may, send } from "./api.js";
import { control, fill, find, h, onClick, stamp } from "./dom.js";
import { bare, withScheme } from "./format.js";
import { table, twoLines } from "./table.js";
import { avatar, badge, confirmFirst, dialog, smallButton, toast } from "./ui.js";

const REDIRECTS = /** @type {const} */ (["rootRedirect", "notFoundRedirect"]);
const [place, workspace] = [find("#domains"), context.me?.workspace?.id ?? ""];

/** @template T @param {string} path @returns {Promise<T[]>} */
async function everything(path) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await get(path, { limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.nextCursor;
  }
  return items;
}

/** @param {Domain} [domain] without one, a new one */
async function edit(domain) {
  /** @type {Workspace[]} */
  const workspaces = (await everything("/workspaces")).filter(({ id }) => id !== "0");
  async function submit() {
    const fields = {
      name: control(form, "name").value.trim(),
      workspaces: new FormData(form).getAll("workspaces"),
      ...Object.fromEntries(REDIRECTS.map((name) => [name, withScheme(control(form, name).value) || null])),
    };
    await (domain ? send("PATCH", `/domains/${domain.name}`, fields) : send("POST", "/domains", fields));
    toast(domain ? "Domain saved" : "Domain added");
    await load();
  }
  const form = dialog({
    title: domain ? "Edit domain" : "Add a domain",
    body: stamp("domain-dialog"),
    action: domain ? "Save" : "Add",
    submit,
  });
  const granted = domain?.workspaces ?? [workspace];
  const boxes = workspaces.map(({ id, name }) =>
    h(
      "label",
      { class: "check" },
      h("input", { type: "checkbox", name: "workspaces", value: id, checked: granted.includes(id) }),
      name,
    ),
  );
  find(".choices", HTMLElement, form).append(...boxes);
  Object.assign(control(form, "name"), { value: domain?.unicodeName ?? "", readOnly: Boolean(domain) });
  for (const name of REDIRECTS) control(form, name).value = domain?.[name] ?? "";
}

/** @param {Domain} domain */
function remove({ name, unicodeName }) {
  const warning = "Its short URLs answer “not found”. The links are kept, and work again if you add it back.";
  confirmFirst(`Remove ${unicodeName}?`, warning, "Remove", () => send("DELETE", `/domains/${name}`).then(load));
}

/** @param {string | null} name null is the main domain @param {boolean} isDefault */
function defaultChoice(name, isDefault) {
  if (isDefault) return badge("Default", "accent");
  return may("manage") && smallButton("Make default", () => send("PUT", "/default-domain", { name }).then(load));
}

async function load() {
  /** @type {Domain[]} */
  const domains = await everything("/domains");
  const host = place.dataset.main ?? "";
  const main = [
    [avatar(host), twoLines(host, "Main domain")],
    "The dashboard",
    defaultChoice(null, !domains.some((domain) => domain.isDefault)),
    null,
  ];
  const rows = domains.map((domain) => [
    [
      avatar(domain.unicodeName),
      twoLines(domain.unicodeName, domain.name === domain.unicodeName ? "Custom domain" : domain.name),
    ],
    domain.rootRedirect ? bare(domain.rootRedirect) : "Not found",
    domain.workspaces.includes(workspace) ? defaultChoice(domain.name, domain.isDefault) : "Not in this workspace",
    may("admin") && [smallButton("Edit", () => edit(domain)), smallButton("Remove", () => remove(domain), "risky")],
  ]);
  fill(place, table(["Domain", "Its root leads to", "For new links", ""], [main, ...rows]));
}

onClick("#new-domain", () => edit());
load();
