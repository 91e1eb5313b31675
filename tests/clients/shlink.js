// Drives a running Linklet with Shlink's own SDK. Usage: node shlink.js BASE_URL API_KEY

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";

import { ShlinkApiClient } from "@shlinkio/shlink-js-sdk";
import { ErrorType } from "@shlinkio/shlink-js-sdk/api-contract";
import { FetchHttpClient } from "@shlinkio/shlink-js-sdk/fetch";

const [baseUrl, apiKey] = process.argv.slice(2);
/** @type {import('@shlinkio/shlink-js-sdk/api-contract').ShlinkApiClient} */
const shlink = new ShlinkApiClient(new FetchHttpClient(), { baseUrl, apiKey });
const BROWSER = "Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 Chrome/126.0 Mobile Safari/537.36";

/**
 * @param {string} code
 * @param {string} agent
 * @returns {Promise<string | null>} where the visit was sent
 */
async function visit(code, agent) {
  const headers = { "user-agent": agent, referer: "https://news.example.org/today" };
  return (await fetch(`${baseUrl}/${code}`, { headers, redirect: "manual" })).headers.get("location");
}

/**
 * @param {import('@shlinkio/shlink-js-sdk/api-contract').ShlinkShortUrlsListParams} params
 * @returns {Promise<string[]>}
 */
async function codes(params) {
  return (await shlink.listShortUrls(params)).data.map((link) => link.shortCode);
}

assert.equal((await shlink.health()).status, "pass");
const stranger = new ShlinkApiClient(new FetchHttpClient(), { baseUrl, apiKey: "wrong" });
await assert.rejects(stranger.listTags(), { status: 401, type: ErrorType.INVALID_API_KEY });
await assert.rejects(shlink.mercureInfo(), { status: 501, type: ErrorType.MERCURE_NOT_CONFIGURED });

// Short URLs
const fair = { shortCode: "fair" };
const made = await shlink.createShortUrl({
  longUrl: "https://example.com/fair",
  customSlug: "fair",
  title: "Spring fair",
  tags: ["events", "print"],
  validUntil: "2099-01-01T02:00:00+02:00",
  maxVisits: 50,
});
assert.deepEqual(made.meta, { validSince: null, validUntil: "2099-01-01T00:00:00+00:00", maxVisits: 50 });
assert.deepEqual(await shlink.getShortUrl(fair), made);
await shlink.createShortUrl({ longUrl: "https://example.com/menu", customSlug: "menu", tags: ["print"] });
const plain = await shlink.createShortUrl({ longUrl: "https://example.com/plain" });
const again = await shlink.createShortUrl({ longUrl: "https://example.com/plain", findIfExists: true });
assert.equal(again.shortCode, plain.shortCode);
await assert.rejects(shlink.createShortUrl({ longUrl: "https://example.com/x", customSlug: "fair" }), {
  status: 400,
  type: ErrorType.INVALID_SLUG,
  customSlug: "fair",
});
await assert.rejects(shlink.createShortUrl({ longUrl: "nonsense" }), {
  type: ErrorType.INVALID_ARGUMENT,
  invalidElements: ["longUrl"],
});
await assert.rejects(shlink.createShortUrl({ longUrl: "https://example.com/x", shortCodeLength: 4 }), {
  invalidElements: ["shortCodeLength"],
});
const edited = await shlink.updateShortUrl(fair, { longUrl: "https://example.com/fair2", maxVisits: null });
assert.deepEqual(
  [edited.longUrl, edited.meta.maxVisits, edited.title],
  ["https://example.com/fair2", null, "Spring fair"],
);

// Lists
assert.deepEqual(await codes({}), [plain.shortCode, "menu", "fair"]);
assert.deepEqual(await codes({ searchTerm: "spring" }), ["fair"]);
assert.deepEqual(await codes({ tags: ["events", "print"] }), ["menu", "fair"]);
assert.deepEqual(await codes({ tags: ["events", "print"], tagsMode: "all" }), ["fair"]);
assert.deepEqual(await codes({ excludeTags: ["print"] }), [plain.shortCode]);
assert.deepEqual(await codes({ orderBy: { field: "longUrl", dir: "ASC" } }), ["fair", "menu", plain.shortCode]);
assert.deepEqual(await codes({ endDate: "2001-01-01T00:00:00+00:00" }), []);
const last = await shlink.listShortUrls({ page: "2", itemsPerPage: 2 });
assert.deepEqual([last.data[0].shortCode, last.pagination.pagesCount, last.pagination.totalItems], ["fair", 2, 3]);

