// Keys, domains, workspaces and the admin's tasks.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PASSWORD, asAdmin, open, openTab, press, see, submit, type } from "./support.js";

/** @param {string} url @param {string} [key] */
const statusOf = async (url, key) =>
  (
    await fetch(url.replace("localhost", "127.0.0.1"), {
      redirect: "manual",
      headers: key ? { authorization: `Bearer ${key}` } : {},
    })
  ).status;

test("a key is shown once, works, and is revoked", async (t) => {
  const { site, tab } = await asAdmin(t);
  await open(tab, "API keys");
  await press(tab, "New key");
  await type(tab, { Name: "Script" });
  await press(tab, "Create key");
  const key = await tab.locator(".secret code").innerText();
  assert.equal(await statusOf(`${site.url}/api/v1/links`, key), 200);
  await press(tab, "Done");
  await press(tab, "Revoke");
  await press(tab.getByRole("dialog"), "Revoke");
  await see(tab, "No keys yet");
  assert.equal(await statusOf(`${site.url}/api/v1/links`, key), 401);
});

test("a domain is added and made the default, and another workspace has neither it nor its links", async (t) => {
  const { tab } = await asAdmin(t);
  await open(tab, "Domains");
  await press(tab, "Add domain");
  await type(tab, { "Domain name": "bücher.example", "Root redirect": "example.com" });
  await press(tab, "Add");
  const row = tab.getByRole("row", { name: "bücher.example" });
  await press(row, "Make default");
  await see(row, /^Default$/);
  await open(tab, "Links");
  await type(tab, { "Target URL": "example.com/shelf" });
  await press(tab, "Shorten");
  await see(tab.locator("#made"), "http://xn--bcher-kva.example");

  await open(tab, "Admin Account");
  await type(tab, { "What to call it": "Marketing" });
  await submit(tab, "Create workspace");
  await see(tab, "No links yet");
  assert.equal(await tab.getByLabel("Domain").count(), 0);
  await tab.getByLabel("Workspace").selectOption("Main");
  await see(tab, "example.com/shelf");
  assert.deepEqual(
    (await tab.context().cookies()).map((cookie) => cookie.httpOnly),
    [true, true],
  );
});

test("an admin adds a user, bans them and blocks a host, and each can be undone", async (t) => {
  const { site, tab } = await asAdmin(t);
  await open(tab, "Users");
  await press(tab, "Add user");
  await type(tab, { Name: "Editor", Email: "editor@example.com" });
  await press(tab, "Create user");
  const editor = await openTab(t, site, { refusals: [400] });
  await editor.goto(await tab.locator(".secret code").innerText());
  await type(editor, { "New password": PASSWORD });
  await submit(editor, "Set password");
  await type(editor, { "Target URL": "spam.example/offer" });
  await press(editor, "Shorten");
  const shortUrl = await editor.locator("#made a").innerText();

  await open(editor, "Editor Account");
  await type(editor, { "Current password": "not this one", "New password": "another good one" });
  await press(editor, "Change password");
  await see(editor, "The current password is not right");
  await type(editor, { "Current password": PASSWORD });
  await press(editor, "Change password");
  await see(editor, "Password changed");

  await press(tab, "Done");
  await press(tab, "Ban");
  await press(tab.getByRole("dialog"), "Ban");
  await see(tab, /^Banned$/);
  assert.equal(await statusOf(shortUrl), 410);
  await editor.reload();
  assert.match(editor.url(), /\/app\/login/);
  await press(tab, "Unban");
  await tab.getByText(/^Banned$/).waitFor({ state: "detached" });
  assert.equal(await statusOf(shortUrl), 302);

  await open(tab, "Blocked hosts");
  await type(tab, { Host: "https://spam.example/offer" });
  await press(tab, "Block");
  await see(tab, "spam.example is blocked");
  assert.equal(await statusOf(shortUrl), 410);
  await press(tab, "Unblock");
  await see(tab, "Nothing is blocked");
  assert.equal(await statusOf(shortUrl), 302);
});

test("by another name and through an untrusted proxy, the dashboard works and says what to set", async (t) => {
  const { site, tab: local } = await asAdmin(t);
  assert.equal(await local.getByRole("note").count(), 0);
  const origin = site.url.replace("localhost", "links.test");
  const tab = await openTab(t, site, { origins: [origin], extraHTTPHeaders: { "x-forwarded-for": "203.0.113.7" } });
  await tab.goto(origin);
  await type(tab, { Email: "admin@example.com", Password: PASSWORD });
  await submit(tab, "Sign in");
  await see(tab, `PUBLIC_BASE_URL=${origin}`);
  await see(tab, "TRUST_PROXY=127.0.0.1");
  await type(tab, { "Target URL": "example.com" });
  await press(tab, "Shorten");
  await press(tab.locator("#made"), "Copy");
  await see(tab, "Copied");
});
