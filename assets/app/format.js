// Numbers, times, names and addresses as people read and type them.

import { context } from "./api.js";
import { h } from "./dom.js";

export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const DAY_MS = 86_400_000;

const regions = new Intl.DisplayNames("en", { type: "region", fallback: "none" });
const languages = new Intl.DisplayNames("en", { type: "language", fallback: "none" });
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["year", 365 * DAY_MS],
  ["month", 30 * DAY_MS],
  ["day", DAY_MS],
  ["hour", 3_600_000],
  ["minute", 60_000],
];

/** @param {number} value */
export const number = (value) => value.toLocaleString();
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** @param {string} time */
export const moment = (time) => exact.format(new Date(time));
/** @param {number} index */
export const letter = (index) => String.fromCharCode(65 + index);

/** How long ago or from now, with the exact time on hover. @param {string} time */
export function when(time) {
  const span = Date.parse(time) - Date.now();
  const unit = UNITS.find(([, length]) => Math.abs(span) >= length);
  const text = unit ? relative.format(Math.round(span / unit[1]), unit[0]) : span > 5000 ? "in a moment" : "just now";
  return h("time", { datetime: time, title: moment(time) }, text);
}

/** An instant as a `datetime-local` control holds it. @param {string | number | null | undefined} time */
export function toLocal(time) {
  if (!time) return "";
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {string} local */
export function fromLocal(local) {
  // What is no date is passed on, for the server to name the rule.
  return local ? (new Date(local).toJSON() ?? local) : null;
}

/** @param {string} code */
export const country = (code) => (/^[A-Z]{2}$/.test(code) && regions.of(code)) || capital(code);
/** @param {string} code */
export const language = (code) => (/^[a-z]{2,3}$/.test(code) && languages.of(code)) || capital(code);

/** Every country's code and name, by name. */
export function countries() {
  return context.countries
    .map((code) => ({ code, name: country(code) }))
    .sort((one, other) => one.name.localeCompare(other.name));
}

/** A URL without the part that nobody reads. @param {string} url */
export const bare = (url) => url.replace(/^https?:\/\//, "").replace(/^([^/]*)\/$/, "$1");

/** A short URL with its domain and code in their own script. Not for targets, where that would hide a lookalike. @param {string} url */
export const readable = (url) =>
  decodeURI(bare(url)).replace(/^[^/:]+/, (host) => context.unicodeHosts?.[host] ?? host);

/** Puts `https://` before a bare host, which the API would refuse. @param {string} typed */
export function withScheme(typed) {
  const text = typed.trim().replace(/^\/\//, "");
  const host = /^(\[[\da-f:.]+\]|localhost|[^/?#:\s]+\.[^/?#:\s]+|(?!tel:|sms:)[^/?#:\s]+(?=:\d))(:\d{1,5})?([/?#]|$)/i;
  return host.test(text) ? `https://${text}` : text;
}
