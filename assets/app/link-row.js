// How a link is shown: its row in the list, and the parts that its own page shares.

import { base, may, search, send } from "./api.js";
import { h, icon } from "./dom.js";
import { bare, counted, moment, readable, when } from "./format.js";
import { showQr } from "./qr.js";
import { avatar, badge, confirmFirst, copy, iconButton } from "./ui.js";

export const BARRED = "Visitors are turned away: an admin has blocked its target's host or banned its creator.";
const STATUSES = {
  active: ["Active", "good"],
  scheduled: ["Scheduled", "accent"],
  expired: ["Expired", "warn"],
  disabled: ["Disabled", ""],
  exhausted: ["Used up", "warn"],
};

/** @param {{id: string}} link */
export const pageOf = (link) => `${base}/app/links/${link.id}`;
/** @param {Link} link */
export function statusOf({ status, barred }) {
  if (!barred) return badge(STATUSES[status][0], `dot ${STATUSES[status][1]}`);
  return Object.assign(badge("Blocked", "dot bad"), { title: BARRED });
}
/** Drawn here, since fetching the target's icon would tell its host. @param {Link} link */
export const markOf = (link) =>
  avatar(
    bare(link.url)
      .replace(/^www\./, "")
      .split("/")[0],
  );
/** @param {Link} link */
export const tagsOf = (link) =>
  link.tags.map((tag) => h("a", { class: "badge tag", href: `${base}/app${search({ tag })}` }, tag));

/** @param {Link} link */
export function targetOf({ url, variants }) {
  if (variants.length)
    return h("span", { class: "target" }, icon("split"), `Split between ${counted(variants.length, "target")}`);
  return h(
    "span",
    { class: "target" },
    icon("to"),
    h("a", { href: url, target: "_blank", rel: "noreferrer", title: url }, bare(url)),
  );
}

/** A sign for each option that changes who gets through, or where to. @param {Link} link */
export function signsOf(link) {
  /** @type {[string, string | false | null | 0][]} */
  const signs = [
    ["lock", link.hasPassword && "Protected"],
    ["clock", link.expiresAt && `Until ${moment(link.expiresAt)}`],
    ["flag", link.maxClicks && `At most ${counted(link.maxClicks, "click")}`],
    ["route", link.rules.length && counted(link.rules.length, "rule")],
    ["split", link.variants.length && counted(link.variants.length, "variant")],
  ];
  return signs.flatMap(([name, text]) =>
    text ? h("span", { class: "sign", role: "img", "aria-label": text, title: text }, icon(name)) : [],
  );
}

/** @param {Link} link @param {() => unknown} deleted */
export function askToDelete(link, deleted) {
  const warning = `${readable(link.shortUrl)} will stop working, and its statistics will be erased. This can't be undone.`;
  confirmFirst("Delete this link?", warning, "Delete", () => send("DELETE", `/links/${link.id}`).then(deleted));
}

/** @param {Link} link @param {() => unknown} deleted */
export function linkRow(link, deleted) {
  const name = readable(link.shortUrl);
  const edit = h(
    "a",
    { class: "button quiet square", href: `${pageOf(link)}/edit`, "aria-label": "Edit", title: "Edit" },
    icon("edit"),
  );
  return h(
    "li",
    { "data-id": link.id },
    h(
      "label",
      { class: "check" },
      h("input", { type: "checkbox", value: link.id, "aria-label": `Select ${link.code}` }),
    ),
    markOf(link),
    h(
      "div",
      { class: "names" },
      h(
        "div",
        {},
        h("a", { class: "short", href: pageOf(link) }, name),
        iconButton("copy", "Copy", () => copy(link.shortUrl)),
        link.title && h("span", { class: "caption" }, link.title),
      ),
      h("div", {}, targetOf(link), when(link.createdAt)),
    ),
    h(
      "div",
      { class: "marks" },
      signsOf(link),
      tagsOf(link).slice(0, 2),
      link.tags.length > 2 && badge(`+${link.tags.length - 2}`),
      statusOf(link),
    ),
    h("a", { class: "clicks", href: pageOf(link) }, icon("click"), counted(link.clicks, "click")),
    h(
      "div",
      { class: "tools" },
      iconButton("qr", "QR code", () => showQr([link])),
      may("write") && [edit, iconButton("delete", "Delete", () => askToDelete(link, deleted))],
    ),
  );
}
