// Numbers, times, names and addresses as people read and type them.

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
  const letters = Array.from({ length: 26 }, (_, at) => letter(at));
  const groups = ["EU", "EZ", "QO", "UN", "XA", "XB", "ZZ"];
  return letters
    .flatMap((first) => letters.map((second) => first + second))
    .filter((code) => regions.of(code) && !groups.includes(code) && new Intl.Locale(`und-${code}`).region === code)
    .map((code) => ({ code, name: country(code) }))
    .sort((one, other) => one.name.localeCompare(other.name));
}

/** A URL without the part that nobody reads. @param {string} url */
export const bare = (url) => url.replace(/^https?:\/\//, "").replace(/^([^/]*)\/$/, "$1");

/** Decodes what follows `xn--` in a valid host's label, by RFC 3492. @param {string} label */
function fromPunycode(label) {
  const cut = label.lastIndexOf("-");
  const letters = [...label.slice(0, Math.max(cut, 0))];
  let [point, at, bias, delta, weight, step, damp] = [128, 0, 72, 0, 1, 36, 700];
  for (const sign of label.slice(cut + 1)) {
    const [digit, least] = [(parseInt(sign, 36) + 26) % 36, Math.min(Math.max(step - bias, 1), 26)];
    delta += digit * weight;
    if (digit >= least) {
      [weight, step] = [weight * (36 - least), step + 36];
      continue;
    }
    const places = letters.length + 1;
    point += Math.floor((at + delta) / places);
    at = (at + delta) % places;
    letters.splice(at++, 0, String.fromCodePoint(point));
    delta = Math.floor(delta / damp);
    delta += Math.floor(delta / places);
    for (bias = 0; delta > 455; bias += 36) delta = Math.floor(delta / 35);
    bias += Math.floor((36 * delta) / (delta + 38));
    [delta, weight, step, damp] = [0, 1, 36, 2];
  }
  return letters.join("");
}

/** A short URL with its domain and code in their own script. Not for targets, where that would hide a lookalike. @param {string} url */
export const readable = (url) =>
  decodeURI(bare(url)).replace(/^[^/:]+/, (host) =>
    host.replace(/(?<=^|\.)xn--([a-z\d-]+)/g, (_, label) => fromPunycode(label)),
  );

/** Puts `https://` before a bare host, which the API would refuse. @param {string} typed */
export function withScheme(typed) {
  const text = typed.trim().replace(/^\/\//, "");
  const host = /^(\[[\da-f:.]+\]|localhost|[^/?#:\s]+\.[^/?#:\s]+|(?!tel:|sms:)[^/?#:\s]+(?=:\d))(:\d{1,5})?([/?#]|$)/i;
  return host.test(text) ? `https://${text}` : text;
}
