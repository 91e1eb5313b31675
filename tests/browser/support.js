// A real server and a real Chromium. A page that logs an error or calls another origin fails its test.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Tab */
/** @typedef {import("node:test").TestContext} Test */
/** @typedef {Awaited<ReturnType<typeof startSite>>} Site */

export const PASSWORD = "correct horse battery";
const ADMIN_KEY = "an-admin-key-of-thirty-two-chars";
/** Headless Chromium's own user agent is counted as a bot. */
const PERSON =
  "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36";
const PATIENCE_MS = 60_000;

const executablePath =
  process.env.CHROMIUM ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find(existsSync);
assert(executablePath, "Chromium is not on PATH: install it, or set CHROMIUM");

// Names under .test reach this machine, so that a page can be opened by another name than localhost.
const browser = await chromium.launch({
  executablePath,
  args: ["--host-resolver-rules=MAP *.test 127.0.0.1", "--disable-gpu", "--disable-quic", "--no-proxy-server"],
});
after(() => browser.close());

/** A server on a free port of this machine that answers every request with a small page. */
async function listen() {
  const server = createServer((_, response) => {
    response
      .setHeader("content-type", "text/html")
      .end('<!doctype html><link rel="icon" href="data:,"><h1>Arrived</h1>');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, port: /** @type {import("node:net").AddressInfo} */ (server.address()).port };
}

/** Another origin for links to lead to. @param {Test} t */
export async function startTarget(t) {
  const { server, port } = await listen();
  t.after(() => server.close().closeAllConnections());
  return `http://target.test:${port}`;
}

/** Starts Linklet on a new database. @param {Test} t @param {Record<string, string>} settings */
export async function startSite(t, settings = {}, basePath = "") {
  const folder = mkdtempSync(join(tmpdir(), "linklet-"));
  /** @type {Record<string, string>} */
  const env = { DATA_DIR: folder, PORT: "0", ADMIN_API_KEY: ADMIN_KEY, ...settings };
  if (basePath) {
    // The base URL must name the port before the server has one.
    const { server, port } = await listen();
    await once(server.close(), "close");
    Object.assign(env, { PORT: String(port), PUBLIC_BASE_URL: `http://localhost:${port}${basePath}/` });
  }
  const binary = join(process.env.CARGO_TARGET_DIR ?? join(import.meta.dirname, "../../target"), "debug/linklet");
  const server = spawn(binary, { env, cwd: folder, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(server, "exit");
  /** Closed before the server is, so that no page sees it go. @type {import("playwright-core").BrowserContext[]} */
  const profiles = [];
  t.after(async () => {
    await Promise.all(profiles.map((profile) => profile.close()));
    server.kill("SIGKILL");
    await ended;
    rmSync(folder, { recursive: true });
  });

  let [url, firstAdminLink] = ["", ""];
  for await (const line of createInterface(server.stdout)) {
    const entry = JSON.parse(line);
    firstAdminLink ||= entry.message.match(/http\S+\/setup\/\w+/)?.[0];
    if (entry.message === "listening") url = entry.url;
    if (url) break;
  }
  assert(url, "the server ended before it listened");
  server.stdout.resume();

  /** Calls the API with the admin key. @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
  async function api(method, path, body) {
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    const response = await fetch(`${url.replace("localhost", "127.0.0.1")}/api/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    assert(response.ok, await response.clone().text());
    return response.status === 204 ? null : response.json();
  }
  return { url, firstAdminLink, api, profiles };
}

/**
 * A new browser profile. `refusals` are the statuses that the test provokes, which Chromium logs as errors.
 * @param {Test} t
 * @param {Site} site
 * @param {import("playwright-core").BrowserContextOptions & {origins?: string[], refusals?: number[]}} options
 */
export async function openTab(t, site, { origins = [], refusals = [], ...options } = {}) {
  const context = await browser.newContext({
    userAgent: PERSON,
    locale: "en-US",
    timezoneId: "Asia/Kolkata",
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  const allowed = [new URL(site.url).origin, ...origins];
  /** @type {string[]} */
  const faults = [];
  context.on(
    "request",
    (request) => allowed.includes(new URL(request.url()).origin) || faults.push(`request to ${request.url()}`),
  );
  context.on("weberror", (error) => faults.push(error.error().stack || String(error.error())));
  context.on("console", (message) => {
    const expected = refusals.some((status) => message.text().includes(`status of ${status}`));
    if (message.type() === "error" && !expected) faults.push(`${message.text()} at ${message.location().url}`);
  });
  site.profiles.push(context);
  t.after(() => assert.deepEqual(faults, []));
  return context.newPage();
}

/** @param {Pick<Tab, "getByRole">} within @param {string} name */
export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
/** @param {Pick<Tab, "getByRole">} within @param {string} name */
export const follow = (within, name) => within.getByRole("link", { name, exact: true }).click();
/** @param {Pick<Tab, "getByText">} within @param {string | RegExp} text */
export const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

/** @param {Pick<Tab, "getByLabel">} within @param {Record<string, string>} values by label */
export async function type(within, values) {
  for (const [label, value] of Object.entries(values)) await within.getByLabel(label, { exact: true }).fill(value);
}

/** Follows a link, and waits until the new page's scripts have run. @param {Tab} tab @param {string} name */
export async function open(tab, name, within = /** @type {Pick<Tab, "getByRole">} */ (tab)) {
  await Promise.all([tab.waitForEvent("load"), follow(within, name)]);
}

/** Presses a button that leads to another page. @param {Tab} tab @param {string} name */
export async function submit(tab, name, within = /** @type {Pick<Tab, "getByRole">} */ (tab)) {
  await Promise.all([tab.waitForEvent("load"), press(within, name)]);
}

/** @param {Tab} tab @param {string} link a one-time link that opens an account @param {string} name */
export async function createAccount(tab, link, name, button = "Create account") {
  await tab.goto(link);
  await type(tab, { Name: name, Email: `${name.toLowerCase()}@example.com`, Password: PASSWORD });
  await submit(tab, button);
}

/** A site, and a tab in which its first admin is signed in. @param {Test} t @param {Parameters<typeof openTab>[2]} [options] */
export async function asAdmin(t, options, settings = {}) {
  const site = await startSite(t, settings);
  const tab = await openTab(t, site, options);
  await createAccount(tab, site.firstAdminLink, "Admin");
  return { site, tab };
}

/** Fails on any axe-core finding, and on a page wider than its window. @param {Tab} tab */
export async function audit(tab) {
  await tab.evaluate(axe.source);
  /** @type {import("axe-core").AxeResults} */
  const { violations } = await tab.evaluate("axe.run({resultTypes: ['violations']})");
  assert.deepEqual(
    violations.flatMap(({ id, nodes }) => nodes.map((node) => `${tab.url()}: ${id}: ${node.html}`)),
    [],
  );
  assert(await tab.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${tab.url()} is too wide`);
}