// Redirect rules
/** @type {import('@shlinkio/shlink-js-sdk/api-contract').ShlinkRedirectRuleData} */
const android = {
  longUrl: "https://example.com/android",
  conditions: [{ type: "device", matchKey: null, matchValue: "android" }],
};
await shlink.setShortUrlRedirectRules(fair, { redirectRules: [android] });
await assert.rejects(
  shlink.setShortUrlRedirectRules(fair, {
    redirectRules: [{ ...android, conditions: [{ type: "ip-address", matchKey: null, matchValue: "192.0.2.1" }] }],
  }),
  { status: 400, detail: /ip-address/ },
);
assert.deepEqual(await shlink.getShortUrlRedirectRules(fair), {
  defaultLongUrl: "https://example.com/fair2",
  redirectRules: [{ ...android, priority: 1 }],
});

// Visits
assert.equal(await visit("fair", BROWSER), "https://example.com/android");
assert.equal(await visit("fair", "Googlebot/2.1"), "https://example.com/fair2");
const summary = { total: 2, nonBots: 1, bots: 1 };
for (let tries = 0; tries < 200 && (await shlink.getShortUrl(fair)).visitsSummary.total < 2; tries++) {
  await pause(50);
}
assert.deepEqual((await shlink.getShortUrl(fair)).visitsSummary, summary);
assert.deepEqual((await shlink.getVisitsOverview()).nonOrphanVisits, summary);
const people = await shlink.getShortUrlVisits(fair, { excludeBots: true });
assert.deepEqual(
  people.data.map((one) => [one.referer, one.potentialBot]),
  [["https://news.example.org/", false]],
);
const second = await shlink.getNonOrphanVisits({ page: 2, itemsPerPage: 1 });
assert.deepEqual([second.data.length, second.pagination.totalItems], [1, 2]);
assert.equal((await shlink.getTagVisits("events")).data.length, 2);
assert.equal((await shlink.getDomainVisits("DEFAULT")).data.length, 2);
assert.equal((await codes({ orderBy: { field: "visits", dir: "DESC" } }))[0], "fair");
await assert.rejects(shlink.getTagVisits("none"), { type: ErrorType.TAG_NOT_FOUND });
await assert.rejects(shlink.getDomainVisits("none.example.com"), { type: ErrorType.DOMAIN_NOT_FOUND });
await assert.rejects(shlink.getOrphanVisits(), { status: 501 });

// Tags
assert.deepEqual((await shlink.tagsStats()).data, [
  { tag: "events", shortUrlsCount: 1, visitsSummary: summary },
  { tag: "print", shortUrlsCount: 2, visitsSummary: summary },
]);
await assert.rejects(shlink.editTag({ oldName: "print", newName: "events" }), { type: ErrorType.TAG_CONFLICT });
await assert.rejects(shlink.editTag({ oldName: "none", newName: "x" }), { type: ErrorType.TAG_NOT_FOUND });
await shlink.editTag({ oldName: "print", newName: "paper" });
await shlink.deleteTags(["events"]);
assert.deepEqual((await shlink.listTags()).data, ["paper"]);

// Domains
const domain = "go.example.com";
const redirects = await shlink.editDomainRedirects({ domain, baseUrlRedirect: "https://example.com/" });
assert.equal(redirects.baseUrlRedirect, "https://example.com/");
assert.deepEqual((await shlink.listDomains()).data.at(-1), { domain, isDefault: false, redirects });
await shlink.createShortUrl({ longUrl: "https://example.com/other", customSlug: "fair", domain });
assert.equal((await shlink.getShortUrl({ ...fair, domain })).longUrl, "https://example.com/other");

// Deleting
assert.deepEqual(await shlink.deleteShortUrlVisits(fair), { deletedVisits: 2 });
await shlink.deleteShortUrl(fair);
await assert.rejects(shlink.getShortUrl(fair), { status: 404, type: ErrorType.INVALID_SHORTCODE, shortCode: "fair" });
assert.deepEqual(await codes({ domain }), ["fair"]);
